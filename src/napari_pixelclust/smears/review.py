"""An analysed smear as a person corrects it: label images that stay consistent, and verdicts on cells."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import Array, Floats, Indices
from ..core.errors import InputError, require_known
from .history import History, State
from .imaging.objects import sizes_and_centres
from .imaging.outlines import changed_outlines
from .imaging.units import PixelSize, area_unit
from .result import CELLS, CLASSES, TABLE, AnalysisResult, Detections
from .verdicts import REJECT, REJECTED, Annotations, annotated, checked_annotations

if TYPE_CHECKING:
    from .analysis import Analysis

Window = tuple[slice, slice]

_SPARE_LABELS = 9999  # for cells that a person adds
_SAME_CELL = 0.2  # diameters from the middle of a cell, within which a click cannot mean another
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


class CellReview:
    """The corrections to one result. `labels` may be painted by anyone, and `notice` then makes the others agree.

    `automatic` never changes. An analysis with more label images than "classes" and "cells" subclasses this, to say
    how they depend on each other.
    """

    MIN_AREA: ClassVar[float] = 0.0  # in diameters squared; a painted cell below it is a stray dab, and is rejected
    DEFAULT_DIAMETER: ClassVar[float] = 50.0  # pixels, where no cell was found

    def __init__(
        self,
        analysis: "Analysis",
        automatic: AnalysisResult,
        image: Any,
        pixel_size: PixelSize = None,
        state: State | None = None,
    ) -> None:
        self.analysis, self.automatic, self.image = analysis, automatic, image
        self.unit, self.core = area_unit(image, pixel_size), analysis.objects[0].name
        labels, verdicts, outlines = state or State(automatic.labels, {}, dict(automatic.outlines))
        self.labels = {
            name: labels[name].astype(
                np.min_scalar_type(0 if name == CLASSES else int(labels[name].max()) + _SPARE_LABELS)
            )
            for name in analysis.label_images
        }
        self.verdicts, self.outlines = dict(verdicts), dict(outlines)
        self._history = History(State(self.labels, self.verdicts, self.outlines))

    @property
    def diameter(self) -> float:
        """That of a typical object in `core`, in pixels."""
        return float(np.nan_to_num(self.automatic.summary[self.analysis.diameter], nan=self.DEFAULT_DIAMETER))

    def state(self) -> State:
        """Copy the state as of the last step, so that it can be measured on another thread."""
        return self._history.known.copy()

    def result(self, state: State | None = None) -> AnalysisResult:
        """Make the result with the corrections, and with the automatic values beside the corrected ones."""
        state, automatic, analysis = state or self.state(), self.automatic, self.analysis
        measured, touched = self.measured(state)
        verdicts = dict.fromkeys(self.dabs(state, touched), REJECT.annotations) | state.verdicts
        table = annotated(measured.table, verdicts, measured.table["label"])
        table.loc[table["label"].isin(state.verdicts), "confidence"] = 1.0
        result = analysis.conclude(
            state.labels, {**measured.tables, TABLE: table}, measured.findings, measured.features, measured.outlines
        )

        table, before = result.table, automatic.table.set_index("label")
        first_calls = before.filter(like="_automatic")  # a recipe's lesson leaves them
        before = before.assign(**{str(name).removesuffix("_automatic"): calls for name, calls in first_calls.items()})
        table, before = (
            table.drop(columns=first_calls.columns, errors="ignore"),
            before.drop(columns=first_calls.columns),
        )
        overruled = (
            label for label, said in state.verdicts.items() if not said.items() <= self._calls_on(label).items()
        )
        corrected = {*touched.tolist(), *overruled}
        table["reviewed"], table["corrected"] = table["label"].isin(state.verdicts), table["label"].isin(corrected)
        for column, values in before.filter(regex=analysis.side_by_side).items():
            beside = values.reindex(table["label"]).to_numpy()
            table.insert(list(table).index(column) + 1, f"{column}_automatic", beside)
        kept = {
            f"{name}_automatic": value
            for name, value in automatic.summary.items()
            if re.search(analysis.side_by_side, name)
        }
        tables = {**result.tables, TABLE: table}
        return replace(result, tables=tables, summary=result.summary | kept | {"corrected_cells": len(corrected)})

    def measured(self, state: State) -> tuple[AnalysisResult, Indices]:
        """Measure the label images of a state, without its verdicts. Also returns the cells whose pixels changed."""
        automatic = self.automatic
        changed = np.logical_or.reduce([labels != automatic.labels[name] for name, labels in state.labels.items()])
        touched = np.setdiff1d(np.union1d(state.labels[CELLS][changed], automatic.cells[changed]), [0])
        touched = np.union1d(touched, np.array(changed_outlines(state.outlines, automatic.outlines), int))
        if not changed.any() and not len(touched):
            return automatic, touched
        return self._measure(state, touched), touched

    def dabs(self, state: State, touched: Indices) -> list[int]:
        """List the cells among those touched that are too small to be cells."""
        if not len(touched):
            return []
        sizes = np.bincount(state.labels[self.core].reshape(-1), minlength=touched.max() + 1)[touched]
        return list(touched[(sizes > 0) & (sizes < self.MIN_AREA * self.diameter**2)].tolist())

    def set_pixel_size(self, pixel_size: PixelSize) -> None:
        """Change the unit of areas, also in the automatic result."""
        self.unit = area_unit(self.image, pixel_size)
        state = State(self.automatic.labels, {}, dict(self.automatic.outlines))
        self.automatic = self._measure(state, np.empty(0, int))

    def notice(self) -> bool:
        """Take in what was painted since the last call, as one step, and tell whether there was any."""
        classes, known = self.labels[CLASSES], self._history.known.labels
        if classes.max() > (count := len(self.analysis.presentation.classes)):  # such a class does not exist
            np.copyto(classes, known[CLASSES], where=classes > count)
        edits = {name: np.flatnonzero(labels != known[name]) for name, labels in self.labels.items()}
        for name, places in edits.items():
            if len(places):
                y, x = np.divmod(places, self.labels[name].shape[1])
                window = np.s_[max(y.min() - 1, 0) : y.max() + 2, max(x.min() - 1, 0) : x.max() + 2]
                painted = np.zeros(self.labels[name][window].shape, bool)
                painted[y - window[0].start, x - window[1].start] = True
                if name == self.core:
                    self._number_strays(window, painted)
                self._follow(name, window, painted)
        return any(map(len, edits.values())) and self._history.record()

    def mark(self, labels: Sequence[int], verdict: str) -> None:
        """Give these cells one of the analysis's verdicts, or reject them."""
        offered = {each.name: each for each in (*self.analysis.verdicts, REJECT)}
        require_known(verdict, offered, "verdict")
        self.annotate(labels, **offered[verdict].annotations)

    def annotate(self, labels: Sequence[int], **annotations: Any) -> None:
        """Add annotations to those that these cells have."""
        checked = checked_annotations(annotations, self.analysis.verdicts)
        _require_some(labels)
        with self._step():
            for label in map(int, labels):
                self._annotate(label, checked)

    def add(self, y: float, x: float) -> int:
        """Add a missed cell at this row and column, and return its label."""
        if not all(0 <= round(place) < side for place, side in zip((y, x), self.labels[CELLS].shape, strict=True)):
            raise InputError("Click inside the image.")
        with self._step():
            label = self._new_label()
            self._add(round(y), round(x), label)
        return label

    def merge(self, labels: Sequence[int]) -> None:
        """Merge cells into the first. It gets the earliest verdict that any matches, and is rejected if all were."""
        if len(labels) < 2:
            raise InputError("Select two or more cells to merge, with Ctrl or Shift.")

        def precedence(annotations: Annotations) -> list[Any]:
            unmatched = (not each.annotations.items() <= annotations.items() for each in self.analysis.verdicts)
            return [annotations[REJECTED], *unmatched]

        with self._step():
            annotations = min(map(self._annotations_of, labels), key=precedence)
            self._relabel(np.isin(self.labels[CELLS], labels[1:]), labels[0])
            self.verdicts[int(labels[0])] = annotations

    def split(self, labels: Sequence[int]) -> None:
        """Cut each cell across its long axis, through its middle."""
        _require_some(labels)
        with self._step():
            for label in labels:
                core, cell = (np.argwhere(self.labels[name] == label) for name in (self.core, CELLS))
                if len(core) > 1:
                    axis = np.linalg.eigh(np.cov(core.T))[1][:, 1]
                    half, inherited = self._new_label(), self._inherited(label)
                    self._relabel(tuple(cell[(cell - core.mean(axis=0)) @ axis > 0].T), half)
                    if inherited:
                        self.verdicts[half] = inherited

    def draw_outline(self, outline: Floats, label: int | None = None) -> int:
        """Give a cell this whole outline, (n, 2) of rows and columns, and return its label.

        Without `label`, it is the cell that the outline encloses.
        """
        raise InputError(f"The cells of {self.analysis.title!r} do not overlap. Paint them instead.")

    def undo(self) -> None:
        self.notice()
        self._history.undo()

    def redo(self) -> None:
        self.notice()
        self._history.redo()

    @contextmanager
    def _step(self) -> Iterator[None]:
        self.notice()
        yield
        self._history.record()

    def _number_strays(self, window: Window, painted: Array) -> None:
        """Make a new cell of a stroke that does not touch the cell whose label was in hand."""
        core, known = self.labels[self.core][window], self._history.known.labels[CELLS]
        for label in np.unique(core[painted & (core > 0)]):
            if (known == label).any():
                for piece, touches in pieces_of(painted & (core == label), (known[window] == label).view(np.uint8)):
                    core[piece] = label if touches else max(self._new_label(), self._new_label(self.core))

    def _relabel(self, where: Any, label: int) -> None:
        for labels in (self.labels[CELLS], self.labels[self.core]):
            labels[where] = np.where(labels[where] > 0, label, 0)

    def _new_label(self, name: str = CELLS) -> int:
        """Find a label that no automatic value or verdict belongs to."""
        return max(int(self.labels[name].max()), int(self.automatic.labels[name].max()), *self.verdicts, 0) + 1

    def _calls(self, labels: Any) -> pd.DataFrame:
        """Look up the automatic calls on these labels. A cell that a person added has the default ones."""
        table, defaults = self.automatic.table, self.analysis.default_calls
        rows = pd.Index(table["label"]).get_indexer(pd.Index(labels))  # -1, so the default, where it is missing
        calls = {name: np.append(table[name].to_numpy(), default)[rows] for name, default in defaults.items()}
        return pd.DataFrame(calls, labels)

    def _calls_on(self, label: int) -> dict[str, Any]:
        """Look up the automatic value of each annotation of one cell."""
        columns = self.analysis.annotation_columns
        calls = self._calls([label]).to_dict("list")
        return {str(name): values[0] for name, values in calls.items() if name in columns} | {REJECTED: False}

    def _annotations_of(self, label: int) -> Annotations:
        """Look up each annotation of a cell as it stands now."""
        return {**self._calls_on(label), **self.verdicts.get(label, {})}

    def _annotate(self, label: int, annotations: Annotations) -> None:
        self.verdicts[label] = {**self.verdicts.get(label, {}), **annotations}

    def _inherited(self, label: int) -> Annotations:
        """Choose the annotations for the half that is split off this cell."""
        return self._annotations_of(label)

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        """Make the other label images agree with the pixels that were painted in this one."""
        classes, cells = self.labels[CLASSES][window], self.labels[CELLS][window]
        if name == CELLS:
            classes[painted] = np.where(cells > 0, classes.clip(1), 0)[painted]
        else:
            cells[painted & (classes == 0)] = 0

    def _add(self, y: int, x: int, label: int) -> None:
        """Paint a disc of the typical size, less what is nearer to the middle of another cell."""
        window, distances = around(y, x, self.diameter / 2, self.labels[CELLS].shape)
        _, middle_y, middle_x = sizes_and_centres(self.labels[CELLS], label)
        host, cells = self.labels[CELLS][y, x], self.labels[CELLS][window]
        if host and math.dist((y, x), (middle_y[host], middle_x[host])) < _SAME_CELL * self.diameter:
            raise InputError("There is a cell here already. Split it, or click beside it.")
        down, across = np.ogrid[window]
        nearer = (cells == 0) | (distances < np.hypot(down - middle_y[cells], across - middle_x[cells]))
        disc = (distances <= self.diameter / 2) & nearer
        cells[disc] = label
        self._follow(CELLS, window, disc)

    def _measure(self, state: State, touched: Indices) -> AnalysisResult:
        detections = replace(self._detections(state.labels, touched), outlines=state.outlines)
        return self.analysis.result_of(detections, self.unit)

    def _detections(self, labels: Mapping[str, Array], touched: Indices) -> Detections:
        """Give these label images their calls. `touched` are the cells whose pixels changed."""
        present = np.flatnonzero(np.bincount(labels[self.core].reshape(-1))[1:]) + 1
        return Detections(
            labels, {TABLE: self._calls(present)}, self.automatic.findings, features=self.automatic.features
        )


def _require_some(labels: Sequence[int]) -> None:
    if not len(labels):
        raise InputError("Select a cell first.")


def pieces_of(mask: Array, labels: Array) -> Iterator[tuple[Array, int]]:
    """Yield each connected piece of a mask, and the label that it touches most, or 0."""
    pieces, count = ndimage.label(mask, _EIGHT_NEIGHBOURS)
    for piece in (pieces == number for number in range(1, count + 1)):
        beside = labels[ndimage.binary_dilation(piece, _EIGHT_NEIGHBOURS)]
        yield piece, int(np.bincount(beside[beside > 0], minlength=1).argmax())


def around(y: float, x: float, reach: float, shape: tuple[int, ...]) -> tuple[Window, Array]:
    """Find the window within `reach` pixels of a place, and each of its pixels' distance from that place."""
    rows, columns = (
        slice(max(int(middle - reach), 0), min(int(middle + reach) + 1, side))
        for middle, side in zip((y, x), shape, strict=True)
    )
    down, across = np.ogrid[rows, columns]
    return (rows, columns), np.hypot(down - y, across - x)
