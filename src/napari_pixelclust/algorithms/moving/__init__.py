"""Methods that move members between clusters until their fitness is balanced."""
