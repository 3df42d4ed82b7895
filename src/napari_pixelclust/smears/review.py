"""An analysed smear as a person corrects it: label images that stay consistent, verdicts on cells, and undo."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import Array, Indices
from ..core.errors import InputError, require_known
from .imaging.units import PixelSize, area_unit

REJECTED = "rejected"
Window = tuple[slice, slice]


class State(NamedTuple):
    """The label images by name, and the verdicts by label."""

    labels: Mapping[str, Array]
    verdicts: Mapping[int, str]


class _Step(NamedTuple):
    """What to write back: for each label image some flat positions and their values, and all the verdicts."""

    pixels: dict[str, tuple[Indices, Array]]
    verdicts: dict[int, str]


class Review:
    """`labels` may be painted by anyone, and `notice` then makes the others agree. `automatic` never changes.

    A subclass says what the label images mean.
    """

    RESULT: ClassVar[type]
    NAMES: ClassVar[tuple[str, ...]]
    core: ClassVar[str]  # the label image whose objects are the table's rows
    N_CLASSES: ClassVar[int]
    VERDICTS: ClassVar[tuple[str, str]]
    DIAMETERS_IN_A_CROP: ClassVar[float]
    SIDE_BY_SIDE: ClassVar[str]  # a pattern for the columns and figures that keep their automatic value beside them

    def __init__(self, automatic: Any, image: Any, settings: Mapping[str, Any], state: State | None = None) -> None:
        self.automatic, self.image, self.single_cell = automatic, image, settings["single_cell"]
        self.unit = area_unit(image, settings["pixel_size"])
        labels, verdicts = state or State({name: getattr(automatic, name) for name in self.NAMES}, {})
        self.labels = {  # with room for more cells
            name: labels[name].astype(
                np.uint8 if name == "classes" else np.min_scalar_type(int(labels[name].max()) + 9999)
            )
            for name in self.NAMES
        }
        self.verdicts = dict(verdicts)
        self._known = State({name: own.copy() for name, own in self.labels.items()}, dict(verdicts))
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []

    def state(self) -> State:
        """A copy, as of the last step, which can be measured on another thread."""
        return State({name: labels.copy() for name, labels in self._known.labels.items()}, dict(self.verdicts))

    def result(self, state: State | None = None) -> Any:
        """Like the automatic one, with the corrections made and the automatic values beside the corrected ones."""
        state, automatic = state or self.state(), self.automatic
        changed = np.zeros(automatic.cells.shape, bool)
        for name, labels in state.labels.items():
            changed |= labels != getattr(automatic, name)
        touched = np.union1d(state.labels["cells"][changed], automatic.cells[changed])
        result = self._measured(state, touched) if len(touched) or state.verdicts else automatic

        table, before = result.table.assign(), automatic.table.set_index("label")
        table[REJECTED] = self._given(table["label"], state) == REJECTED
        table["corrected"] = table["label"].isin([*touched, *state.verdicts])
        for column, values in before.filter(regex=self.SIDE_BY_SIDE).items():
            table.insert(
                list(table).index(column) + 1, f"{column}_automatic", values.reindex(table["label"]).to_numpy()
            )
        kept = pd.Series(automatic.summary).filter(regex=self.SIDE_BY_SIDE).add_suffix("_automatic")
        summary = (
            automatic.summary
            | result.summary
            | kept.to_dict()
            | {"corrected_cells": len({*touched.tolist(), *state.verdicts} - {0})}
        )
        return replace(result, table=table, summary=summary)

    def set_pixel_size(self, pixel_size: PixelSize) -> None:
        """The automatic figures are measured again too, in the new unit."""
        self.unit = area_unit(self.image, pixel_size)
        again = self._measured(
            State({name: getattr(self.automatic, name) for name in self.NAMES}, {}), np.empty(0, int)
        )
        unchanged = {name: value for name, value in self.automatic.summary.items() if "_area_" not in name}
        self.automatic = replace(again, summary=again.summary | unchanged)

    def notice(self) -> bool:
        """Take in what was painted since the last call, as one step. Returns whether there was any."""
        classes, known = self.labels["classes"], self._known.labels["classes"]
        if classes.max() >= self.N_CLASSES:  # a class that does not exist is not taken
            np.copyto(classes, known, where=classes >= self.N_CLASSES)
        edits = {name: np.flatnonzero(labels != self._known.labels[name]) for name, labels in self.labels.items()}
        for name, places in edits.items():
            if len(places):
                y, x = np.divmod(places, self.labels[name].shape[1])
                window = np.s_[max(y.min() - 1, 0) : y.max() + 2, max(x.min() - 1, 0) : x.max() + 2]
                painted = np.zeros(self.labels[name][window].shape, bool)
                painted[y - window[0].start, x - window[1].start] = True
                if name == self.core:
                    self._number_strays(window, painted)
                self._follow(name, window, painted)
        return any(map(len, edits.values())) and self._record()

    def mark(self, labels: Sequence[int], verdict: str) -> None:
        require_known(verdict, (*self.VERDICTS, REJECTED), "verdict")
        _require_some(labels)
        with self._step():
            for label in map(int, labels):
                self._judge(label, verdict)

    def add(self, y: float, x: float) -> int:
        """A missed cell at this place. Returns its label."""
        if not all(0 <= round(place) < side for place, side in zip((y, x), self.labels["cells"].shape, strict=True)):
            raise InputError("Click inside the image.")
        with self._step():
            label = self._new_label()
            self._add(round(y), round(x), label)
        return label

    def merge(self, labels: Sequence[int]) -> None:
        """Into the first. It is infected, or epithelial, if any was, and rejected only if all were."""
        if len(labels) < 2:
            raise InputError("Select two or more cells to merge, with Ctrl or Shift.")
        with self._step():
            calls = {self._call_on(label) for label in labels}
            self._relabel(np.isin(self.labels["cells"], labels[1:]), labels[0])
            self.verdicts[int(labels[0])] = next(call for call in (*self.VERDICTS, REJECTED) if call in calls)

    def split(self, labels: Sequence[int]) -> None:
        """Each across its long axis, through its middle."""
        _require_some(labels)
        with self._step():
            for label in labels:
                core, cell = (np.argwhere(self.labels[name] == label) for name in (self.core, "cells"))
                if len(core) > 1:
                    axis = np.linalg.eigh(np.cov(core.T))[1][:, 1]
                    half, call = self._new_label(), self._call_on(label)
                    self._relabel(tuple(cell[(cell - core.mean(axis=0)) @ axis > 0].T), half)
                    if self._is_inherited(call, label):
                        self.verdicts[half] = call

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    @property
    def diameter(self) -> float:
        """Of a usual object in `core`, in pixels."""
        raise NotImplementedError

    def _number_strays(self, window: Window, painted: Array) -> None:
        """A stroke far from the cell whose label was in hand is a new cell, not a part of that one."""
        core, known = self.labels[self.core][window], self._known.labels["cells"]
        for label in np.unique(core[painted & (core > 0)]):
            if (known == label).any():
                for piece, touches in self._pieces(painted & (core == label), (known[window] == label).view(np.uint8)):
                    core[piece] = label if touches else max(self._new_label(), self._new_label(self.core))

    def _relabel(self, where: Any, label: int) -> None:
        for labels in (self.labels["cells"], self.labels[self.core]):
            labels[where] = np.where(labels[where] > 0, label, 0)

    def _new_label(self, name: str = "cells") -> int:
        """One that no automatic value or verdict belongs to."""
        return max(int(self.labels[name].max()), int(getattr(self.automatic, name).max()), *self.verdicts, 0) + 1

    def _pieces(self, mask: Array, labels: Array) -> Iterator[tuple[Array, int]]:
        """Each connected piece of the mask, and the label that it touches most, or 0."""
        pieces, count = ndimage.label(mask, np.ones((3, 3)))
        for piece in (pieces == number for number in range(1, count + 1)):
            beside = labels[ndimage.binary_dilation(piece, np.ones((3, 3), bool))]
            yield piece, int(np.bincount(beside[beside > 0], minlength=1).argmax())

    @staticmethod
    def _given(labels: pd.Series, state: State) -> Array:
        return np.array([state.verdicts.get(label, "") for label in labels], object)

    @contextmanager
    def _step(self) -> Iterator[None]:
        self.notice()
        yield
        self._record()

    def _record(self) -> bool:
        step = self._difference()
        if changed := step.verdicts != self.verdicts or any(len(places) for places, _ in step.pixels.values()):
            self._undo.append(step)
            self._redo.clear()
        return changed

    def _difference(self) -> _Step:
        """The step back to the known state, which then becomes the present one."""
        step = _Step({}, dict(self._known.verdicts))
        for name, known in self._known.labels.items():
            places = np.flatnonzero(known != self.labels[name])
            step.pixels[name] = places, known.take(places)
            known.put(places, self.labels[name].take(places))
        self._known = self._known._replace(verdicts=dict(self.verdicts))
        return step

    def _travel(self, source: list[_Step], target: list[_Step]) -> None:
        self.notice()
        if source:
            pixels, self.verdicts = source.pop()
            for name, (places, values) in pixels.items():
                self.labels[name].put(places, values)
            target.append(self._difference())

    def calls_in(self, table: pd.DataFrame) -> pd.Series:
        """Which of the `VERDICTS` each row has."""
        raise NotImplementedError

    def _call_on(self, label: int) -> str:
        """Its verdict, or the one that it stands at without."""
        raise NotImplementedError

    def _judge(self, label: int, verdict: str) -> None:
        self.verdicts[label] = verdict

    def _is_inherited(self, call: str, label: int) -> bool:
        """By the half that is split off this cell."""
        return True

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        """Make the other label images agree with the pixels that were painted in this one."""
        raise NotImplementedError

    def _add(self, y: int, x: int, label: int) -> None:
        raise NotImplementedError

    def _measured(self, state: State, touched: Indices) -> Any:
        """The result for this state. `touched` are the cells whose pixels changed."""
        raise NotImplementedError


def _require_some(labels: Sequence[int]) -> None:
    if not len(labels):
        raise InputError("Select a cell first.")


def around(y: float, x: float, reach: float, shape: tuple[int, ...]) -> tuple[Window, Array]:
    """A window around a place, and each of its pixels' distance from that place."""
    rows, columns = (
        slice(max(int(middle - reach), 0), min(int(middle + reach) + 1, side))
        for middle, side in zip((y, x), shape, strict=True)
    )
    down, across = np.ogrid[rows, columns]
    return (rows, columns), np.hypot(down - y, across - x)
