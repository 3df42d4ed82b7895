"""Train and measure the networks that screen a picture before it is analysed."""
