"""Correcting a Pap smear."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import ndimage

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ..imaging.objects import distance_transform
from ..review import REJECTED, Review, State, Window, around
from .analysis import analyze_cervical
from .classes import CLASS_NAMES, CYTOPLASM, EPITHELIAL, INFLAMMATORY, NUCLEUS, Smear
from .detection.cytoplasm import CELL_REACH
from .detection.field import Field
from .measurements import cell_table
from .notes import notes_on
from .summary import summary_of


class SmearReview(Review):
    """A nucleus that a person adds is epithelial, and takes the cytoplasm that is nearer to it than to any other."""

    RESULT = Smear
    NAMES = ("classes", "nuclei", "cells")
    core, N_CLASSES = "nuclei", len(CLASS_NAMES)
    VERDICTS = (EPITHELIAL, INFLAMMATORY)
    DIAMETERS_IN_A_CROP = 5
    SIDE_BY_SIDE = (
        "^(kind|nucleus_area|cytoplasm_area|(median_)?nucleus_to_cyto|nucleus_fraction|(epithelial|inflammatory)_cells)"
    )

    @cached_property
    def _field(self) -> Field:
        return Field.of(self.image, self.single_cell)

    @property
    def diameter(self) -> float:
        return float(np.nan_to_num(self.automatic.summary["usual_nucleus_diameter_px"], nan=20))

    def calls_in(self, table: pd.DataFrame) -> pd.Series:
        return table["kind"]

    def _call_on(self, label: int) -> str:
        return self.verdicts.get(label) or str(self.automatic.table.set_index("label")["kind"].get(label, EPITHELIAL))

    def _judge(self, label: int, verdict: str) -> None:
        """What was taken for a leukocyte has only a rim of cytoplasm so far."""
        if (self._call_on(label), verdict) == (INFLAMMATORY, EPITHELIAL) and (self.labels["nuclei"] == label).any():
            self._claim_cytoplasm(label)
        super()._judge(label, verdict)

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        classes, nuclei, cells = (self.labels[each][window] for each in self.NAMES)
        if name == "nuclei":
            classes[painted] = np.where(nuclei[painted] > 0, NUCLEUS, CYTOPLASM)
        elif name == "cells":
            classes[painted] = np.where(cells[painted] > 0, classes[painted].clip(CYTOPLASM), 0)
            nuclei[painted] = np.where(nuclei[painted] > 0, cells[painted], 0)
        else:
            nuclei[painted] = 0
            cells[painted & (classes != CYTOPLASM) & (classes != NUCLEUS)] = 0
            for piece, label in self._pieces(painted & (classes == CYTOPLASM) & (cells == 0), cells):
                cells[piece] = label
            for piece, label in self._pieces(painted & (classes == NUCLEUS), nuclei):
                host = int(np.bincount(cells[piece]).argmax())
                label = label or (self._new_label() if (self.labels["nuclei"] == host).any() else host)
                nuclei[piece] = cells[piece] = label
        inside = painted & (nuclei > 0)
        cells[inside] = nuclei[inside]
        for label in np.unique(nuclei[inside]):
            if not (self._known.labels["cells"] == label).any():
                self._claim_cytoplasm(label)
        for label in np.unique(self._known.labels["nuclei"][window][painted]):
            if label and not (self.labels["nuclei"] == label).any():  # its cytoplasm is now nobody's
                self.labels["cells"][self.labels["cells"] == label] = 0

    def _add(self, y: int, x: int, label: int) -> None:
        if self.labels["nuclei"][y, x]:
            raise InputError("There is a nucleus here already. Split it, or click beside it.")
        window, distances = around(y, x, 3 * self.diameter, self.labels["cells"].shape)
        nucleus = analyze_cervical(self._field.photograph.rgb[window], single_cell=True).nuclei > 0
        classes, nuclei, cells = (self.labels[name][window] for name in self.NAMES)
        if not nucleus[distances == 0].all() or nuclei[nucleus].any():
            nucleus = (distances <= self.diameter / 2) & (nuclei == 0)
        classes[nucleus], nuclei[nucleus], cells[nucleus] = NUCLEUS, label, label
        self._claim_cytoplasm(label)

    def _claim_cytoplasm(self, label: int) -> None:
        y, x = np.argwhere(self.labels["nuclei"] == label).mean(axis=0)
        reach = CELL_REACH * self.diameter
        window, distances = around(y, x, 2 * reach, self.labels["cells"].shape)
        classes, nuclei, cells = (self.labels[name][window] for name in self.NAMES)
        own = nuclei == label
        hosts = np.unique(cells[ndimage.binary_dilation(cells == label, iterations=2)])
        rivals = np.isin(nuclei, hosts[hosts > 0]) & ~own
        nearer = distance_transform(~own) < distance_transform(~rivals)
        pieces, _ = ndimage.label(own | (classes == CYTOPLASM) & np.isin(cells, hosts) & nearer & (distances < reach))
        cells[np.isin(pieces, pieces[own])] = label

    def _measured(self, state: State, touched: Indices) -> Smear:
        classes, nuclei, cells = (state.labels[name] for name in self.NAMES)
        labels = pd.Series(range(int(cells.max()) + 1))
        calls, given = self.automatic.table.set_index("label").reindex(labels), self._given(labels, state)
        calls = pd.DataFrame(
            {
                "kind": np.where(np.isin(given, self.VERDICTS), given, calls["kind"].fillna(EPITHELIAL)),
                "confidence": np.where(given != "", 1, calls["confidence"].fillna(1)),
            }
        )
        table = cell_table(self._field, classes, nuclei, cells, calls, self.unit, self.single_cell)
        rejected = self._given(table["label"], state) == REJECTED
        table["review_rank"] = (table["review_rank"] + len(table) * rejected).rank().astype(int)
        summary = summary_of(table[~rejected])
        return Smear(
            classes,
            nuclei,
            cells,
            table,
            summary | {"notes": notes_on(self.automatic.summary | summary, self._field, self.single_cell)},
        )
