"""Trunks: what turns a frame into features, and how each is trained."""
