"""Methods in which many candidate solutions search together."""
