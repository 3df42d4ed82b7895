"""A grid of cells' pictures with captions, and buttons that also answer to a key."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractListModel, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QImage, QKeySequence, QPixmap
from qtpy.QtWidgets import QAbstractItemView, QListView, QPushButton, QWidget

from ...core.arrays import Array

_FRAME, _KEPT_PICTURES = 3, 300
_SPARE_WIDTH = 2  # Qt starts a new row unless a picture ends short of the edge
_STYLE = """
QListView { font-size: 10px }
QListView::item { margin: 0; padding: 0; border: 0 }
QListView::item:selected { background: #3b78e7 }
"""


class _Crops(QAbstractListModel):
    """The model of a `CropGrid`. Only the pictures in sight are drawn."""

    def __init__(self, picture_of: Callable[[Any], Array]) -> None:
        super().__init__()
        self.cells = pd.DataFrame({"key": []})
        self._picture_of, self._icon = picture_of, functools.lru_cache(_KEPT_PICTURES)(self._draw)

    def replace(self, cells: pd.DataFrame, same_rows: bool) -> None:
        if not same_rows:
            self.beginResetModel()
        self.cells = cells
        self._icon.cache_clear()
        if not same_rows:
            self.endResetModel()
        elif len(cells):
            self.dataChanged.emit(self.index(0), self.index(len(cells) - 1))

    def rowCount(self, parent: Any = None) -> int:
        return len(self.cells)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            return self._icon(index.row())
        column = {Qt.ItemDataRole.DisplayRole: "caption", Qt.ItemDataRole.ToolTipRole: "tip"}.get(Qt.ItemDataRole(role))
        return column and self.cells[column].iat[index.row()]

    def _draw(self, row: int) -> QIcon:
        cell = self.cells.iloc[row]
        rgb = self._picture_of(cell).copy()
        rgb[np.pad(np.zeros(np.subtract(rgb.shape[:2], 2 * _FRAME), bool), _FRAME, constant_values=True)] = rgb_of(
            cell["color"]
        )
        return icon_of(pixmap_of(rgb))


class CropGrid(QListView):
    """Shows a table with the columns "key", "caption", "tip" and "color". `picture_of` makes a row's RGB picture."""

    def __init__(self, side: int, picture_of: Callable[[Any], Array]) -> None:
        super().__init__()
        self._crops = _Crops(picture_of)
        self.setModel(self._crops)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(side, side))
        self.setGridSize(QSize(side + 6, side + 22))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setStyleSheet(_STYLE)
        self.setMinimumHeight(side + 30)

    @property
    def cells(self) -> pd.DataFrame:
        return self._crops.cells

    def show_cells(self, cells: pd.DataFrame, afresh: bool) -> None:
        """Show these rows: from the top if `afresh`, and otherwise with the selection and the scrolling kept."""
        selected, bar = [] if afresh else self.selected(), self.verticalScrollBar()
        assert bar is not None
        position = 0 if afresh else bar.value()
        self._crops.replace(cells, not afresh and cells["key"].tolist() == self.cells["key"].tolist())
        if selected and not self.selected():
            self.select(selected[0])
        bar.setValue(position)

    def redraw(self) -> None:
        """Ask for every picture again."""
        self._crops.replace(self.cells, same_rows=True)

    def capacity(self) -> int:
        """Count the pictures that are in sight at once."""
        room, each = self.maximumViewportSize(), self.gridSize()
        return max(1, (room.width() - _SPARE_WIDTH) // each.width()) * max(1, room.height() // each.height())

    def selected(self) -> list[Any]:
        """Give the keys of the selected cells."""
        return list(self.cells["key"].iloc[[index.row() for index in self.selectedIndexes()]].tolist())

    def select(self, key: Any) -> None:
        if key in (keys := self.cells["key"].tolist()):
            self.select_row(keys.index(key))

    def select_row(self, row: int) -> None:
        if 0 <= row < len(self.cells) and (selection := self.selectionModel()):
            selection.setCurrentIndex(self._crops.index(row), selection.SelectionFlag.ClearAndSelect)

    def row_after_selection(self) -> int:
        return max((index.row() for index in self.selectedIndexes()), default=-1) + 1

    def on_current(self, tell: Callable[[dict[str, Any]], None]) -> None:
        """Give `tell` each row that becomes the current one."""
        if selection := self.selectionModel():
            selection.currentChanged.connect(
                lambda at: tell(self.cells.iloc[at.row()].to_dict()) if at.isValid() else None
            )

    def keyboardSearch(self, search: str | None) -> None:
        """Ignore typing: letters give verdicts here, so they must not jump to a caption."""


def add_key(owner: QWidget, key: str, action: Callable[[], Any], anywhere: bool = False) -> None:
    """Let a key act while the focus is within `owner`, or `anywhere` in its window."""
    if shortcut := owner.addAction(key, QKeySequence(key), lambda: action()):
        contexts = Qt.ShortcutContext
        shortcut.setShortcutContext(contexts.WindowShortcut if anywhere else contexts.WidgetWithChildrenShortcut)


def key_button(
    owner: QWidget, text: str, tip: str, key: str, action: Callable[[], Any], anywhere: bool = False
) -> QPushButton:
    """Make a button that leaves the focus where it is. A `key`, unless it is empty, presses it as for `add_key`."""
    button = QPushButton(text)
    button.setToolTip(f"{tip} Key: {key}" if key else tip)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.clicked.connect(lambda: action())
    if key:
        add_key(owner, key, button.click, anywhere)
    return button


def rgb_of(color: str) -> tuple[int, ...]:
    return QColor(color).red(), QColor(color).green(), QColor(color).blue()


def pixmap_of(rgb: Array) -> QPixmap:
    """Convert a (rows, columns, 3) uint8 picture."""
    rows, columns, _ = rgb.shape
    content = rgb.tobytes()  # QImage borrows it
    return QPixmap.fromImage(QImage(content, columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy())


def icon_of(picture: QPixmap) -> QIcon:
    """Make an icon that Qt does not tint when it is selected, just as its stain is being judged."""
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)
    return icon
