"""A grid of cell crops, and the keys and buttons that correct them."""

import functools
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QAbstractListModel, QSignalBlocker, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QImage, QKeySequence, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QComboBox, QGridLayout, QListView, QPushButton, QWidget
from scipy import ndimage

from ...core.errors import InputError
from ...smears.review import REJECTED, Review
from ..controls.clicks import on_click
from ..results.analysis_layers import row_colors
from ..results.smear_runs import SmearRun
from .export import Notes
from .frame_table import heading

_SIDE = 68
_DOUBT = "doubt"
_STYLE = """
QListView { font-size: 10px }
QListView::item { margin: 0; padding: 0; border: 0 }
QListView::item:selected { background: #3b78e7 }
"""


class _Crops(QAbstractListModel):
    """Only those in sight are drawn."""

    def __init__(self) -> None:
        super().__init__()
        self.run: SmearRun | None = None
        self.cells = pd.DataFrame({"label": []})
        self._picture = functools.lru_cache(300)(self._draw)

    def replace(self, run: SmearRun, cells: pd.DataFrame) -> None:
        same_rows = run is self.run and cells["label"].tolist() == self.cells["label"].tolist()
        if not same_rows:
            self.beginResetModel()
        self.run, self.cells = run, cells
        self._picture.cache_clear()
        if same_rows:
            self.dataChanged.emit(self.index(0), self.index(len(cells) - 1))
        else:
            self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.cells)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            return self._picture(index.row())
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells["caption"].iat[index.row()]
        return f"Cell {self.cells['label'].iat[index.row()]}" if role == Qt.ItemDataRole.ToolTipRole else None

    def _draw(self, row: int) -> QIcon:
        """The cell's outline and the frame have the colour of its layer. What lies outside the image is black."""
        assert self.run
        cell, review = self.cells.iloc[row], self.run.review
        outlined = getattr(self.run.result, review.core)
        steps = np.linspace(-0.5, 0.5, _SIDE) * review.diameter * review.DIAMETERS_IN_A_CROP
        y, x = ((cell[axis] + steps).round().astype(int) for axis in "yx")
        rows, columns = np.ix_(y.clip(0, outlined.shape[0] - 1), x.clip(0, outlined.shape[1] - 1))
        within = (rows == y[:, None]) & (columns == x)
        rgb = np.atleast_3d(review.image[rows, columns])[..., :3] * np.full(3, 245 / self.run.white) * within[..., None]
        inside = ndimage.binary_dilation((outlined[rows, columns] == cell["label"]) & within, iterations=2)
        frame = np.pad(np.zeros((_SIDE - 6, _SIDE - 6), bool), 3, constant_values=True)
        rgb[frame | inside & ~ndimage.binary_erosion(inside)] = QColor(cell["color"]).getRgb()[:3]
        data = np.nan_to_num(rgb).clip(0, 255).astype(np.uint8).tobytes()
        picture = QPixmap.fromImage(QImage(data, _SIDE, _SIDE, 3 * _SIDE, QImage.Format.Format_RGB888).copy())
        icon = QIcon(picture)
        icon.addPixmap(picture, QIcon.Mode.Selected)  # or Qt would tint the very cell whose stain is being judged
        return icon


class Gallery(QWidget):
    """The order holds while cells are corrected, so that none jumps away. A click on the image selects its cell."""

    chosen = Signal(object)

    def __init__(self, viewer: napari.Viewer, verdicts: dict[str, str], notes: Notes) -> None:
        """`verdicts` gives the key of each."""
        super().__init__()
        self._viewer, self._notes, self._model = viewer, notes, _Crops()
        self.crops, self.order, self.buttons = QListView(), QComboBox(), dict[str, QPushButton]()
        self.crops.setModel(self._model)
        self.crops.setViewMode(QListView.ViewMode.IconMode)
        self.crops.setMovement(QListView.Movement.Static)
        self.crops.setResizeMode(QListView.ResizeMode.Adjust)
        self.crops.setUniformItemSizes(True)
        self.crops.setIconSize(QSize(_SIDE, _SIDE))
        self.crops.setGridSize(QSize(_SIDE + 6, _SIDE + 22))
        self.crops.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.crops.setStyleSheet(_STYLE)
        self.crops.setMinimumHeight(_SIDE + 30)
        self.order.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.order.setToolTip("The order of the cells: the most doubtful, or the greatest, first.")

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 2, 0, 0)
        grid.setSpacing(3)
        grid.addWidget(self.crops, 1, 0, 1, 6)
        grid.addWidget(self.order, 0, 0, 1, 4)
        for column, (verdict, key) in enumerate((verdicts | {REJECTED: "X"}).items()):
            tip = f"Mark the selected cells as {verdict}, and go on."
            grid.addWidget(self._button(verdict, tip, key, functools.partial(self._mark, verdict)), 2, 2 * column, 1, 2)
        actions: dict[str, tuple[str, str, Callable[[Review], None], tuple[int, int, int, int]]] = {
            "undo": ("Take back the last correction.", "Ctrl+Z", Review.undo, (0, 4, 1, 1)),
            "redo": ("Make it again.", "Ctrl+Shift+Z", Review.redo, (0, 5, 1, 1)),
            "merge": (
                "Make one cell of the selected ones.",
                "M",
                lambda review: review.merge(self.selected()),
                (3, 2, 1, 2),
            ),
            "split": (
                "Cut each selected cell in two.",
                "S",
                lambda review: review.split(self.selected()),
                (3, 4, 1, 2),
            ),
        }
        for name, (tip, key, action, place) in actions.items():
            grid.addWidget(self._button(name, tip, key, action), *place)
        add = self.buttons["add"] = QPushButton("Add")
        add.setCheckable(True)
        add.setToolTip("Then click on a missed cell in the image.")
        grid.addWidget(add, 3, 0, 1, 2)

        self.order.currentIndexChanged.connect(self._reorder)
        if selection := self.crops.selectionModel():
            selection.currentChanged.connect(self._choose)
        on_click(viewer, self, self.click_at)

    def selected(self) -> list[int]:
        return [int(self._model.cells["label"].iat[index.row()]) for index in self.crops.selectedIndexes()]

    def select(self, label: int) -> None:
        """Without moving the camera."""
        if label in (labels := self._model.cells["label"].tolist()):
            with self.chosen.blocked():
                self.crops.setCurrentIndex(self._model.index(labels.index(label)))

    def show_run(self, run: SmearRun) -> None:
        if run is not self._model.run or self.order.findData(run.measurements[0]) < 0:
            with QSignalBlocker(self.order):
                self.order.clear()
                for column in (_DOUBT, *run.measurements):
                    self.order.addItem(f"by {heading(column)}", column)
        selected, scrolled = self.selected(), self.crops.verticalScrollBar()
        position = scrolled.value() if scrolled else 0
        self._show(run, self._model.cells["label"].tolist() if run is self._model.run else [])
        if selected and not self.selected() and scrolled:
            scrolled.setValue(position)
            self.select(selected[0])

    def click_at(self, position: Any) -> None:
        run = self._model.run
        if not (self.isVisible() and run and (layer := run.layers_among(self._viewer.layers).get("cells"))):
            return
        if self.buttons["add"].isChecked():
            self.buttons["add"].setChecked(False)
            self._act(lambda review: review.add(*layer.world_to_data(position)))
        elif label := layer.get_value(position, world=True):
            self.select(label)
            self.crops.setFocus()

    def _show(self, run: SmearRun, first: list[int]) -> None:
        table, column = run.result.table, self.order.currentData()
        calls = run.review.calls_in(table)
        captions = np.where(table["corrected"], "✎ ", "") + calls.where(~table[REJECTED], REJECTED).to_numpy(str)
        cells = table.assign(color=row_colors(run, run.review.core), caption=captions)
        cells = cells.sort_values(
            "confidence" if column == _DOUBT else column, ascending=column == _DOUBT, kind="stable"
        )
        ranks = cells["label"].map({label: rank for rank, label in enumerate(first)})
        self._model.replace(run, cells.iloc[np.argsort(ranks.fillna(-1).to_numpy(), kind="stable")])

    def _reorder(self) -> None:
        if self._model.run:
            self._show(self._model.run, [])

    def _button(self, name: str, tip: str, key: str, action: Callable[[Review], None]) -> QPushButton:
        button = self.buttons[name] = QPushButton("Reject" if name == REJECTED else name.capitalize())
        button.setToolTip(f"{tip} Key: {key}")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(lambda: self._act(action))
        if shortcut := self.addAction(name, QKeySequence(key), button.click):
            shortcut.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        return button

    def _act(self, action: Callable[[Review], Any]) -> None:
        if run := self._model.run:
            try:
                action(run.review)
            except InputError as error:
                self._notes.say(str(error))
            run.edited.emit()

    def _mark(self, verdict: str, review: Review) -> None:
        review.mark(self.selected(), verdict)
        if (following := max(index.row() for index in self.crops.selectedIndexes()) + 1) < self._model.rowCount():
            self.crops.setCurrentIndex(self._model.index(following))

    def _choose(self, index: Any) -> None:
        if index.isValid():
            self.chosen.emit(self._model.cells.iloc[index.row()].to_dict())
