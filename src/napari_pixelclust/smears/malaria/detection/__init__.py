"""Find the cells and the parasites in a thin film."""
