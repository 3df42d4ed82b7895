"""The passes over pixels: reading, colour features, summaries and labelling."""
