"""Train and evaluate the networks of the cervical analysis. docs/cervical.md has the commands."""
