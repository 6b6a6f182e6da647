"""A model's answer, drawn on its camera's picture: for `debug_image` and for `srl predict`."""
