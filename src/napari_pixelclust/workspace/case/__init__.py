"""A case: the fields of one slide, with what a reader has decided about them."""
