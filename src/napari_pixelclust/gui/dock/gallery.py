"""A gallery of one field's cells, and the keys and buttons that correct them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
import numpy as np
from psygnal import Signal
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QGridLayout, QPushButton, QWidget

from ...core.arrays import Array
from ...core.errors import InputError
from ...smears.analysis import Analysis
from ...smears.imaging.crops import cell_picture, draw_outline, square_around
from ...smears.result import CELLS
from ...smears.review import CellReview
from ...smears.verdicts import REJECT, verdict_names
from ..controls.clicks import on_click
from ..controls.crop_grid import CropGrid, key_button, rgb_of
from ..results.analysis_layers import AnalysisLayers
from .export import Notes

_SIDE = 68
_DOUBT = "doubt"
_BUTTONS_IN_A_ROW = 3


class Gallery(QWidget):
    """Pictures of a field's cells, with the buttons that correct them.

    The order holds while cells are corrected, so that none jumps away. A click on the image selects its cell.
    """

    chosen = Signal(object)

    def __init__(self, viewer: napari.Viewer, analysis: Analysis, notes: Notes) -> None:
        super().__init__()
        self._analysis, self._notes = analysis, notes
        self._layers: AnalysisLayers | None = None
        self.crops, self.order, self.buttons = CropGrid(_SIDE, self._picture), QComboBox(), dict[str, QPushButton]()
        self.order.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.order.setToolTip("The order of the cells: the most doubtful, or the greatest, first.")
        for name, key, _, _ in (*analysis.verdicts, REJECT):
            self._add_button(name, f"Mark the selected cells as {name}, and go on.", key, partial(self._mark, name))
        self.buttons[REJECT.name].setText("Reject")
        self.buttons["add"] = QPushButton("Add")
        self.buttons["add"].setCheckable(True)
        self.buttons["add"].setToolTip("Then click on a missed cell in the image.")
        self._add_button(
            "merge", "Make one cell of the selected ones.", "M", lambda review: review.merge(self.selected())
        )
        self._add_button("split", "Cut each selected cell in two.", "S", lambda review: review.split(self.selected()))

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 2, 0, 0)
        grid.setSpacing(3)
        for number, button in enumerate(self.buttons.values()):
            row, column = divmod(number, _BUTTONS_IN_A_ROW)
            grid.addWidget(button, 2 + row, 2 * column, 1, 2)
        grid.addWidget(self.order, 0, 0, 1, 4)
        grid.addWidget(self._add_button("undo", "Take back the last correction.", "Ctrl+Z", CellReview.undo), 0, 4)
        grid.addWidget(self._add_button("redo", "Make it again.", "Ctrl+Shift+Z", CellReview.redo), 0, 5)
        grid.addWidget(self.crops, 1, 0, 1, 6)

        self.order.currentIndexChanged.connect(lambda: self._show(afresh=True))
        self.crops.on_current(self.chosen.emit)
        on_click(viewer, self, self.click_at)

    def selected(self) -> list[int]:
        return self.crops.selected()

    def select(self, label: int) -> None:
        """Select a cell without moving the camera."""
        with self.chosen.blocked():
            self.crops.select(label)

    def show_run(self, layers: AnalysisLayers) -> None:
        is_new, self._layers = layers is not self._layers, layers
        if is_new or self.order.findData(layers.measurements[0]) < 0:
            with QSignalBlocker(self.order):
                self.order.clear()
                for column in (_DOUBT, *layers.measurements):
                    self.order.addItem(f"by {layers.presentation.heading(column)}", column)
        self._show(afresh=is_new)

    def click_at(self, position: Any) -> None:
        if not (self.isVisible() and self._layers and (layer := self._layers.layers.get(CELLS))):
            return
        if self.buttons["add"].isChecked():
            self.buttons["add"].setChecked(False)
            self._act(lambda review: review.add(*layer.world_to_data(position)))
        elif label := layer.get_value(position, world=True):
            self.select(label)
            self.crops.setFocus()

    def _show(self, afresh: bool) -> None:
        if not (layers := self._layers):
            return
        table, column = layers.result.table, self.order.currentData()
        names = verdict_names(table, [REJECT, *reversed(self._analysis.verdicts)])
        cells = table.assign(
            key=table["label"],
            caption=np.select([table["corrected"], table["reviewed"]], ["✎ ", "✓ "], "") + names,
            tip=[f"Cell {label}" for label in table["label"]],
            color=layers.row_colors(layers.review.core),
        )
        cells = cells.sort_values(
            "confidence" if column == _DOUBT else column, ascending=column == _DOUBT, kind="stable"
        )
        ranks = cells["key"].map({} if afresh else {key: rank for rank, key in enumerate(self.crops.cells["key"])})
        with self.chosen.blocked():
            self.crops.show_cells(cells.iloc[np.argsort(ranks.fillna(-1).to_numpy(), kind="stable")], afresh)

    def _picture(self, cell: Any) -> Array:
        assert self._layers
        review = self._layers.review
        where = cell["y"], cell["x"], review.diameter * self._layers.presentation.crop_diameters
        picture = cell_picture(square_around(review.image, *where), self._layers.white, _SIDE)
        outlined = square_around(self._layers.result.labels[review.core], *where) == cell["label"]
        draw_outline(picture, outlined, rgb_of(cell["color"]))
        return picture

    def _add_button(self, name: str, tip: str, key: str, correction: Callable[[CellReview], Any]) -> QPushButton:
        self.buttons[name] = key_button(self, name.capitalize(), tip, key, partial(self._act, correction))
        return self.buttons[name]

    def _act(self, correction: Callable[[CellReview], Any]) -> None:
        try:
            if self._layers:
                self._layers.act(correction)
        except InputError as error:
            self._notes.say(str(error))

    def _mark(self, verdict: str, review: CellReview) -> None:
        review.mark(self.selected(), verdict)
        self.crops.select_row(self.crops.row_after_selection())
