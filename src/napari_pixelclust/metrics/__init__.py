"""Scores of a segmentation. docs/metrics.md gives the formulas."""
