"""The dock's buttons that keep a result: as a whole analysis, as a recipe, or as a script."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import napari
import numpy as np
from napari.layers import Layer
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QGridLayout, QPushButton, QWidget

from ...core.errors import InputError
from ...io.images import read_image
from ...workspace.script import script_for
from ..controls.file_dialogs import ask_where_to_save
from ..inputs.image_source import ImageSource
from ..plugin.analysis_writer import write_layers
from ..plugin.manifest import SUFFIX
from ..results.link import SCRIBBLES, link_of
from ..results.run_layers import RunLayers
from .export import Notes


class SaveButtons(QWidget):
    """Save, Recipe and Copy as Python, for the result that `shown` returns."""

    def __init__(self, viewer: napari.Viewer, shown: Callable[[], RunLayers[Any] | None]) -> None:
        super().__init__()
        self._viewer, self._shown, self.notes = viewer, shown, Notes()
        self.notes.hide()
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 0, 4, 2)
        grid.setSpacing(3)
        grid.addWidget(self.notes, 1, 0, 1, 3)
        self.analysis = self._button(
            grid,
            0,
            "Save…",
            "Save this image with its strokes, results and corrections, for File > Open.",
            self._save_analysis,
        )
        self.recipe = self._button(
            grid,
            1,
            "Recipe…",
            "Save the method, options, model and class names, to apply to other images.",
            self._save_recipe,
        )
        self.script = self._button(
            grid, 2, "Copy as Python", "A script that repeats the run, without corrections by hand.", self._copy_script
        )

    def _button(
        self, grid: QGridLayout, column: int, text: str, tip: str, action: Callable[[RunLayers[Any]], str]
    ) -> QPushButton:
        def act() -> None:
            try:
                self.notes.say(action(shown) if (shown := self._shown()) else "There is no result yet.")
            except InputError as error:
                self.notes.say(str(error))
            except OSError as error:
                self.notes.say(f"Cannot write the file: {error.strerror}.")

        button = QPushButton(text)
        button.setToolTip(tip)
        button.clicked.connect(act)
        grid.addWidget(button, 0, column)
        return button

    def _save_analysis(self, shown: RunLayers[Any]) -> str:
        source = shown.source
        if not (path := ask_where_to_save(self, source.name, SUFFIX)):
            return ""

        def belongs(other: Layer) -> bool:
            link = link_of(other)
            lies_on = link.image_id if link.shown or link.role == SCRIBBLES else None
            return source.image_id in (other.unique_id, lies_on, *link.used_with)

        write_layers(path, [other.as_layer_data_tuple() for other in self._viewer.layers if belongs(other)])
        return f"Saved {path}."

    def _save_recipe(self, shown: RunLayers[Any]) -> str:
        if not (path := ask_where_to_save(self, "recipe", ".json")):
            return ""
        shown.current_run().recipe_for_next_image().save(path)
        return f"Saved {path}. Apply it under More options in Annotate."

    def _copy_script(self, shown: RunLayers[Any]) -> str:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(script_for(shown.run, _image_expression(shown.source)))
        return "The script is on the clipboard."


def _image_expression(source: ImageSource) -> str:
    """Name the file, if that gives the very pixels of the layer. Otherwise the script is for napari's console."""
    layer, path = source.layer, source.layer.source.path
    with suppress(InputError):
        if path and np.array_equal(read_image(path).data, source.data, equal_nan=True):
            return f"pc.read_image({path!r}).data"
    return f"viewer.layers[{layer.name!r}].data" + (f"[{source.level}]" if layer.multiscale else "")
