"""The gallery of a whole case, a page at a time, and the keys that give verdicts."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QComboBox, QGridLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from ...core.arrays import Indices
from ...smears.presentation import REJECTED_COLOR
from ...smears.verdicts import REJECT, REJECTED, Annotations, verdict_names
from ...workspace.case.case import Case
from ...workspace.case.priority import look_alikes, most_useful, positives
from ...workspace.case.state import LEARNT, CaseState
from ..controls.crop_grid import CropGrid, add_key, key_button
from ..controls.latest import Latest
from .pictures import CellPictures

Cell = tuple[str, int]  # its file and its label, which outlast its row when fields are added or painted on

USEFUL, KINDS, LOOK_ALIKES = "Most useful first", "One of each unusual kind", "Look-alikes, a kind to a page"
THIS_FIELD, REVIEWED = "This field", "Reviewed"
_SIDE = 120
_MAX_LISTED = 3000
_BUTTONS_IN_A_ROW = 4


class CaseGallery(QWidget):
    """A page that is being decided holds still. Only the cells that follow it are reordered.

    Attributes
    ----------
    chosen
        Gives the row of the cell that becomes the current one.
    decided
        Gives a list of verdicts for `Case.set_many`.
    """

    chosen, decided = Signal(int), Signal(object)

    def __init__(self, case: Case, say: Callable[[str], None]) -> None:
        super().__init__()
        self._case, self._kinds = case, list[list[Cell]]([[]])
        self._kind = self._start = 0
        self._cells, self._is_deciding = pd.DataFrame(), False
        self._has_started = case.position == 0  # a case that is opened again stays at its field
        self.crops, self.view, self.counter = CropGrid(_SIDE, self._picture), QComboBox(), QLabel()
        self.crops.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.pictures = CellPictures(self, _SIDE, self.crops.redraw)
        self.listing = Latest(
            lambda: partial(self._list, self.view.currentText(), case.state, case.position), self._start_view, say, self
        )
        self._views: dict[str, Callable[[CaseState, int], Iterable[Indices]]] = {
            USEFUL: lambda state, _: [most_useful(state)]
        }
        if triage := case.analysis.triage:
            self._views[triage.title] = lambda state, _: [positives(state)]
            self._views[KINDS] = lambda state, _: [np.array([rows[0] for rows in look_alikes(state)], int)]
            self._views[LOOK_ALIKES] = lambda state, _: look_alikes(state)
        self._views |= {THIS_FIELD: _of_field, REVIEWED: lambda state, _: [np.flatnonzero(state.decided)]}
        self.view.addItems(self._views)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons = dict[str, QPushButton]()
        self._lay_out()
        self._fitting = QTimer(self)
        self._fitting.setSingleShot(True)
        self._fitting.timeout.connect(self.redraw)
        self.view.currentIndexChanged.connect(self.listing.request)
        self.crops.on_current(lambda cell: self.chosen.emit(cell["row"]))
        self.listing.request()

    @property
    def page(self) -> list[Cell]:
        return self._kinds[self._kind][self._start : self._start + self.crops.capacity()]

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fitting.start(0)

    def redraw(self, afresh: bool = False) -> None:
        """Show the page with the case's present calls."""
        state, analysis, listed = self._case.state, self._case.analysis, self._kinds[self._kind]
        rows, ahead = self._rows(self.page), self._rows(listed[self._start + len(self.page) :][: self.crops.capacity()])
        cells = state.table.iloc[rows]
        if self._is_deciding and not afresh and cells.index.equals(self._cells.index):
            # What was learnt shows from the next page on, so that a key never confirms a call that was not seen.
            cells = pd.concat([cells[cells["reviewed"]], self._cells[~cells["reviewed"]]]).loc[cells.index]
        self._cells = cells
        marks = np.select(
            [cells["corrected"], cells["reviewed"], cells["decided_by"] == LEARNT], ["✎ ", "✓ ", "≈ "], ""
        )
        colors = analysis.presentation.outlines[analysis.objects[0].name].colors(cells, False)
        shown = cells[[]].assign(
            row=rows,
            key=pd.Series(list(zip(cells["file"], cells["label"], strict=True)), cells.index, object),
            caption=marks + verdict_names(cells, [REJECT, *reversed(analysis.verdicts)]),
            tip=[f"{file}, cell {label}" for file, label in zip(cells["file"], cells["label"], strict=True)],
            color=np.where(cells[REJECTED], REJECTED_COLOR, colors),
        )
        self._pool = state.pool
        with self.chosen.blocked():
            self.crops.show_cells(shown, afresh)
        self.pictures.want(state.pool, rows, ahead)
        kind = f"Kind {self._kind + 1} of {len(self._kinds)}: " if len(self._kinds) > 1 else ""
        total = f"{len(listed):,}{'+' * (len(listed) >= _MAX_LISTED)}"
        self.counter.setText(f"{kind}{self._start + 1}–{self._start + len(rows)} of {total}" if rows else "No cells")

    def reorder(self, has_new_fields: bool) -> None:
        """Put the cells that are now the most useful after the page.

        A page that has no verdict yet takes in the cells of new fields, after its selected one.
        """
        if self.view.currentText() == USEFUL:
            state, listed = self._case.state, self._kinds[0]
            refills = has_new_fields and not state.decided[self._rows(self.page)].any()
            passed = listed[: self._start + (self.crops.row_after_selection() if refills else len(self.page))]
            self._kinds = [list(dict.fromkeys([*passed, *self._list(USEFUL, state, 0)[0]]))]
        self.redraw()
        if not self.crops.selected():
            self.crops.select_row(0)

    def take_in(self, cell: Cell) -> None:
        """Select a cell without moving the camera. One that is not on the page is put in at the current place."""
        if cell not in self.page:
            place = self._start + max(self.crops.row_after_selection() - 1, 0)
            self._kinds[self._kind].insert(place, cell)
            self.redraw()
        with self.chosen.blocked():
            self.crops.select(cell)

    def turn_page(self, step: int) -> None:
        start = self._start + step * self.crops.capacity()
        if start >= len(self._kinds[self._kind]) or (step < 0 and not self._start):
            if not 0 <= self._kind + step < len(self._kinds):
                return
            self._kind, start = self._kind + step, 0
        self._start = max(start, 0)
        self.redraw(afresh=True)
        self.crops.select_row(0)

    def _lay_out(self) -> None:
        grid, offered = QGridLayout(), {verdict.name: verdict for verdict in (*self._case.analysis.verdicts, REJECT)}
        keys = {"confirm": "Return"} | {name: verdict.key for name, verdict in offered.items()}
        for number, (name, key) in enumerate(keys.items()):
            annotations = offered[name].annotations if name in offered else None
            text = f"{'Reject' if name == REJECTED else name.capitalize()} ({key.replace('Return', '↵')})"
            tip = "For the selected cells, and with Shift for all of the page that have no verdict."
            self.buttons[name] = key_button(self, text, tip, key, partial(self._decide, annotations, False))
            add_key(self, f"Shift+{key}", partial(self._decide, annotations, True))
            grid.addWidget(self.buttons[name], *divmod(number, _BUTTONS_IN_A_ROW))
        self.buttons["back"] = key_button(self, "Back", "The page before.", "Backspace", partial(self.turn_page, -1))
        self.buttons["more"] = key_button(self, "More", "The next page.", "Space", partial(self.turn_page, 1))
        top, column = QHBoxLayout(), QVBoxLayout(self)
        for part, stretch in ((self.view, 1), (self.counter, 0), (self.buttons["back"], 0), (self.buttons["more"], 0)):
            top.addWidget(part, stretch)
        grid.setSpacing(3)
        column.setContentsMargins(0, 2, 0, 0)
        column.setSpacing(3)
        column.addLayout(top)
        column.addWidget(self.crops, 1)
        column.addLayout(grid)

    def _list(self, view: str, state: CaseState, field: int) -> list[list[Cell]]:
        tables = (state.table[["file", "label"]].iloc[rows[:_MAX_LISTED]] for rows in self._views[view](state, field))
        return [list(zip(table["file"].tolist(), table["label"].tolist(), strict=True)) for table in tables] or [[]]

    def _start_view(self, kinds: list[list[Cell]]) -> None:
        self._kinds, self._kind, self._start = kinds, 0, 0
        self.redraw(afresh=True)
        with self.chosen.blocked():
            self.crops.select_row(0)
        if self._has_started and self.view.currentText() != THIS_FIELD and len(self.crops.cells):
            self.chosen.emit(int(self.crops.cells["row"].iat[0]))
        self._has_started = True

    def _rows(self, cells: Iterable[Cell]) -> list[int]:
        rows = (self._case.state.pool.row_of(*cell) for cell in cells)
        return [row for row in rows if row is not None]

    def _picture(self, cell: Any) -> Any:
        return self.pictures.of(self._pool, cell["row"])

    def _decide(self, annotations: Annotations | None, whole_page: bool) -> None:
        """Give a verdict, or with None confirm the calls that are shown, and go on to the next cell that has none."""
        state = self._case.state
        if whole_page:
            rows = [row for row in self._cells.index if not state.decided[row] and self.pictures.has(state.pool, row)]
        else:
            rows = self._rows(self.crops.selected())
        cells = self._cells.loc[rows].to_dict("records")
        after, self._is_deciding = len(self.page) if whole_page else self.crops.row_after_selection(), True
        try:
            self.decided.emit(
                [(cell["file"], cell["label"], annotations or _as_shown(cell, self._case)) for cell in cells]
            )
        finally:
            self._is_deciding = False
        if rows and self._case.state is not state:
            if after < len(self.crops.cells):
                self.crops.select_row(after)
            else:
                self.turn_page(1)


def _as_shown(cell: Any, case: Case) -> Annotations:
    """Give the annotations of the verdict that a cell's caption names."""
    shown = (each for each in (REJECT, *reversed(case.analysis.verdicts)) if each.annotations.items() <= cell.items())
    return next(shown).annotations


def _of_field(state: CaseState, number: int) -> list[Indices]:
    rows = state.pool.rows_of(number)
    return [rows.start + np.argsort(state.table["confidence"].to_numpy()[rows], kind="stable")]
