"""From recordings and their labels to a dataset."""
