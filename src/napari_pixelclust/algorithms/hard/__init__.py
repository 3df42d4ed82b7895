"""Methods in which a sample belongs to one cluster."""
