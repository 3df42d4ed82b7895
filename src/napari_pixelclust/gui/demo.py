"""Open napari on an image file and segment it. `scripts/demo` runs this module."""

import sys
from pathlib import Path

import napari
import numpy as np

from ..algorithms.registry import DEFAULT_METHOD, registry
from ..core.errors import InputError
from ..io.images import read_image
from .manifest import PLUGIN


def open_demo(path: Path) -> napari.Viewer:
    """It presses the widget's Run, so the window is up, and says so, while the kernels compile."""
    file = read_image(path)
    data, has_channels = file.data, "C" in file.axes
    if has_channels:
        data = np.moveaxis(data, file.axes.index("C"), 0)
    elif file.axes.endswith("S") and data.shape[-1] == 2:
        data = data[..., [0, 0, 0, 1]]  # napari has no grey with alpha
    viewer = napari.Viewer()
    viewer.add_image(data, name=path.stem, rgb=file.axes.endswith("S"))
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, registry()[DEFAULT_METHOD].title)
    widget.channel_axis.value = 0 if has_channels else "auto"
    widget.run.native.click()
    return viewer


if __name__ == "__main__":
    try:
        open_demo(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(f"Error: {error}")
    napari.run()
