"""How well labels agree with the truth."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.errors import InputError
from ..core.image_file import ImageFile

MAX_CLASSES = 256


class Truth(NamedTuple):
    """The name of each class, and each pixel's place among them."""

    names: list[str]
    places: Array

    @classmethod
    def of(cls, truth: Any, shape: tuple[int, ...]) -> "Truth":
        """Read the truth from whole numbers in the labels' shape, or from an 8-bit picture with a colour per class."""
        values, form = np.asarray(truth.data if isinstance(truth, ImageFile) else truth), "{}"
        if values.shape in ((*shape, 3), (*shape, 4)) and values.dtype == np.uint8:
            if (values[..., :3] == values[..., :1]).all():
                values = values[..., 0]
            else:
                values, form = (values[..., :3] * np.array([1 << 16, 1 << 8, 1])).sum(axis=-1), "#{:06x}"
        if values.shape != shape:
            raise InputError(f"The truth has shape {values.shape}, but the labels have {shape}.")
        classes = np.unique(values) if values.dtype.kind in "buif" else np.array([np.nan])
        if not (np.isfinite(classes).all() and (classes == np.rint(classes)).all()) or len(classes) > MAX_CLASSES:
            raise InputError(f"The truth must hold whole numbers, of at most {MAX_CLASSES} classes.")
        return cls([form.format(int(value)) for value in classes], classes.searchsorted(values).astype(np.uint8))

    def scores(self, labels: Array) -> dict[str, float]:
        """Score `labels`, of the truth's shape, by ARI, Dice and IoU over the labelled pixels.

        Each class is matched with its own cluster, so that the sum of Dice is greatest.
        """
        from scipy.optimize import linear_sum_assignment  # slow to import

        count, cells = len(self.names), labels.astype(np.int64).reshape(-1)
        overlaps = np.bincount(cells * count + self.places.reshape(-1), minlength=(cells.max() + 1) * count)
        overlaps = overlaps.reshape(-1, count)[1:].T
        present = overlaps.any(axis=1)
        shared, names = overlaps[present].astype(float), np.array(self.names)[present]
        every_dice = 2 * shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0))
        matched, dice = linear_sum_assignment(every_dice, maximize=True), np.zeros(len(shared))
        dice[matched[0]] = every_dice[matched]
        both = {"dice": dice, "iou": dice / (2 - dice)}
        means = {score: float(values.mean()) for score, values in both.items()}
        each = {
            f"{score}_{name}": float(value) for score in both for name, value in zip(names, both[score], strict=True)
        }
        return {"ari": _adjusted_rand(shared), **means, **each}


def _adjusted_rand(overlaps: Floats) -> float:
    """Compute the adjusted Rand index (Hubert & Arabie 1985) from a contingency table (classes, clusters)."""
    together, by_class, by_cluster, pairs = (
        float((counts * (counts - 1) / 2).sum())
        for counts in (overlaps, overlaps.sum(axis=1), overlaps.sum(axis=0), overlaps.sum())
    )
    if together == by_class == by_cluster:
        return 1.0
    chance = by_class * by_cluster / pairs
    return (together - chance) / ((by_class + by_cluster) / 2 - chance)
