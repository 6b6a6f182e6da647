"""The search with no labels: the smallest state that predicts its own future."""
