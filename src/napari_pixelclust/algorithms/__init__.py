"""The clustering methods. Each is one declared function in a family's folder; see `registry`."""
