"""Episodes as they are stored, windowed and split."""
