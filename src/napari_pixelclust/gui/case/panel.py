"""The review of one case: its headline, its gallery and fields, and the field that is on the canvas."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Qt, QTimer, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from ...core.errors import InputError
from ...smears.result import CELLS
from ...workspace.case.case import Case
from ...workspace.case.open_field import SLIDE_WINDOW, OpenField
from ...workspace.case.report import headline_of, review_in_words
from ..controls.clicks import on_click
from ..controls.crop_grid import key_button
from ..controls.file_dialogs import ask_where_to_save
from ..controls.latest import Latest
from ..controls.options import tooltip
from ..dock.export import Notes
from ..dock.scatter_plot import ScatterPlot
from .canvas import CaseCanvas
from .details import CaseDetails
from .field_list import FieldList
from .gallery import THIS_FIELD, CaseGallery

VERDICTS_A_LESSON = 5
_WATCH_MS = 1000  # between looks at what other windows have written

Place = tuple[float, float]


class CasePanel(QWidget):
    """Every action goes to the case, and all parts then follow the case.

    `canvas` is handed from one panel to the next, so that all cases share its layers.
    """

    def __init__(self, viewer: napari.Viewer, case: Case, canvas: CaseCanvas) -> None:
        super().__init__()
        self.case, self.canvas, self._viewer = case, canvas, viewer
        self._state: Any = None
        self._unlearnt = 0
        self._wanted: tuple[str, Place | None, bool] = case.state.pool.fields[case.position].file, None, False
        self.headline, self.progress, self.notes, self.field_name = Notes(), Notes(), Notes(), QLabel()
        self.gallery, self.fields, self.details = CaseGallery(case, self.notes.say), FieldList(), CaseDetails(case)
        scatter = case.analysis.presentation.scatter
        self.plot, self.tabs = scatter and ScatterPlot(case.analysis.presentation), QTabWidget()
        self.loading = Latest(self._load, self._show_field, self.notes.say, self)
        self.buttons = dict[str, QPushButton]()
        self._lay_out()

        self.gallery.chosen.connect(self.go_to_cell)
        self.gallery.decided.connect(self._decide)
        self.fields.chosen.connect(self.go_to_field)
        self.fields.ticked.connect(self._include)
        self.details.entered.connect(lambda name, value: self.act(partial(case.describe, **{name: value})))
        self.tabs.currentChanged.connect(self._show_plot)
        if self.plot:
            self.plot.chosen.connect(lambda cell: self._pick((cell["file"], cell["label"]), go_there=True))
        on_click(viewer, self, self.click_at)
        watch = QTimer(self)
        watch.timeout.connect(lambda: self.act(None, quietly=True))
        watch.start(_WATCH_MS)
        self.follow_case()
        self.loading.request()

    @property
    def busy(self) -> bool:
        """Whether the canvas or the gallery has yet to catch up."""
        return self.loading.busy or self.gallery.listing.busy or self.gallery.pictures.reading.busy

    def act(self, action: Callable[[], Any] | None, quietly: bool = False) -> None:
        """Do something to the case, and show what came of it."""
        try:
            if action:
                self.canvas.save()
                action()
            if not quietly:
                self.notes.say("")
            self.follow_case()
        except InputError as error:
            self.notes.say(str(error))
        except OSError as error:
            self.notes.say(f"Cannot write the file: {error.strerror}.")

    def follow_case(self) -> None:
        if (state := self.case.state) is self._state:
            return
        before, self._state = self._state, state
        self.headline.say(headline_of(state))
        unmatched = f" {len(state.unmatched):,} verdict(s) match no cell: see Details." if state.unmatched else ""
        self.progress.say(review_in_words(state) + unmatched)
        self.buttons["forget"].setEnabled(bool(state.lesson))
        self.fields.show_state(state)
        self.details.follow_case()
        self._show_plot()
        if before and (state.pool, state.reasons, state.lesson) != (before.pool, before.reasons, before.lesson):
            self.gallery.reorder(len(state.pool.fields) > len(before.pool.fields))
        else:
            self.gallery.redraw()
        self.loading.request()

    def go_to_cell(self, row: int) -> None:
        pool = self.case.state.pool
        self._wanted = pool.fields[pool.field_numbers[row]].file, tuple(pool.centres[row]), True
        self.loading.request()

    def go_to_field(self, number: int) -> None:
        self._wanted = self.case.state.pool.fields[number].file, None, False
        self.loading.request()

    def step(self, direction: int) -> None:
        """Go to the next or the previous field, or in a whole slide to the next part that has cells."""
        pool, (file, place, _) = self.case.state.pool, self._wanted
        if not pool.fields[number := pool.numbers.get(file, 0)].source.is_slide or not len(pool.centres):
            self.go_to_field((number + direction) % len(pool.fields))
            return
        parts = np.unique(pool.centres // SLIDE_WINDOW, axis=0).tolist()
        here = (np.array(place or pool.centres[0]) // SLIDE_WINDOW).tolist()
        part = parts[((parts.index(here) if here in parts else 0) + direction) % len(parts)]
        self._wanted = file, tuple((np.array(part) + 0.5) * SLIDE_WINDOW), False
        self.canvas.field = None
        self.loading.request()

    def click_at(self, position: Any) -> None:
        if not (self.isVisible() and (field := self.canvas.field) and self.canvas.is_whole):
            return
        if self.buttons["add"].isChecked():
            self.buttons["add"].setChecked(False)
            self._correct(lambda review: review.add(*self.canvas.place_at(position)))
        if label := self.canvas.label_at(position):
            self._pick((field.field.file, label), go_there=False)

    def _lay_out(self) -> None:
        def button(name: str, text: str, tip: str, key: str, action: Callable[[], Any]) -> QPushButton:
            anywhere = key.startswith("Pg")  # also while the canvas has the focus
            self.buttons[name] = key_button(self, text, tip, key, action, anywhere)
            return self.buttons[name]

        case = self.case
        for title, page in {
            "Cells": self.gallery,
            "Fields": self.fields,
            "Plot": self.plot,
            "Details": self.details,
        }.items():
            if page is not None:
                self.tabs.addTab(page, title)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.headline.setStyleSheet("font-weight: bold")
        self.notes.hide()
        self.field_name.setTextFormat(Qt.TextFormat.PlainText)
        self.field_name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        field_line, last_line, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        field_line.addWidget(button("previous", "◀", "The previous field.", "PgUp", partial(self.step, -1)))
        field_line.addWidget(button("next", "▶", "The next field.", "PgDown", partial(self.step, 1)))
        field_line.addWidget(self.field_name, 1)
        field_line.addWidget(button("add", "Add cell", "Then click on a missed cell in the image.", "A", lambda: None))
        field_line.addWidget(button("split", "Split", "Cut the selected cell in two.", "S", self._split))
        self.buttons["add"].setCheckable(True)
        last_line.addWidget(button("undo", "Undo", "Take back the last step.", "Ctrl+Z", partial(self.act, case.undo)))
        last_line.addWidget(button("redo", "Redo", "Make it again.", "Ctrl+Shift+Z", partial(self.act, case.redo)))
        forgetting = "Give the unreviewed cells their automatic calls again."
        last_line.addWidget(button("forget", "Forget lesson", forgetting, "", partial(self.act, case.forget)))
        last_line.addWidget(button("recipe", "Recipe…", "Keep the lesson for the next slide.", "", self._save_recipe))
        last_line.addWidget(button("report", "Report…", "Write up the case as one page.", "", self._write_report))
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        for part in (self.headline, self.progress):
            column.addWidget(part)
        column.addLayout(field_line)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.notes)
        column.addLayout(last_line)

    def _decide(self, verdicts: list[Any]) -> None:
        def decide() -> None:
            self.case.set_many(verdicts)
            self._unlearnt += len(verdicts)
            if self._unlearnt >= VERDICTS_A_LESSON:
                self.case.learn(with_last_step=True)
                self._unlearnt = 0

        self.act(decide) if verdicts else self.notes.say("Select a cell first.")

    def _include(self, number: int, included: bool) -> None:
        self.act(partial(self.case.include, self.case.state.pool.fields[number].file, included))
        self.fields.show_state(self.case.state, afresh=True)

    def _pick(self, cell: tuple[str, int], go_there: bool) -> None:
        pool = self.case.state.pool
        if (row := pool.row_of(*cell)) is not None:
            self.gallery.take_in(cell)
            if go_there:
                self.go_to_cell(row)
            else:
                self._wanted = cell[0], tuple(pool.centres[row]), False
                self.canvas.mark(self._wanted[1], go_there=False)
                self.tabs.setCurrentWidget(self.gallery)
                self.gallery.crops.setFocus()

    def _split(self) -> None:
        field = self.canvas.field
        self._correct(
            lambda review: review.split(
                [n for file, n in self.gallery.crops.selected() if field and file == field.field.file]
            )
        )

    def _correct(self, correction: Callable[[Any], Any]) -> None:
        def correct() -> None:
            if not ((field := self.canvas.field) and field.is_editable):
                raise InputError(
                    "Cells can be added and split only in a field whose image is at hand, not in a whole slide."
                )
            correction(field.review)
            field.save()

        self.act(correct)

    def _load(self) -> Callable[[], OpenField] | None:
        """Bring the canvas up to date, or return the work that reads the field for it."""
        state, (file, place, _), field = self.case.state, self._wanted, self.canvas.field
        number = state.pool.numbers.get(file, 0)
        file = state.pool.fields[number].file
        self.case.position = number
        self.fields.show_position(number)
        reason = state.reasons[number]
        self.field_name.setText(
            f"{number + 1} of {len(state.pool.fields)}: {file.rpartition('/')[2]}{' (left out)' * bool(reason)}"
        )
        self.field_name.setToolTip(tooltip(f"{file}. {reason}"))
        is_shown = field and field.case is self.case and field.field.file == file and field.is_current
        if not (field and is_shown and self.canvas.is_whole and (place is None or field.holds(*place))):
            return partial(OpenField, self.case, state, number, place) if self.isVisible() or not field else None
        self.canvas.follow_case()
        self._mark()
        return None

    def _show_field(self, field: OpenField) -> None:
        previous = self.canvas.field
        self.canvas.show(field)
        if field.problem:
            self.notes.say(field.problem)
        is_another = not previous or previous.field.file != field.field.file
        if is_another and not self._wanted[2]:
            self.canvas.show_all()
        self._mark()
        if is_another and self.gallery.view.currentText() == THIS_FIELD:
            self.gallery.listing.request()

    def _mark(self) -> None:
        """Frame the selected cell if it is in the field. The camera goes there once, and is then the reader's."""
        (file, place, go_there), pool = self._wanted, self.case.state.pool
        rows = [pool.row_of(*cell) for cell in self.gallery.crops.selected() if cell[0] == file]
        selected = next((tuple(pool.centres[row]) for row in rows if row is not None), None)
        self.canvas.mark(place if go_there else selected, go_there)
        self._wanted = file, place, False

    def _show_plot(self) -> None:
        if self.plot and self.plot.isVisibleTo(self):
            cells = self.case.state.table[self.case.state.counted]
            colors = self.case.analysis.presentation.outlines[CELLS].colors(cells, False)
            self.plot.show_cells(cells, colors, self._viewer.theme)

    def _save_recipe(self) -> None:
        if path := self._ask_where("recipe", ".json"):
            self.act(lambda: self.case.recipe().save(path))
            self.notes.say(self.notes.text() or f"Saved {path}. Choose it under More options for the next slide.")

    def _write_report(self) -> None:
        def write(path: str) -> None:
            for name in self.details.boxes:  # what is being typed counts too
                self.details.enter(name)
            self.case.write_report(path)
            QDesktopServices.openUrl(QUrl.fromLocalFile(path))

        if path := self._ask_where("report", ".html"):
            self.act(partial(write, path))
            self.notes.say(self.notes.text() or f"Saved {path}, and beside it the table of cells.")

    def _ask_where(self, what: str, suffix: str) -> str:
        stem = f"{Path(self.case.name).name} {what}"
        return ask_where_to_save(self, str(self.case.folder.parent / stem), suffix)
