"""Histogram thresholding, then fuzzy memberships."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.arrays import Array, Floats
from ...core.notes import warning
from ...core.progress import report
from ...numerics.distances import move_to_means
from ...numerics.memberships import Fuzziness
from ..options import DEFAULT_M, Fuzzifier, KeepRare, MinShare
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.quantization import MIN_STEPS_APART, quantization_step
from ..safeguards.separation import with_remote_groups
from ..shared.iteration import STAGE
from ..shared.search import best_fit

Blur = Annotated[
    float, Ge(0.5), Le(40), "How much each histogram is smoothed, in 256ths of the range. Less finds more clusters."
]
_BINS = 256
_MAX_VALLEY_RATIO = 0.9  # a valley lies below this fraction of the peaks on both its sides
_FEW_LEVELS = 8
_BRIDGING_SIGMA = 0.6  # a blur of this many steps leaves no valley between adjacent levels


@method("Histogram thresholds, then FCM", count="own")
def threshold_fcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    blur: Blur = 5.0,
    min_share: MinShare = 0.01,
    keep_rare: KeepRare = True,
) -> Fit:
    """The valleys of each feature's histogram cut out the clusters, and doubtful pixels go by FCM's memberships.

    A reconstruction, after Lim & Lee (1990). Uncertain: all constants. It finds the number of clusters itself. Our own
    additions: all features share one scale, a valley must lie a tenth below its peaks, the smoothing bridges the gaps
    between a coarse image's levels, and every pixel goes to the nearest centre, so that labels and memberships agree.
    With `keep_rare`, a group that lies clearly apart has a cluster even if its box is under `min_share`.
    Stain often fades into glass with no valley; the result is then the best two clusters, with a note.
    """
    samples, step = problem.samples, quantization_step(problem)
    min_sigma = max(blur, _BRIDGING_SIGMA * step / samples.extent * (_BINS - 1))
    boxes, decided = np.zeros(len(samples), np.int64), np.ones(len(samples), bool)
    for values, low in zip(samples.points, samples.bounds[0], strict=True):
        report(STAGE)
        bins = np.rint((values - low) / samples.extent * (_BINS - 1)).astype(np.int64)
        valleys = _valleys(np.bincount(bins, samples.weights, _BINS), min_sigma)
        boxes = np.unique(boxes * _BINS + valleys.searchsorted(bins), return_inverse=True)[1]
        decided &= np.abs(np.arange(_BINS)[:, None] - valleys).min(axis=1, initial=np.inf)[bins] > blur
    if not decided.any():
        boxes[:], decided[:] = 0, True
    centers, sizes = np.zeros((boxes.max() + 1, len(samples.points))), np.bincount(boxes, samples.weights * decided)
    move_to_means(samples.points, samples.weights * decided, boxes, centers)
    large = np.count_nonzero((sizes > 0) & (sizes >= min_share * samples.weights.sum()))
    centers = centers[np.argsort(-sizes, kind="stable")[: np.clip(large, 1, _BINS)]]
    if keep_rare:
        centers = with_remote_groups(samples, centers, max(MIN_STEPS_APART * step, 2 * blur / _BINS * samples.extent))
    if len(centers) > 1:
        return Fit(centers, fuzziness=Fuzziness(m))
    note = warning(
        "no_valley",
        "The histograms have no valley between two classes, so the pixels were parted in two by least squares.",
    )
    return Fit(best_fit(replace(problem, n_clusters=2)).centers, fuzziness=Fuzziness(m), notes=(note,))


def _valleys(counts: Array, blur: float) -> Floats:
    """Find the valleys of a histogram after smoothing by `blur`, all in bins. A flat valley counts at its middle."""
    levels = np.flatnonzero(counts)
    sigma = max(blur, _BRIDGING_SIGMA * float(np.median(np.diff(levels)))) if len(levels) > _FEW_LEVELS else blur
    offsets = (np.arange(_BINS)[:, None] - levels) / sigma
    smooth = (np.exp(-(offsets**2) / 2) * (np.abs(offsets) < 4) * counts[levels]).sum(axis=1)
    valleys, peak, floor, span = [], 0.0, 0.0, (0, 0)
    for place, height in enumerate(smooth.tolist()):
        if floor < _MAX_VALLEY_RATIO * min(peak, height):
            valleys.append(sum(span) / 2)
            peak = 0.0
        if height >= peak or height < floor:
            peak, floor, span = max(peak, height), height, (place, place)
        elif height == floor:
            span = span[0], place
    return np.array(valleys, float)
