"""Train and evaluate the networks of the malaria analysis. See docs/malaria-networks.md."""
