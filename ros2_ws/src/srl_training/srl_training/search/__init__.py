"""The search for the smallest width."""
