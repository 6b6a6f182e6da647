"""A model on every frame of a recording, written as a table or drawn on a video."""
