"""The "Malaria thin film" widget."""

from collections.abc import Callable

import napari
from magicgui.widgets import ComboBox, FloatSpinBox
from napari.layers import Image

from ..algorithms.registry import DEFAULT_METHOD, registry
from ..smears.malaria.analysis import OPTIONS
from .controls import control_for, tooltip
from .dock.panel import add_result
from .films import FilmRun, film_work
from .image_widget import ImageWidget


class MalariaWidget(ImageWidget):
    """Count red cells, mark the infected ones, and give the parasitaemia."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._options = [
            control_for(OPTIONS["single_cell"], False),
            _optional("cell_diameter", "cell diameter, px", "found", 1, OPTIONS["cell_diameter"].help),
            _optional(
                "pixel_size", "pixel size, µm", "the layer's", 0.0001, "For areas in µm², if the layer has no units."
            ),
            ComboBox(
                name="method",
                choices=list(registry()),
                value=DEFAULT_METHOD,
                tooltip=tooltip("The clustering that parts cells from glass, and parasites from cells."),
            ),
        ]
        self._lay_out([], self._options)

    def _prepare(self, layer: Image) -> Callable[[], FilmRun]:
        values = {control.name: control.value for control in self._options}
        return film_work(layer, values | {name: values[name] or None for name in ("cell_diameter", "pixel_size")})

    def _deliver(self, run: FilmRun) -> str:
        add_result(self._viewer, run.layers())
        return "Done. Click a row to check a cell."


def _optional(name: str, label: str, blank: str, step: float, help_text: str) -> FloatSpinBox:
    """A number for which 0, shown as `blank`, means that it is not given."""
    box = FloatSpinBox(name=name, label=label, min=0, max=1000, step=step, tooltip=tooltip(help_text))
    box.native.setSpecialValueText(blank)
    return box
