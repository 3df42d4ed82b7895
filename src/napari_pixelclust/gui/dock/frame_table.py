"""A sortable view of a DataFrame. Only the rows in sight cost anything, so it serves thousands of cells."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QTableView

from ...smears.presentation import NOT_COUNTED, as_guess
from .table import make_compact, shown


class _FrameModel(QAbstractTableModel):
    def __init__(self, heading: Callable[[str], str]) -> None:
        super().__init__()
        self.frame, self._heading, self.guessed_if = pd.DataFrame(), heading, dict[str, str]()

    def replace(self, frame: pd.DataFrame) -> None:
        self.beginResetModel()
        self.frame = frame
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.frame.columns)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ForegroundRole):
            return None
        value, column = self.frame.iat[index.row(), index.column()], self.frame.columns[index.column()]
        is_guess = (
            column in self.guessed_if and self.frame[self.guessed_if[column]].iat[index.row()] and pd.notna(value)
        )
        if role == Qt.ItemDataRole.ForegroundRole:
            return QColor(NOT_COUNTED) if is_guess else None
        if is_guess:
            return as_guess(cast(float, value))
        if column == "figure":
            return self._heading(str(value))
        return ("yes" if value else "") if isinstance(value, bool | np.bool_) else shown(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole or orientation != Qt.Orientation.Horizontal:
            return None
        return self._heading(str(self.frame.columns[section]))

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.columnCount():
            ascending = order == Qt.SortOrder.AscendingOrder
            self.replace(self.frame.sort_values(self.frame.columns[column], ascending=ascending, kind="stable"))


class FrameTable(QTableView):
    """`heading` shortens a column's name. `chosen` gives a row that is clicked or reached with the keys."""

    chosen = Signal(object)

    def __init__(self, heading: Callable[[str], str]) -> None:
        super().__init__()
        self._model = _FrameModel(heading)
        self.setModel(self._model)
        self._columns, rows = make_compact(self)
        rows.hide()
        self._columns.setResizeContentsPrecision(20)
        self.setSortingEnabled(True)
        self.clicked.connect(self._choose)

    @property
    def frame(self) -> pd.DataFrame:
        """In the order shown."""
        return self._model.frame

    def show_frame(self, frame: pd.DataFrame, guessed_if: Mapping[str, str] | None = None) -> None:
        """Show a table. A column in `guessed_if` is shown as a guess where its boolean column holds.

        The order and the widths that a person chose hold while the columns are the same.
        """
        self._model.guessed_if = dict(guessed_if or {})
        same_columns = frame.columns.equals(self.frame.columns)
        self._model.replace(frame)
        if same_columns:
            self._model.sort(self._columns.sortIndicatorSection(), self._columns.sortIndicatorOrder())
        else:
            self._columns.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            self.resizeColumnsToContents()

    def choose_label(self, row: Mapping[str, Any]) -> None:
        """Select the row of the same label."""
        index = self._model.index(self.frame["label"].tolist().index(row["label"]), 0)
        self.setCurrentIndex(index)
        self._choose(index)

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if previous.isValid() and current.row() != previous.row():
            self._choose(current)

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.frame.iloc[index.row()].to_dict())
