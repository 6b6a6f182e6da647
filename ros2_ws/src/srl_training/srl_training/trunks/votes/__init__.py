"""The convolutional trunk, in which each cell of the picture votes on the target."""
