"""The metrics dock: a view of the runs that the viewer's layers carry."""
