"""Readers of bags, videos and tables."""
