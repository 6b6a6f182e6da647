"""The catching task in PyBullet."""
