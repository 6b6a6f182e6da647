"""More throws to train on, drawn with the camera, flights and ball that `srl label` fitted."""
