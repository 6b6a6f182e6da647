"""What the other packages share: errors, files, image decoding and ROS plumbing."""
