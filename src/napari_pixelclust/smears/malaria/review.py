"""Correcting a thin film."""

import math

import numpy as np
import pandas as pd

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ..imaging.objects import label_components, sizes_and_centres
from ..imaging.units import object_table
from ..review import REJECTED, Review, State, Window, around
from .classes import CLASS_NAMES, PARASITE, RED_CELL, WHITE, Film
from .measurements import WHOLE_ENOUGH, cell_table, hosts_of
from .notes import notes_on_count
from .summary import summary_of

INFECTED, UNINFECTED = "infected", "uninfected"
_SPECK = 0.1  # of a diameter squared: a stray dab, or what the eraser left, is listed but not counted


class FilmReview(Review):
    """A cell is infected if it holds a parasite's pixels, unless a verdict says otherwise."""

    RESULT = Film
    NAMES = ("classes", "cells", "parasites")
    core, N_CLASSES = "cells", len(CLASS_NAMES)
    VERDICTS = (INFECTED, UNINFECTED)
    DIAMETERS_IN_A_CROP = 1.7
    SIDE_BY_SIDE = "^(infected|area|red_cells|parasitemia_percent)"

    @property
    def diameter(self) -> float:
        return float(np.nan_to_num(self.automatic.summary["cell_diameter_px"], nan=50))

    def calls_in(self, table: pd.DataFrame) -> pd.Series:
        return table["infected"].map({True: INFECTED, False: UNINFECTED})

    def _call_on(self, label: int) -> str:
        has_parasite = self.labels["parasites"][self.labels["cells"] == label].any()
        return self.verdicts.get(label, INFECTED if has_parasite else UNINFECTED)

    def _is_inherited(self, call: str, label: int) -> bool:
        """One infected cell does not make two, and without a verdict each half goes by its own parasites."""
        return call != INFECTED and label in self.verdicts

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        classes, cells, parasites = (self.labels[each][window] for each in self.NAMES)
        if name == "cells":
            classes[painted] = np.where(cells > 0, np.where(classes == PARASITE, PARASITE, RED_CELL), 0)[painted]
        else:
            in_cell = (classes == RED_CELL) | (classes == PARASITE)
            cells[painted & ~in_cell] = 0
            for piece, label in self._pieces(painted & in_cell & (cells == 0), cells):
                cells[piece] = label or (self._new_label() if RED_CELL in classes[piece] else 0)
            for piece, label in self._pieces(painted & (classes == PARASITE), parasites):
                parasites[piece] = label or self._new_label("parasites")
                for host in np.unique(cells[piece]).tolist():
                    if self.verdicts.get(host) == UNINFECTED:
                        del self.verdicts[host]
        parasites[painted & (classes != PARASITE)] = 0

    def _add(self, y: int, x: int, label: int) -> None:
        """A disc of the usual size, less what is nearer to the middle of another cell."""
        window, distances = around(y, x, self.diameter / 2, self.labels["cells"].shape)
        classes, cells = self.labels["classes"][window], self.labels["cells"][window]
        _, middle_y, middle_x = sizes_and_centres(self.labels["cells"], label)
        if (host := self.labels["cells"][y, x]) and math.dist(
            (y, x), (middle_y[host], middle_x[host])
        ) < self.diameter / 5:
            raise InputError("There is a cell here already. Split it, or click beside it.")
        down, across = np.ogrid[window]
        nearer = (cells == 0) | (distances < np.hypot(down - middle_y[cells], across - middle_x[cells]))
        disc = (distances <= self.diameter / 2) & nearer
        cells[disc], classes[disc & (classes != PARASITE)] = label, RED_CELL

    def _measured(self, state: State, touched: Indices) -> Film:
        automatic, (classes, cells, parasites) = self.automatic, (state.labels[name] for name in self.NAMES)
        found, hosts = object_table(cells, int(cells.max()), self.unit), hosts_of(parasites, cells)[1:]
        given, before = self._given(found["label"], state), automatic.table.set_index("label").reindex(found["label"])

        bodies = object_table(parasites, len(hosts), self.unit).assign(cell=hosts)
        bodies["confidence"] = bodies["label"].map(automatic.parasite_table.set_index("label")["confidence"]).fillna(1)
        bodies = bodies[(hosts > 0) & ~np.isin(self._given(bodies["cell"], state), (UNINFECTED, REJECTED))]

        is_cut = before["touches_border"].eq(True).to_numpy()
        middles = found[["y", "x"]].to_numpy()
        inward = np.minimum(middles + 1, cells.shape - middles).min(axis=1)
        on_edge = np.isin(found["label"], np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]]))
        is_cut = is_cut | found["label"].isin(touched) & on_edge & (inward < WHOLE_ENOUGH * self.diameter)
        table = cell_table(found, bodies, np.zeros(len(found)), np.asarray(is_cut))
        table["infected"] |= given == INFECTED
        stands = (given == "") & (table["infected"].to_numpy() == before["infected"].to_numpy())
        table["confidence"] = np.where(stands, before["confidence"], 1.0)

        sizes = found[f"area_{self.unit.suffix}"] / self.unit.pixel_area
        is_present, is_speck = sizes > 0, found["label"].isin(touched) & (sizes < _SPECK * self.diameter**2)
        counted = table[is_present & ~is_speck & (given != REJECTED) & (self.single_cell | ~table["touches_border"])]
        white = automatic.summary["white_cells"] + self._white_bodies(classes) - self._white_bodies(automatic.classes)
        summary = summary_of(len(counted), int(counted["infected"].sum()), max(white, 0))
        outdated = notes_on_count(automatic.summary["red_cells"])
        notes = [note for note in automatic.notes if note not in outdated]
        summary["notes"] = notes if self.single_cell else notes_on_count(len(counted)) + notes
        tables: list[pd.DataFrame] = [each.reset_index(drop=True) for each in (table[is_present], bodies)]
        return Film(classes, cells, parasites, tables[0], tables[1], summary)

    def _white_bodies(self, classes: Array) -> int:
        """Those too large for a platelet."""
        step = max(1, int(self.diameter / 12))
        sizes = label_components(classes[::step, ::step] == WHITE)[1][1:] * step**2
        return int((sizes > 0.6 * math.pi * self.diameter**2 / 4).sum())
