"""Analyses of stained smears, and what they share."""
