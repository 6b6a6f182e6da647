"""Drives the robot to the predicted landing point."""
