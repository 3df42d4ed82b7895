"""Methods in which a sample belongs to every cluster by degrees."""
