"""`srl label`: finds the throws in a recording that has no labels."""
