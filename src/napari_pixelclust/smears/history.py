"""Undo and redo for label images that anyone may paint on, and for the verdicts on their cells."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Floats, Indices
from .imaging.outlines import changed_outlines
from .verdicts import Annotations


class State(NamedTuple):
    """Label images by name, and by label the annotations that a person gave and the outlines of whole cells."""

    labels: Mapping[str, Array]
    verdicts: dict[int, Annotations]
    outlines: dict[int, Floats]

    def copy(self) -> "State":
        images = {name: labels.copy() for name, labels in self.labels.items()}
        return State(images, dict(self.verdicts), dict(self.outlines))


class _Step(NamedTuple):
    """What to write back: for each label image some flat positions and their values, and all the rest."""

    pixels: dict[str, tuple[Indices, Array]]
    verdicts: dict[int, Annotations]
    outlines: dict[int, Floats]


class History:
    """The steps of a state that is changed in place. `known` is a copy of it as of the last step."""

    def __init__(self, present: State) -> None:
        self._present, self.known = present, present.copy()
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []

    def record(self) -> bool:
        """Make one step of whatever has changed, and tell whether anything has."""
        step = self._catch_up()
        changed = step.verdicts != self._present.verdicts or any(len(places) for places, _ in step.pixels.values())
        changed |= bool(changed_outlines(step.outlines, self._present.outlines))
        if changed:
            self._undo.append(step)
            self._redo.clear()
        return changed

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    def _catch_up(self) -> _Step:
        """Bring the known state up to the present one, and return the step back."""
        step = _Step({}, self.known.verdicts, self.known.outlines)
        for name, known in self.known.labels.items():
            places = np.flatnonzero(known != self._present.labels[name])
            step.pixels[name] = places, known.take(places)
            known.put(places, self._present.labels[name].take(places))
        self.known = State(self.known.labels, dict(self._present.verdicts), dict(self._present.outlines))
        return step

    def _travel(self, source: list[_Step], target: list[_Step]) -> None:
        if source:
            step = source.pop()
            for name, (places, values) in step.pixels.items():
                self._present.labels[name].put(places, values)
            self._present.verdicts.clear()
            self._present.verdicts.update(step.verdicts)
            self._present.outlines.clear()
            self._present.outlines.update(step.outlines)
            target.append(self._catch_up())
