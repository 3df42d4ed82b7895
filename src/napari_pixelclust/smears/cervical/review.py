"""Correcting a Pap smear."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ..imaging.objects import distance_transform
from ..result import Detections
from ..review import CellReview, Window, around, pieces_of
from ..screening.cleaning import clean
from ..verdicts import Annotations
from .classes import CYTOPLASM, EPITHELIAL, INFLAMMATORY, NUCLEUS
from .detection.cytoplasm import CELL_REACH
from .detection.field import Field


class SmearReview(CellReview):
    """A nucleus that a person adds is epithelial, and takes the cytoplasm that is nearer to it than to any other."""

    DEFAULT_DIAMETER = 20

    @cached_property
    def _field(self) -> Field:
        return Field.of(clean(self.image).photograph, self.automatic.findings.single_cell)

    def _annotate(self, label: int, annotations: Annotations) -> None:
        """What was taken for a leukocyte has only a rim of cytoplasm so far."""
        kinds = self._annotations_of(label)["kind"], annotations.get("kind")
        if kinds == (INFLAMMATORY, EPITHELIAL) and (self.labels["nuclei"] == label).any():
            self._claim_cytoplasm(label)
        super()._annotate(label, annotations)

    def _follow(self, name: str, window: Window, painted: Array) -> None:
        classes, nuclei, cells = (self.labels[each][window] for each in self.analysis.label_images)
        if name == "nuclei":
            classes[painted] = np.where(nuclei[painted] > 0, NUCLEUS, CYTOPLASM)
        elif name == "cells":
            classes[painted] = np.where(cells[painted] > 0, classes[painted].clip(CYTOPLASM), 0)
            nuclei[painted] = np.where(nuclei[painted] > 0, cells[painted], 0)
        else:
            nuclei[painted] = 0
            cells[painted & (classes != CYTOPLASM) & (classes != NUCLEUS)] = 0
            for piece, label in pieces_of(painted & (classes == CYTOPLASM) & (cells == 0), cells):
                cells[piece] = label
            for piece, label in pieces_of(painted & (classes == NUCLEUS), nuclei):
                host = int(np.bincount(cells[piece]).argmax())
                label = label or (self._new_label() if (self.labels["nuclei"] == host).any() else host)
                nuclei[piece] = cells[piece] = label
        inside = painted & (nuclei > 0)
        cells[inside] = nuclei[inside]
        for label in np.unique(nuclei[inside]):
            if not (self._history.known.labels["cells"] == label).any():
                self._claim_cytoplasm(label)
        for label in np.unique(self._history.known.labels["nuclei"][window][painted]):
            if label and not (self.labels["nuclei"] == label).any():  # its cytoplasm is now nobody's
                self.labels["cells"][self.labels["cells"] == label] = 0

    def _add(self, y: int, x: int, label: int) -> None:
        if self.labels["nuclei"][y, x]:
            raise InputError("There is a nucleus here already. Split it, or click beside it.")
        window, distances = around(y, x, 3 * self.diameter, self.labels["cells"].shape)
        nucleus = self.analysis.function(self._field.photograph.rgb[window], single_cell=True, screen=False).nuclei > 0
        classes, nuclei, cells = (self.labels[name][window] for name in self.analysis.label_images)
        if not nucleus[distances == 0].all() or nuclei[nucleus].any():
            nucleus = (distances <= self.diameter / 2) & (nuclei == 0)
        classes[nucleus], nuclei[nucleus], cells[nucleus] = NUCLEUS, label, label
        self._claim_cytoplasm(label)

    def _claim_cytoplasm(self, label: int) -> None:
        y, x = np.argwhere(self.labels["nuclei"] == label).mean(axis=0)
        reach = CELL_REACH * self.diameter
        window, distances = around(y, x, 2 * reach, self.labels["cells"].shape)
        classes, nuclei, cells = (self.labels[name][window] for name in self.analysis.label_images)
        own = nuclei == label
        hosts = np.unique(cells[ndimage.binary_dilation(cells == label, iterations=2)])
        rivals = np.isin(nuclei, hosts[hosts > 0]) & ~own
        nearer = distance_transform(~own) < distance_transform(~rivals)
        pieces, _ = ndimage.label(own | (classes == CYTOPLASM) & np.isin(cells, hosts) & nearer & (distances < reach))
        cells[np.isin(pieces, pieces[own])] = label

    def _detections(self, labels: Mapping[str, Array], touched: Indices) -> Detections:
        return replace(super()._detections(labels, touched), context=self._field)
