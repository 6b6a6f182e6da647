"""What joins simulator, training and robot: datasets, closed loops and experiments."""
