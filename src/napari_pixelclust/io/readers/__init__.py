"""One module for each kind of image file. Each format is a call to its library."""
