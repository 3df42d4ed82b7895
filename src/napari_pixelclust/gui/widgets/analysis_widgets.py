"""A widget for each analysis. The manifest names them as attributes of this module, which makes them on demand."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, cast

import napari
from magicgui.widgets import ComboBox
from magicgui.widgets.bases import ValueWidget
from napari.layers import Image

from ...core.options import Option
from ...smears.analysis import Analysis, analysis_methods
from ...smears.registry import ANALYSES
from ...workspace.recipe import Recipe
from ..controls.options import control_for, tooltip
from ..inputs.image_source import image_source
from ..results.delivery import deliver, run_on
from ..results.run_layers import RunLayers
from .image_widget import ImageWidget

if TYPE_CHECKING:
    from ..results.analysis_layers import AnalysisLayers


class AnalysisWidget(ImageWidget):
    """Nothing needs setting, so the options are folded away, but for the switches."""

    analysis: ClassVar[Analysis]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        options = self.analysis.options
        self._options = {name: _control(option) for name, option in options.items()}
        switches = [control for name, control in self._options.items() if options[name].kind is bool]
        self._lay_out(switches, [control for control in self._options.values() if control not in switches])
        self.tooltip = tooltip(self.analysis.description)

    def _prepare(self, layer: Image) -> Callable[[], RunLayers[Any]]:
        recipe = Recipe(self.analysis.name, {name: control.value for name, control in self._options.items()})
        return functools.partial(run_on, image_source(layer, None, "auto"), recipe)

    def _deliver(self, run: RunLayers[Any]) -> str:
        deliver(self._viewer, run)
        summary = cast("AnalysisLayers", run).result.summary
        return "Done. Click a row to check a cell." if summary["usable"] else self.analysis.headline(summary)


def _control(option: Option) -> ValueWidget[Any]:
    if option.name == "method":
        return ComboBox(name="method", choices=analysis_methods(), value=option.default, tooltip=option.help)
    return control_for(option, option.default)


@functools.cache
def __getattr__(name: str) -> type[AnalysisWidget]:
    if name not in ANALYSES:
        raise AttributeError(name)
    return type(name, (AnalysisWidget,), {"analysis": ANALYSES[name], "__doc__": ANALYSES[name].description})
