"""Bring a finished run into the viewer."""

from typing import Any

from ..dock.panel import add_result
from .clustering_layers import Run
from .run_editing import RunEditing
from .smear_editing import smear_layers
from .smear_runs import SmearRun


def deliver(viewer: Any, run: Run | SmearRun) -> None:
    """The labels appear at once; a clustering's metrics follow."""
    if isinstance(run, SmearRun):
        add_result(viewer, smear_layers(run))
        return
    layer = run.labels_layer()
    editing = RunEditing(run, layer)
    add_result(viewer, [*run.picture_layers(), layer])
    editing.measuring.request()
