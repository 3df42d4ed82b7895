"""A compact, read-only table."""

import math
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView, QTableWidget, QTableWidgetItem

from ...metrics.catalogue import Metric
from ..controls.options import tooltip

Heading = tuple[str, str]  # its text and its tooltip
_ARROWS = {"lower": "↓", "higher": "↑", "nearer 1": "→1"}
_MIN_WHOLE, _MAX_WHOLE = 1e3, 1e13  # a number between these is shown in full, without decimals


def metric_heading(metric: Metric) -> Heading:
    return f"{metric.title} {_ARROWS[metric.better]}", f"{metric.meaning} Better: {metric.better}."


def shown(value: Any) -> str:
    """Format a value for a table: a number to four figures, or whole if it is large."""
    if value is None or isinstance(value, str):
        return value or ""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if _MIN_WHOLE <= abs(value) < _MAX_WHOLE else f"{value:.4g}"


def make_compact(table: QTableView) -> tuple[QHeaderView, QHeaderView]:
    """Make a table read-only, selected by rows, and tight enough for a dock. Return its column and row headers."""
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    table.setWordWrap(False)
    table.setStyleSheet("QHeaderView::section { padding: 1px 4px; } QTableView::item { padding: 0 2px; }")
    columns, rows = table.horizontalHeader(), table.verticalHeader()
    assert columns is not None
    assert rows is not None
    columns.setHighlightSections(False)
    rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    rows.setMinimumSectionSize(table.fontMetrics().height() + 6)
    rows.setDefaultSectionSize(rows.minimumSectionSize())
    return columns, rows


class Table(QTableWidget):
    """A table that keeps the rows' headings in view while it scrolls sideways."""

    def __init__(self) -> None:
        super().__init__()
        self._row_height = make_compact(self)[1].defaultSectionSize()

    def fill(self, columns: Sequence[Heading], rows: Sequence[Heading], cells: Sequence[Sequence[Any]]) -> None:
        self.setColumnCount(len(columns))
        self.setRowCount(len(rows))
        for column, heading in enumerate(columns):
            self.setHorizontalHeaderItem(column, _item(*heading))
        for row, (heading, values) in enumerate(zip(rows, cells, strict=True)):
            self.setVerticalHeaderItem(row, _item(*heading))
            for column, value in enumerate(values):
                item = _item(shown(value), columns[column][1] or heading[1])
                side = Qt.AlignmentFlag.AlignLeft if isinstance(value, str) else Qt.AlignmentFlag.AlignRight
                item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
                self.setItem(row, column, item)
        self.resizeColumnsToContents()

    def fit_rows(self, max_rows: int) -> None:
        """Set the height to that of the heading, up to `max_rows` rows, and a scroll bar."""
        self.setFixedHeight((min(max(self.rowCount(), 1), max_rows) + 1) * self._row_height + 22)


def _item(text: str, tip: str) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setToolTip(tooltip(tip) if tip else "")
    return item
