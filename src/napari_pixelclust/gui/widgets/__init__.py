"""The widgets that run something."""
