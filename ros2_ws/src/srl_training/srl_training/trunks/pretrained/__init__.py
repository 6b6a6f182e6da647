"""The trunk that reads pretrained feature maps, which keep their positions."""
