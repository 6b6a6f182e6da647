"""LeRobot datasets, v2 and v3, read without LeRobot."""
