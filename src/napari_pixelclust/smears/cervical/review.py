"""Correcting a Pap smear."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array, Floats, Indices
from ...core.errors import InputError
from ..history import State
from ..imaging.objects import dilate, sizes_and_centres
from ..imaging.outlines import area_of, changed_outlines, dice_of, mask_of, trace
from ..result import CELLS, CLASSES, TABLE, AnalysisResult
from ..review import CellReview, Window, around, pieces_of
from ..screening.cleaning import clean
from ..verdicts import REJECTED, Annotations
from .classes import ATYPIA, BORDER_SEEN, CYTOPLASM, EPITHELIAL, GUESSED, NUCLEI, NUCLEUS, RELIABILITY
from .detection.calibration import MIN_RELIABILITY, atypia_evidence, calibrated
from .detection.cells import Cells, cells_of, flattened, reliability_of
from .detection.field import Field
from .detection.judge import judge_nuclei
from .detection.networks import ALL_VIEWS
from .detection.nucleus_shapes import outline_nuclei, refine_nuclei
from .detection.resampled import Resampled
from .detection.stain import bounded

SAME_OUTLINE = 0.95  # the Dice overlap above which the network has not changed its mind
_NEAR = 3  # pixels between neighbouring cells


class SmearReview(CellReview):
    """Keeps nuclei, outlines and the flat "cells" in agreement.

    Only an epithelial cell that is not rejected holds cytoplasm. When one comes or goes, the network outlines its
    neighbours again, but never one whose border a person drew or accepted.
    """

    DEFAULT_DIAMETER = 20

    def result(self, state: State | None = None) -> AnalysisResult:
        state = state or self.state()
        result = super().result(state)
        seen = [label for label, said in state.verdicts.items() if GUESSED in said]
        result.table.loc[result.table["label"].isin(seen), RELIABILITY] = 1.0
        return result

    def draw_outline(self, outline: Floats, label: int | None = None) -> int:
        outline, nuclei = np.array(outline, float), self.labels[NUCLEI]
        if outline.ndim != 2 or outline.shape[1] != 2 or len(outline) < 3 or not np.isfinite(outline).all():
            raise InputError("An outline needs three or more corners, each a row and a column.")
        with self._step():
            enclosed = np.bincount(nuclei[mask_of(outline, nuclei.shape)], minlength=1)
            choices = [each for each in np.flatnonzero(enclosed).tolist() if each and label in (None, each)]
            if not choices:
                raise InputError("Draw the outline around the cell's nucleus. If that was missed, add it first.")
            places = _places(nuclei)
            label = min(choices, key=lambda each: (not self._holds(each), *self._misfit(each, outline, places[each])))
            self.outlines[label], came = outline, not self._holds(label)
            self.verdicts[label] = {**self.verdicts.get(label, {}), "kind": EPITHELIAL, REJECTED: False, **BORDER_SEEN}
            self._repaint([label])
            if came:
                self._reconsider(self._neighbours(label))
        return label

    def _misfit(self, label: int, outline: Floats, place: Floats) -> tuple[bool, float]:
        """Order the nuclei that a new outline may be meant for: those not yet drawn, and the most central, first."""
        return self._is_seen(label), float(np.hypot(*(place[:2] - outline.mean(axis=0))))

    @cached_property
    def _resampled(self) -> Resampled:
        return Resampled.of(Field.of(clean(self.image).photograph, self.automatic.findings.single_cell), self.diameter)

    @cached_property
    def _automatic_kinds(self) -> dict[int, str]:
        return dict(zip(self.automatic.table["label"], self.automatic.table["kind"], strict=True))

    def _holds(self, label: int, state: State | None = None) -> bool:
        """Tell whether a cell may hold cytoplasm."""
        said = (state or self).verdicts.get(label, {})
        return said.get("kind", self._automatic_kinds.get(label, EPITHELIAL)) == EPITHELIAL and not said.get(REJECTED)

    def _is_seen(self, label: int) -> bool:
        return GUESSED in self.verdicts.get(label, {})

    def _annotations_of(self, label: int) -> Annotations:
        """Leave out the border, which nobody has seen after a merge or a split."""
        return {name: value for name, value in super()._annotations_of(label).items() if name != GUESSED}

    def _annotate(self, label: int, annotations: Annotations) -> None:
        held, before = self._holds(label), self._neighbours(label)
        super()._annotate(label, annotations)
        if held != self._holds(label) and (self.labels[NUCLEI] == label).any():
            if held:
                self._repaint([label])
                self._reconsider(before)
            else:
                self._claim(label)

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        classes, nuclei, cells = (self.labels[each][window] for each in (CLASSES, NUCLEI, CELLS))
        known = self._history.known.labels
        if name == NUCLEI:
            classes[painted] = np.where(nuclei[painted] > 0, NUCLEUS, CYTOPLASM)
        elif name == CELLS:
            classes[painted] = np.where(cells[painted] > 0, classes[painted].clip(CYTOPLASM), 0)
            nuclei[painted & (cells == 0)] = 0  # but a cell that is painted over a nucleus does not take it
        else:
            nuclei[painted] = 0
            cells[painted & (classes == 0)] = 0
            for piece, label in pieces_of(painted & (classes == CYTOPLASM) & (cells == 0), cells):
                cells[piece] = label
            for piece, label in pieces_of(painted & (classes == NUCLEUS), nuclei):
                host = int(np.bincount(cells[piece]).argmax())
                label = label or (self._new_label() if (self.labels[NUCLEI] == host).any() else host)
                nuclei[piece] = cells[piece] = label
        was, now = known[CELLS][window], cells.copy()
        np.copyto(cells, nuclei, where=painted & (nuclei > 0), casting="unsafe")

        gained, lost = painted & (now != was) & (now > 0) & (name != NUCLEI), painted & (now == 0) & (was > 0)
        involved = np.unique(np.concatenate([now[gained], was[lost], nuclei[painted], known[NUCLEI][window][painted]]))
        for label in involved[involved > 0].tolist():
            had, has = ((image[NUCLEI] == label).any() for image in (known, self.labels))
            if had and not has:
                self._remove(label)
            elif has and not had and not (known[CELLS] == label).any():
                self._claim(label)
            elif has and (not had or (now[gained] == label).any() or (was[lost] == label).any()):
                self._trace_painted(label, window, gained & (now == label), lost & (was == label))
        self._repaint([], window, lost & (name == CELLS))

    def _trace_painted(self, label: int, window: Window, gained: Array, lost: Array) -> None:
        """Make a cell's outline follow the brush. Its border then counts as drawn."""
        mask = self._whole(label)
        mask[window] = (mask[window] | gained) & ~lost
        self.outlines[label] = trace(mask)
        self.verdicts[label] = {**self.verdicts.get(label, {}), **BORDER_SEEN}

    def _add(self, y: int, x: int, label: int) -> None:
        classes, nuclei, cells = (self.labels[name] for name in (CLASSES, NUCLEI, CELLS))
        if nuclei[y, x]:
            raise InputError("There is a nucleus here already. Split it, or click beside it.")
        pyramid, weights, nucleus = self._resampled.pyramid, self._resampled.weights, np.zeros(nuclei.shape, bool)
        rough = outline_nuclei(pyramid, np.array([[y, x]], float), np.array([self.diameter]), weights, 2)
        box, log_odds = refine_nuclei(pyramid, rough, weights, ALL_VIEWS)[0].in_image(nuclei.shape)
        nucleus[box] = log_odds > 0
        if not nucleus[y, x]:  # the person sees a nucleus where the network does not
            window, distances = around(y, x, self.diameter / 2, nuclei.shape)
            nucleus[box], nucleus[window] = False, distances <= self.diameter / 2
        nucleus &= nuclei == 0
        classes[nucleus], nuclei[nucleus], cells[nucleus] = NUCLEUS, label, label
        self._claim(label)

    def _relabel(self, where: Any, label: int) -> None:
        sources = [each for each in np.unique(self.labels[CELLS][where]).tolist() if each]
        whole = np.logical_or.reduce([self._whole(each) for each in (label, *sources)])
        super()._relabel(where, label)
        if remaining := [each for each in sources if (self.labels[NUCLEI] == each).any() and each != label]:
            (source,) = remaining  # of a split
            if self._holds(source) and not self._is_seen(source):
                self._reconsider([source, label], afresh=True)
            elif self._holds(source):
                self.outlines.update({each: trace(self.labels[CELLS] == each) for each in (source, label)})
        elif self.outlines.keys() & {label, *sources}:
            for source in sources:
                self.outlines.pop(source, None)
            self.outlines[label] = trace(whole)

    def _whole(self, label: int) -> Array:
        """Mask a cell, with the parts that others hide."""
        mask = np.asarray(self.labels[CELLS] == label)
        return mask | mask_of(self.outlines[label], mask.shape) if label in self.outlines else mask

    def _neighbours(self, label: int) -> list[int]:
        """List the cells that overlap or touch this one."""
        near = np.unique(self.labels[CELLS][dilate(self._whole(label), _NEAR)]).tolist()
        return [each for each in near if each not in (0, label)]

    def _claim(self, label: int) -> None:
        """Give a cell that has come its cytoplasm."""
        self._reconsider([label])
        self._repaint([label])
        self._reconsider(self._neighbours(label))

    def _remove(self, label: int) -> None:
        """Give back the cytoplasm of a cell whose nucleus was erased."""
        held = self._history.known.labels[CELLS] == label
        self.labels[CELLS][held & (self.labels[CELLS] == 0)] = label
        neighbours = self._neighbours(label)
        self.outlines.pop(label, None)
        self._repaint([label])
        self._reconsider(neighbours)

    def _reconsider(self, labels: Iterable[int], afresh: bool = False) -> None:
        """Outline these cells again, among the nuclei that there are now."""
        places = self._holders(State(self.labels, self.verdicts, self.outlines))
        chosen = [
            label for label in labels if label in places.index and not (self._is_seen(label) and label in self.outlines)
        ]
        stained = dilate((self._history.known.labels[CLASSES] | self.labels[CLASSES]) > 0, 1).astype(np.float32)
        changed = []
        for label, shape in zip(chosen, self._cells(places, chosen).shapes, strict=True):
            outline, first = bounded(shape, stained, 1, (0, 0)).outline(), self.automatic.outlines.get(label)
            if first is not None and not afresh and dice_of(outline, first) > SAME_OUTLINE:
                outline = first
            if outline is not self.outlines.get(label):
                self.outlines[label] = outline
                changed.append(label)
        self._repaint(changed)

    def _repaint(self, labels: list[int], window: Window = np.s_[:0, :0], freed: Array | bool = False) -> None:
        """Share out again the pixels that these cells have or cover, and the `freed` ones of a window."""
        classes, nuclei, cells = (self.labels[name] for name in (CLASSES, NUCLEI, CELLS))
        places, affected = _places(nuclei), np.isin(cells, labels)
        affected[window] |= freed
        held = {label: each for label, each in self.outlines.items() if label < len(places) and self._holds(label)}
        for label in held.keys() & labels:
            affected |= mask_of(held[label], cells.shape)
        if affected.any():
            flat = flattened(nuclei.astype(cells.dtype), held, {label: places[label, :2] for label in held})
            cells[affected] = flat[affected]
            classes[affected & (cells > 0) & (classes == 0)] = CYTOPLASM

    def _holders(self, state: State) -> pd.DataFrame:
        """Return the y, x and diameter of the nuclei that may hold cytoplasm, by label."""
        places = _places(state.labels[NUCLEI])
        labels = [label for label in np.flatnonzero(places[:, 2]).tolist() if self._holds(label, state)]
        return pd.DataFrame(places[labels], labels)

    def _cells(self, places: pd.DataFrame, labels: list[int]) -> Cells:
        return cells_of(self._resampled, places.to_numpy(), places.index.get_indexer(pd.Index(labels)).tolist())

    def _measure(self, state: State, touched: Indices) -> AnalysisResult:
        """Measure a state. A cell whose nucleus or outline has changed is also judged again."""
        detections, places, automatic = self._detections(state.labels, touched), self._holders(state), self.automatic
        outlines = {label: state.outlines[label] for label in places.index if label in state.outlines}
        moved = state.labels[NUCLEI] != automatic.nuclei
        reshaped = {*state.labels[NUCLEI][moved].tolist(), *automatic.nuclei[moved].tolist()}
        changed = sorted(outlines.keys() & {*reshaped, *changed_outlines(outlines, automatic.outlines)})
        calls = detections.calls[TABLE].copy()
        calls.loc[calls.index.difference(places.index), [ATYPIA, RELIABILITY, GUESSED]] = np.nan, 0.0, True
        if changed:
            atypia, reliability = self._judged(places, changed, [outlines[label] for label in changed])
            calls.loc[changed, ATYPIA], calls.loc[changed, RELIABILITY] = atypia, reliability
            calls.loc[changed, GUESSED] = (reliability < MIN_RELIABILITY) & (not automatic.findings.single_cell)
        detections = replace(detections, calls={TABLE: calls}, context=self._resampled.field, outlines=outlines)
        return self.analysis.result_of(detections, self.unit)

    def _judged(self, places: pd.DataFrame, labels: list[int], outlines: list[Floats]) -> tuple[Floats, Floats]:
        """Return the atypia of these cells, and the reliability of their ratios."""
        resampled, single_cell, own = (
            self._resampled,
            self.automatic.findings.single_cell,
            places.loc[labels].to_numpy(),
        )
        pyramid, weights = resampled.pyramid, resampled.weights
        usual = None if single_cell else self.diameter
        abnormal = judge_nuclei(pyramid, own, usual, weights, 2).abnormal
        fractions = np.pi / 4 * own[:, 2] ** 2 / (np.array([area_of(outline) for outline in outlines]) + 1)
        cells, nuclei = self._cells(places, labels), outline_nuclei(pyramid, own[:, :2], own[:, 2], weights, 2)
        fits = [dice_of(shape.outline(), outline) for shape, outline in zip(cells.shapes, outlines, strict=True)]
        evidence = cells._replace(agreement=np.minimum(cells.agreement, fits)).evidence(nuclei, np.ones(len(labels)))
        atypia = calibrated(*atypia_evidence(abnormal, fractions, own[:, 2], usual), weights)
        return atypia, reliability_of(resampled, evidence, outlines, single_cell)


def _places(nuclei: Array) -> Floats:
    """Return (labels + 1, 3): the y, x and diameter of each label's nucleus, or zeros."""
    sizes, y, x = sizes_and_centres(nuclei, int(nuclei.max()))
    return np.column_stack([y, x, 2 * np.sqrt(sizes / np.pi)])
