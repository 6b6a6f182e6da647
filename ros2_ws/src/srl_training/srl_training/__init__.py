"""From a dataset to an exported model of the smallest width."""
