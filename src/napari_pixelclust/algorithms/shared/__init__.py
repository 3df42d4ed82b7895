"""The loops and starts that several methods share."""
