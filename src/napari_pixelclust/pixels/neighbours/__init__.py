"""Passes that look at a pixel's neighbours."""
