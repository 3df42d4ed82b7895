"""Reduce an image's pixels to weighted samples."""
