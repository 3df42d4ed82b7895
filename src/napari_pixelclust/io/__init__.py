"""Files: images in; labels, overlays and tables out."""
