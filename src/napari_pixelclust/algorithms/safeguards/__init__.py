"""What we add to the published methods, so that they hold on real images."""
