"""The dock's buttons that keep a result: as a whole analysis, as a recipe, or as a script."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog, QGridLayout, QMessageBox, QPushButton, QWidget

from ...core.errors import InputError
from ...workspace.script import script_for
from ..plugin.analysis_writer import write_layers
from ..plugin.manifest import SUFFIX
from ..results.clustering_layers import IMAGE_KEY, SCRIBBLES_KEY, USED_WITH_KEY, Run
from ..results.recipes import recipe_of
from ..results.run_editing import editing_of
from ..results.smear_runs import SmearRun, smear_run_of
from .export import Notes


class KeepButtons(QWidget):
    """They act on the result whose layer `shown` returns."""

    def __init__(self, viewer: napari.Viewer, shown: Callable[[], Layer | None]) -> None:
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
        self, grid: QGridLayout, column: int, text: str, tip: str, action: Callable[[Layer], str]
    ) -> QPushButton:
        def act() -> None:
            try:
                self.notes.say(action(layer) if (layer := self._shown()) is not None else "There is no result yet.")
            except InputError as error:
                self.notes.say(str(error))
            except OSError as error:
                self.notes.say(f"Cannot write the file: {error.strerror}.")

        button = QPushButton(text)
        button.setToolTip(tip)
        button.clicked.connect(act)
        grid.addWidget(button, 0, column)
        return button

    def _save_analysis(self, layer: Layer) -> str:
        source = _run_of(layer).source
        if not (path := self._ask_where(source.name, SUFFIX)):
            return ""

        def belongs(other: Layer) -> bool:
            metadata = other.metadata
            if editing_of(other) or smear_run_of(other):
                return bool(metadata[IMAGE_KEY] == source.image_id)
            strokes_of = SCRIBBLES_KEY in metadata and metadata[SCRIBBLES_KEY].image_id
            return source.image_id in (other.unique_id, strokes_of, *metadata.get(USED_WITH_KEY, ()))

        write_layers(path, [other.as_layer_data_tuple() for other in self._viewer.layers if belongs(other)])
        return f"Saved {path}."

    def _save_recipe(self, layer: Layer) -> str:
        if not (path := self._ask_where("recipe", ".json")):
            return ""
        recipe_of(editing.current() if (editing := editing_of(layer)) else _run_of(layer)).save(path)
        return f"Saved {path}. Apply it under More options in Annotate."

    def _copy_script(self, layer: Layer) -> str:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(script_for(_run_of(layer)))
        return "The script is on the clipboard."

    def _ask_where(self, stem: str, suffix: str) -> str:
        path = QFileDialog.getSaveFileName(self, "Save", stem + suffix, f"*{suffix}")[0]
        if not path or path.endswith(suffix):
            return path
        path = path.removesuffix(Path(suffix).suffix or suffix) + suffix  # the dialog did not ask about this name
        replace = (
            not Path(path).exists()
            or QMessageBox.question(self, "Save", f"Replace {Path(path).name}?") == QMessageBox.StandardButton.Yes
        )
        return path if replace else ""


def _run_of(layer: Any) -> Run | SmearRun:
    run = editing.automatic if (editing := editing_of(layer)) else smear_run_of(layer)
    if run is None:
        raise InputError("This layer is a copy, which no longer knows its run.")
    return run
