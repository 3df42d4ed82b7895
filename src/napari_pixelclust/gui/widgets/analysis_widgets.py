"""A widget for each analysis of smears."""

from collections.abc import Callable
from typing import ClassVar

import napari
from magicgui.widgets import ComboBox, FloatSpinBox
from napari.layers import Image

from ...algorithms.registry import DEFAULT_METHOD
from ...core.options import Option
from ...smears.analysis import CERVICAL, MALARIA, PIXEL_SIZE, Analysis, analysis_methods
from ..controls.options import control_for, tooltip
from ..results.delivery import deliver
from ..results.smear_runs import SmearRun, smear_work
from .image_widget import ImageWidget


class AnalysisWidget(ImageWidget):
    """Nothing needs setting, so the options are folded away."""

    analysis: ClassVar[Analysis]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        single_cell, diameter = self.analysis.options
        self._single_cell = control_for(single_cell, False)
        self._lengths = [_optional(diameter, "px", "found", 1), _optional(PIXEL_SIZE, "µm", "the layer's", 0.0001)]
        self._method = ComboBox(
            name="method", choices=analysis_methods(), value=DEFAULT_METHOD, tooltip="The clustering to use."
        )
        self._lay_out([self._single_cell], [*self._lengths, self._method])
        self.tooltip = tooltip(self.analysis.description)

    def _prepare(self, layer: Image) -> Callable[[], SmearRun]:
        options = {"single_cell": self._single_cell.value, "method": self._method.value}
        return smear_work(self.analysis, layer, options | {box.name: box.value or None for box in self._lengths})

    def _deliver(self, run: SmearRun) -> str:
        deliver(self._viewer, run)
        return "Done. Click a row to check a cell."


cervical, malaria = (
    type(analysis.name, (AnalysisWidget,), {"analysis": analysis, "__doc__": analysis.description})
    for analysis in (CERVICAL, MALARIA)
)


def _optional(option: Option, unit: str, blank: str, step: float) -> FloatSpinBox:
    """A number for which 0, shown as `blank`, means that it is not given."""
    label = f"{option.name.replace('_', ' ')}, {unit}"
    box = FloatSpinBox(name=option.name, label=label, min=0, max=1000, step=step, tooltip=tooltip(option.help))
    box.native.setSpecialValueText(blank)
    return box
