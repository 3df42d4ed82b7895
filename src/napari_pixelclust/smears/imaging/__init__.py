"""From a photograph to what the networks see, for both analyses."""
