"""The trunk that follows a few keypoints by their colour."""
