"""What the other packages share: errors, files, image decoding and ROS plumbing."""

__version__ = '0.1.0'
