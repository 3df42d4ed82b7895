"""Run an analysis on a slide, tile by tile."""
