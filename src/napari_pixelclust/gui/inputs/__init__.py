"""From layers to arrays."""
