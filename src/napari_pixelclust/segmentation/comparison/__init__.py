"""Several methods side by side, on one image or averaged over many."""
