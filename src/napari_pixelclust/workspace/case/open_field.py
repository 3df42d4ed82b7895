"""One field of a case, opened to be looked at and painted on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError
from ...smears.history import State
from ...smears.imaging.crops import square_around
from ...smears.imaging.outlines import changed_outlines
from ...smears.result import TABLE, AnalysisResult
from ...smears.verdicts import REJECTED, Annotations
from .case import Case
from .fields import PAINTED
from .pictures import image_of
from .state import CaseState

SLIDE_WINDOW = 1536  # pixels: the side of the part of a whole slide that is shown at once


class OpenField:
    """A field's image, and a review of its label images whose changes `save` writes into the case.

    Making one reads files and changes nothing, so it can be done on any thread. Of a whole slide it holds the square
    around `centre`, whose cells are numbered from 1 and cannot be painted on.

    Attributes
    ----------
    corner
        The row and column, in the field, of the first pixel of `image`.
    problem
        Why the image is blank, or an empty string.
    """

    def __init__(self, case: Case, state: CaseState, number: int, centre: tuple[float, float] | None = None) -> None:
        self.case, self.field, analysis = case, state.pool.fields[number], case.analysis
        result, self.corner, self.problem = self.field.result(analysis), np.zeros(2), ""
        try:
            file = image_of(self.field)
            image, pixel_size = file.data, file.pixel_size
        except InputError as error:
            image, pixel_size, self.problem = np.broadcast_to(np.uint8(0), result.cells.shape), None, str(error)
        self._labels: Array | None = None
        if self.field.source.is_slide:
            places = result.table[["y", "x"]].to_numpy()
            image, result = self._window(image, result, centre or (places[0] if len(places) else (0, 0)))
        pixel_size = self.field.recipe["options"].get("pixel_size") or pixel_size
        self.image = np.asarray(image)
        self.review = analysis.review(analysis, result, self.image, pixel_size)
        self._saved = self.review.state()
        self._given: dict[int, Annotations] = {}

    @property
    def is_editable(self) -> bool:
        return self._labels is None and not self.problem

    @property
    def number(self) -> int:
        return self.case.number_of(self.field.file)

    @property
    def is_current(self) -> bool:
        """Whether the case still has these pixels, which undoing or another window can change."""
        present = self.case.state.pool.fields[self.number]
        return (present.archive, present.source.checksums) == (self.field.archive, self.field.source.checksums)

    def holds(self, y: float, x: float) -> bool:
        """Tell whether a place in the field is within the image."""
        return bool((((place := np.subtract((y, x), self.corner)) >= 0) & (place < self.image.shape[:2])).all())

    def label_in_field(self, label: int) -> int:
        """Convert a label of the review's images to the field's own."""
        return label if self._labels is None else int(self._labels[label])

    def result(self) -> AnalysisResult:
        """Give the review's images with the calls and verdicts that the case has now."""
        state, stored = self.case.state, self.review.automatic
        table = state.table.iloc[state.pool.rows_of(self.number)].drop(columns="file").reset_index(drop=True)
        self._given = state.verdicts_on(self.number) if self._labels is None else {}
        self.review.verdicts.clear()
        self.review.verdicts.update(self._given)
        tables = {**stored.tables, TABLE: self._in_window(table)}
        result = self.case.analysis.conclude(self._saved.labels, tables, stored.findings, None, self._saved.outlines)
        return replace(result, summary=result.summary | {"corrected_cells": int(table["corrected"].sum())})

    def has_changes(self) -> bool:
        """Tell whether anything has been done in the review that the case does not have yet."""
        review, saved = self.review, self._saved
        review.notice()
        same_pixels = all(np.array_equal(own, saved.labels[name]) for name, own in review.labels.items())
        return (
            not same_pixels or review.verdicts != self._given or bool(changed_outlines(review.outlines, saved.outlines))
        )

    def save(self) -> None:
        """Write into the case whatever was painted, added, merged, split or marked in the review since `result`."""
        review, case = self.review, self.case
        review.notice()
        state = review.state()._replace(verdicts=dict(review.verdicts))
        changes = {label: state.verdicts.get(label) for label in {*state.verdicts, *self._given}}
        changes = {label: said for label, said in changes.items() if said != self._given.get(label)}
        measured, touched = review.measured(state)
        if measured is not review.automatic:
            measured = replace(
                measured, tables={**measured.tables, TABLE: self._with_history(measured.table, state, touched)}
            )
            case.save_painting(self.field, measured, changes)
            review.automatic, self.field, self._saved = measured, case.state.pool.fields[self.number], state
        elif said := [(self.field.file, self.label_in_field(label), own) for label, own in changes.items() if own]:
            case.set_many(said)
        self._given = state.verdicts

    def _with_history(self, table: pd.DataFrame, state: State, touched: Array) -> pd.DataFrame:
        """Carry over each cell's automatic calls, and whether it has ever been painted. Stray dabs are rejected."""
        analysis = self.case.analysis
        before = analysis.with_automatic_calls(self.review.automatic.table).set_index("label")
        was_painted: Any = before.index[before[PAINTED]] if PAINTED in before else []
        columns: dict[str, Any] = {PAINTED: table["label"].isin([*touched, *was_painted])}
        columns[REJECTED] = table["label"].isin(self.review.dabs(state, table["label"][columns[PAINTED]].to_numpy()))
        for name in analysis.annotation_columns:
            automatic = before[f"{name}_automatic"].reindex(table["label"], fill_value=analysis.default_calls[name])
            columns[f"{name}_automatic"] = automatic.to_numpy()
        return table.assign(**columns)

    def _window(self, image: Any, result: AnalysisResult, centre: Any) -> tuple[Array, AnalysisResult]:
        self.corner = np.clip(
            np.round(centre) - SLIDE_WINDOW // 2, 0, np.subtract(image.shape[:2], SLIDE_WINDOW).clip(0)
        )
        where = *(self.corner + (SLIDE_WINDOW - 1) / 2), SLIDE_WINDOW
        labels = {name: square_around(own, *where) for name, own in result.labels.items()}
        shared = [objects.name for objects in self.case.analysis.objects if objects.table == TABLE]
        self._labels = np.unique([0, *(label for name in shared for label in np.unique(labels[name]))])
        labels |= {name: np.searchsorted(self._labels, labels[name]) for name in shared}
        numbered = enumerate(self._labels.tolist())
        outlines = {new: result.outlines[old] - self.corner for new, old in numbered if old in result.outlines}
        tables = {**result.tables, TABLE: self._in_window(result.table)}
        return square_around(image, *where), replace(
            result, labels=labels, tables=tables, features=None, outlines=outlines
        )

    def _in_window(self, table: pd.DataFrame) -> pd.DataFrame:
        if self._labels is None:
            return table
        table = table[table["label"].isin(self._labels)].reset_index(drop=True)
        y, x = (table[["y", "x"]].to_numpy() - self.corner).T
        return table.assign(label=np.searchsorted(self._labels, table["label"]), y=y, x=x)
