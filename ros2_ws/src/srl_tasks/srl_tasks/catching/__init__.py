"""Catching a thrown ball: its labels, its simulated data and its closed loop."""
