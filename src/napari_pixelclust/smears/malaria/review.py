"""Correcting a thin film."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.arrays import Array, Indices
from ..imaging.objects import label_components, sizes_and_centres
from ..result import CELLS, CLASSES, TABLE, Detections
from ..review import CellReview, Window, pieces_of
from ..verdicts import REJECTED, Annotations
from .classes import PARASITE, PARASITE_TABLE, PARASITES, RED_CELL, WHITE
from .measurements import WHOLE_ENOUGH, hosts_of

_MIN_WHITE_CELL = 0.6  # of a red cell's area; a platelet is smaller


class FilmReview(CellReview):
    """Painting a parasite infects its cell and erasing the last one clears it, unless a verdict says otherwise."""

    MIN_AREA = 0.1

    def _annotations_of(self, label: int) -> Annotations:
        has_parasite = bool(self.labels[PARASITES][self.labels[CELLS] == label].any())
        return {**self._calls_on(label), "infected": has_parasite, **self.verdicts.get(label, {})}

    def _inherited(self, label: int) -> Annotations:
        """One infected cell does not make two, and without a verdict each half goes by its own parasites."""
        said = self.verdicts.get(label, {})
        return {} if said.get("infected") and not said[REJECTED] else said

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        classes, cells, parasites = (self.labels[each][window] for each in (CLASSES, CELLS, PARASITES))
        if name == CELLS:
            classes[painted] = np.where(cells > 0, np.where(classes == PARASITE, PARASITE, RED_CELL), 0)[painted]
        else:
            in_cell = (classes == RED_CELL) | (classes == PARASITE)
            cells[painted & ~in_cell] = 0
            for piece, label in pieces_of(painted & in_cell & (cells == 0), cells):
                cells[piece] = label or (self._new_label() if RED_CELL in classes[piece] else 0)
            for piece, label in pieces_of(painted & (classes == PARASITE), parasites):
                parasites[piece] = label or self._new_label(PARASITES)
                for host in np.unique(cells[piece]).tolist():
                    if self.verdicts.get(host, {}).get("infected") is False:
                        del self.verdicts[host]
        parasites[painted & (classes != PARASITE)] = 0

    def _detections(self, labels: Mapping[str, Array], touched: Indices) -> Detections:
        detections, automatic, cells = super()._detections(labels, touched), self.automatic, labels[CELLS]
        calls, hosts = detections.calls[TABLE], hosts_of(labels[PARASITES], cells)
        has_parasite = calls.index.isin(hosts)
        changed = has_parasite != calls.index.isin(hosts_of(automatic.labels[PARASITES], automatic.cells))
        calls.loc[changed, "infected"], calls.loc[changed, "confidence"] = has_parasite[changed], 1.0
        calls["touches_border"] |= calls.index.isin(np.intersect1d(touched, self._cut_by_the_edge(cells)))

        parasites = pd.DataFrame({"cell": hosts.astype(int)})[hosts > 0]
        sureness = automatic.parasite_table.set_index("label")["confidence"]
        parasites["confidence"] = sureness.reindex(parasites.index, fill_value=1.0)
        painted_white = self._white_bodies(labels[CLASSES]) - self._white_bodies(automatic.classes)
        figures = {
            **automatic.findings.figures,
            "white_cells": max(automatic.summary["white_cells"] + painted_white, 0),
        }
        findings = replace(automatic.findings, figures=figures)
        return replace(detections, calls={TABLE: calls, PARASITE_TABLE: parasites}, findings=findings)

    def _cut_by_the_edge(self, cells: Array) -> Indices:
        on_edge = np.unique(np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]]))
        middles = sizes_and_centres(cells, int(cells.max()))[1:, on_edge].T
        return np.asarray(
            on_edge[np.minimum(middles + 1, cells.shape - middles).min(axis=1) < WHOLE_ENOUGH * self.diameter]
        )

    def _white_bodies(self, classes: Array) -> int:
        """Count the areas of that class that are too large for a platelet."""
        step = max(1, int(self.diameter / 12))
        sizes = label_components(classes[::step, ::step] == WHITE)[1][1:] * step**2
        return int((sizes > _MIN_WHITE_CELL * math.pi * self.diameter**2 / 4).sum())
