"""What the dock's views share: a line of notes, and buttons that copy or save a table."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QLabel, QPushButton, QWidget

from ...io.tables import Rows, table_text, write_csv


class Notes(QLabel):
    """Plain text that takes no room when there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)

    def say(self, text: str) -> None:
        self.setText(text.strip())
        self.setVisible(bool(text.strip()))


class ExportButtons(QWidget):
    """Copy and CSV, for whatever `rows` returns at the click. A DataFrame has its header even if it is empty."""

    def __init__(self, rows: Callable[[], Rows], what: str, notes: Notes) -> None:
        super().__init__()
        self._rows, self._notes = rows, notes
        self.copy, self.save = QPushButton("Copy"), QPushButton("CSV…")
        self.copy.setToolTip(f"Copy {what}, to paste into a spreadsheet.")
        self.save.setToolTip(f"Export {what} as CSV.")
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 0)
        line.addWidget(self.copy)
        line.addWidget(self.save)
        self.copy.clicked.connect(self._copy)
        self.save.clicked.connect(self._save)

    def _copy(self) -> None:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(table_text(self._rows(), delimiter="\t"))

    def _save(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Export", "table.csv", "CSV (*.csv)")
        if path:
            try:
                write_csv(self._rows(), path)
                self._notes.say(f"Saved {path}.")
            except OSError as error:
                self._notes.say(f"Cannot write {path}: {error.strerror}.")
