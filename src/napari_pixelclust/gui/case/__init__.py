"""The review of a case: its gallery, its fields, and the layers that show one field at a time."""
