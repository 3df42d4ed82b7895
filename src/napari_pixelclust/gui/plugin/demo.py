"""Open napari on a folder of fields and review it, or on an image and segment it. `scripts/demo` runs this module."""

import sys
from pathlib import Path

import napari

from ...algorithms.registry import DEFAULT_METHOD, registry
from ...core.errors import InputError
from ...io.images import is_zarr
from .image_reader import layer_data
from .manifest import CASE_TITLE, PLUGIN


def open_review(folder: Path, analysis: str) -> napari.Viewer:
    viewer = napari.Viewer()
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, CASE_TITLE)
    widget.folder.value, widget.analysis.value = folder, analysis
    widget.run.native.click()
    return viewer


def open_demo(path: Path) -> napari.Viewer:
    """Open an image and press the widget's Run, so that the window is up, and says so, while the kernels compile."""
    data, options, _ = layer_data(path)
    viewer = napari.Viewer()
    viewer.add_image(data, **{name: value for name, value in options.items() if name != "colormap"})
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, registry()[DEFAULT_METHOD].title)
    widget.channel_axis.value = 0 if "c" in options["axis_labels"] else "auto"
    widget.run.native.click()
    return viewer


if __name__ == "__main__":
    try:
        path = Path(sys.argv[1])
        open_review(path, sys.argv[2]) if path.is_dir() and not is_zarr(path) else open_demo(path)
    except InputError as error:
        sys.exit(f"Error: {error}")
    napari.run()
