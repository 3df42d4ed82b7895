"""What a reader enters for a case's report, and the verdicts that no longer match a cell."""

from functools import partial

from psygnal import Signal
from qtpy.QtWidgets import QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from ...workspace.case.case import Case
from ..dock.export import Notes
from ..dock.frame_table import FrameTable


class CaseDetails(QWidget):
    """`entered` gives the name and the value of a detail when its box is left."""

    entered = Signal(str, object)

    def __init__(self, case: Case) -> None:
        super().__init__()
        self._case, self.boxes = case, dict[str, QLineEdit | QDoubleSpinBox]()
        self.unmatched, self._caption = FrameTable(case.analysis.presentation.heading), Notes()
        form = QFormLayout(self)
        for name, option in case.analysis.case_details.items():
            box = self.boxes[name] = QLineEdit() if option.kind is str else QDoubleSpinBox()
            if isinstance(box, QDoubleSpinBox):
                box.setDecimals(0)
                box.setGroupSeparatorShown(True)
                box.setRange(option.bound("ge") or 0, option.bound("le") or 0)
            box.editingFinished.connect(partial(self.enter, name))
            form.addRow(option.help.rstrip("."), box)
        form.addRow(self._caption)
        form.addRow(self.unmatched)

    def enter(self, name: str) -> None:
        box = self.boxes[name]
        self.entered.emit(name, box.text() if isinstance(box, QLineEdit) else box.value())

    def follow_case(self) -> None:
        details, unmatched = self._case.state.details, self._case.unmatched
        for name, box in self.boxes.items():
            if not box.hasFocus():
                box.setText(details[name]) if isinstance(box, QLineEdit) else box.setValue(details[name])
        self._caption.say("These verdicts match no cell, and are not in the figures:" if len(unmatched) else "")
        self.unmatched.setVisible(bool(len(unmatched)))
        self.unmatched.show_frame(unmatched)
