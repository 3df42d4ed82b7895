"""From a photograph of a Pap smear to each cell's nucleus and cytoplasm. docs/cervical.md describes the steps."""
