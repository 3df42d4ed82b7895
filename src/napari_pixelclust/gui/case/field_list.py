"""The fields of a case, each with a tick for whether it is included."""

from psygnal import Signal
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ...workspace.case.state import CaseState


class FieldList(QListWidget):
    """`chosen` gives the number of a clicked field, and `ticked` that of one to include or leave out, and which."""

    chosen, ticked = Signal(int), Signal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None
        self.setWordWrap(True)
        self.setStyleSheet(
            "QListView::item { margin: 0; padding: 2px; border: 0 } QListView::item:selected { background: #3b78e7 }"
        )
        self.setToolTip("Click a field to see it. Its tick says whether it is in the figures.")
        self.currentRowChanged.connect(lambda row: self.chosen.emit(row) if row >= 0 else None)
        self.itemChanged.connect(
            lambda item: self.ticked.emit(self.row(item), item.checkState() == Qt.CheckState.Checked)
        )

    def show_state(self, state: CaseState, afresh: bool = False) -> None:
        if not afresh and self._shown == (state.pool, state.reasons):
            return
        self._shown = state.pool, state.reasons
        with QSignalBlocker(self):
            while self.count() != len(
                state.pool.fields
            ):  # items are kept, since one may be in the middle of its signal
                self.addItem(QListWidgetItem()) if self.count() < len(state.pool.fields) else self.takeItem(0)
            for number, (field, reason) in enumerate(zip(state.pool.fields, state.reasons, strict=True)):
                remarks = [
                    reason or f"{len(field.table):,} cells.",
                    *(n for n in field.findings.notes if n.level == "warning"),
                ]
                remarks += [] if field.source.image.exists() else ["Its image is missing."]
                if item := self.item(number):
                    item.setText(f"{field.file.rpartition('/')[2]}: {' '.join(remarks)}")
                    item.setCheckState(Qt.CheckState.Unchecked if reason else Qt.CheckState.Checked)

    def show_position(self, number: int) -> None:
        with QSignalBlocker(self):
            self.setCurrentRow(number)
