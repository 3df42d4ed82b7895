"""Bring a finished run into the viewer."""

from typing import Any

from qtpy.QtCore import QCoreApplication

from .dock.panel import add_result
from .jobs import Job
from .runs import Run, set_report


def deliver(viewer: Any, run: Run) -> None:
    """The labels appear at once; their metrics follow."""
    layer = run.labels_layer()
    add_result(viewer, [*run.picture_layers(), layer])
    Job(
        QCoreApplication.instance(),  # it outlives the widget and the dock
        run.measured,
        lambda report: set_report(layer, report),
        lambda problem: set_report(layer, run.unmeasured(f"Not measured. {problem}")),
    )
