"""What a network is to predict, and how its predictions are measured."""
