"""Take a close look at each outlined nucleus: whether it is one, its kind, and how abnormal it looks."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.illumination import grey_of
from .networks import in_batches, run_views
from .windows import Pyramid, Window

JUDGE_SIDE, JUDGE_CHANNELS, JUDGE_FEATURES = 64, 3, 32
JUDGE_SPAN = 3.4  # the window's width, in diameters of its nucleus
FINDER_SHARE = 0.5  # of the finder's log odds, which the judge's first two answers are added to
_STAGE = "Judging nuclei"


class Judgement(NamedTuple):
    """For each nucleus, three log odds (n,), and the network's last layer (n, `JUDGE_FEATURES`)."""

    nucleus: Floats
    epithelial: Floats
    abnormal: Floats
    features: Array


def judge_input(density: Array, size: float | None) -> Array:
    """Stack a window's grey density with the nucleus's `size`, in usual diameters, or None if that is unknown.

    The network never sees colour, so the colour of a stain cannot move a cell's rank.
    """
    inputs = np.empty((JUDGE_CHANNELS, *density.shape[:2]), np.float32).transpose(1, 2, 0)
    inputs[..., 0], inputs[..., 1], inputs[..., 2] = grey_of(density), 2 * math.log(size or 1), size is None
    return inputs


def judge_nuclei(pyramid: Pyramid, nuclei: Floats, diameter: float | None, weights: Path, views: int) -> Judgement:
    """Judge nuclei (n, 3) of y, x and diameter. `diameter` is that of a usual nucleus; a crop may have none."""

    def judge(rows: Sequence[int]) -> Array:
        inputs = []
        for *centre, own in nuclei[list(rows)]:
            density = pyramid.cut(Window.around(np.array(centre), JUDGE_SPAN * own, JUDGE_SIDE), extend=True)
            inputs.append(judge_input(density, own / diameter if diameter else None))
        return np.hstack([part.mean(axis=0) for part in run_views(weights / "judge.onnx", inputs, views, _STAGE, 16)])

    answers = np.reshape(in_batches(judge, range(len(nuclei)), _STAGE), (-1, 3 + JUDGE_FEATURES))
    nucleus, epithelial, abnormal = answers[:, :3].astype(float).T
    return Judgement(nucleus, epithelial, abnormal, answers[:, 3:])
