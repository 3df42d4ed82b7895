"""A clustering as a person corrects it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..segmentation.corrections import paler_half, revised
from ..segmentation.result import Result

LABELS = "labels"
_SIZES = ["pixels", "share_percent"]

Stroke = tuple[tuple[Array, ...], int]  # the indices of some pixels, and the label to give them


class ClusteringReview:
    """The corrections to one result, which are whatever has been painted on `labels`.

    Merging and splitting return strokes for the caller to paint, so that an editor can undo them like any other.
    """

    def __init__(self, automatic: Result, labels: Array | None = None) -> None:
        self.automatic = automatic
        self.labels = {LABELS: automatic.labels if labels is None else labels}

    def state(self) -> Array:
        """Copy the labels, so that they can be measured on another thread."""
        return self.labels[LABELS].copy()

    def result(self, state: Array | None = None) -> Result:
        """Make the result with the corrections, and with a model that follows them."""
        return revised(self.automatic, self.state() if state is None else state)

    def merging(self, labels: Sequence[int]) -> Stroke:
        """Make the stroke that merges these classes into the first."""
        if len(labels) < 2:
            raise InputError("Select two or more classes to merge, with Ctrl or Shift.")
        return np.nonzero(np.isin(self.labels[LABELS], labels[1:])), labels[0]

    def splitting(self, label: int) -> Stroke:
        """Make the stroke that gives the paler pixels of a class a new label."""
        labels = self.labels[LABELS]
        new = int(max(labels.max(), self.automatic.model.classes.max())) + 1
        if new > np.iinfo(labels.dtype).max:
            raise InputError(f"The layer holds no label above {new - 1}.")
        return np.nonzero(paler_half(self.automatic, labels == label)), new


def class_table(result: Result) -> pd.DataFrame:
    """Make a row for each label. One that has several clusters gets their mean centre."""
    clusters = result.clusters()
    if clusters["label"].is_unique:
        return clusters.sort_values("label", ignore_index=True)
    weights, labels = clusters["pixels"] + 1e-9, clusters["label"]
    centers = clusters.drop(columns=["label", *_SIZES]).mul(weights, axis=0).groupby(labels).sum()
    sizes = clusters[_SIZES].groupby(labels).sum()
    return sizes.join(centers.div(weights.groupby(labels).sum(), axis=0)).reset_index()
