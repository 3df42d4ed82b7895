"""The output folder: its records, and how results get into it without destroying anything."""
