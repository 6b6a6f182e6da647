"""The network around any trunk, and its training."""
