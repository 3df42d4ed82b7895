"""Train the networks that ship with the package. See the model cards in docs/."""
