"""Judge each cell with a network: clean, infected and at which stage, a white cell, or debris."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import log_softmax

from ....core.arrays import Array, Floats, Indices
from ...imaging.network import run_network
from ...imaging.objects import sizes_and_centres
from .calls import CLEAN, DEBRIS, STAGE_CALLS, WHITE_CELL

JUDGE = Path(__file__).with_name("weights") / "judge.onnx"
WINDOW = 64  # standard pixels
N_FEATURES = 128
OTHER_CALLS = [CLEAN, WHITE_CELL, DEBRIS]

# Azure absorbs red, so it looks blue; chromatin absorbs green, so it looks purple.
_TINTS = np.array([[1, 0, -1], [-0.5, 1, -0.5]])
_TYPICAL_DENSITY = 0.15  # a parasite's tint grows more slowly than its host's density
_CLEARLY_CLEAN = -1.2  # log odds below which one view of a cell is enough
_CLEARLY_INFECTED = 3.2
_HEAVY_INFECTION, _MIN_OTHERS = 0.4, 3  # a share of the cells, and a number of them


class Judgement(NamedTuple):
    """What the network makes of n cells.

    Attributes
    ----------
    scores
        (n, 7): the logarithm of each call's probability, before calibration.
    features
        (n, 128): the pooled maps that the scores are a linear function of.
    parasite_maps
        (n, 32, 32): log odds that a place in the cell's window is part of its parasite.
    corners
        (n, 2): the top left of each window, in standard pixels.
    """

    scores: Array
    features: Array
    parasite_maps: Array
    corners: Indices

    @property
    def log_odds(self) -> Floats:
        """That each cell is infected, before calibration."""
        return infection_log_odds(self.scores)


def infection_log_odds(scores: Array) -> Floats:
    infected, other = (np.logaddexp.reduce(scores[:, calls], axis=1) for calls in (STAGE_CALLS, OTHER_CALLS))
    return np.asarray(infected - other, float)


def host_colour(density: Array, cells: Array) -> Array:
    """Return the optical density (3,) of a typical pixel of the cells."""
    inside = np.flatnonzero(cells > 0)
    colour = np.median(density.reshape(-1, 3)[inside[:: 1 + len(inside) // 10_000]], axis=0)
    return np.asarray(colour + max(0, 0.02 - colour.mean()), np.float32)


def judge_input(density: Array, host: Array) -> Array:
    """Turn optical density (h, w, 3) into relative density, and the two tints that `host` at that density lacks."""
    level, grey = float(host.mean()), np.full(3, 1 / 3)
    tints = _TINTS @ (np.eye(3) - np.outer(host / level, grey)) * 4 / (level + _TYPICAL_DENSITY)
    return np.asarray(np.arcsinh(cv2.transform(density, np.vstack([grey / level, tints]))))


def judge_field(density: Array, cells: Array) -> tuple[Array, Judgement]:
    """Return the `judge_input` of optical density (h, w, 3), and the judgement of the labels `cells` (h, w).

    Where parasites are so many that they may have coloured the typical cell, the other cells set that colour instead.
    """
    planes = judge_input(density, host_colour(density, cells))
    judgement = judge_cells(planes, cells)
    others = judgement.log_odds < 0
    if _MIN_OTHERS <= others.sum() < (1 - _HEAVY_INFECTION) * len(others):
        planes = judge_input(density, host_colour(density, np.append(False, others).take(cells)))
        judgement = judge_cells(planes, cells)
    return planes, judgement


def judge_cells(planes: Array, cells: Array, network: Path | None = None) -> Judgement:
    """Judge the cells that are labelled from 1 in `cells` (h, w), given the `judge_input` of their field.

    A cell that is not clear from one view is judged by the mean of its eight turns and flips, so the way up that a
    field was photographed does not decide a call.
    """
    network, count = network or JUDGE, int(cells.max())
    centres = sizes_and_centres(cells, count)[1:, 1:].T
    corners = np.floor(centres + 1).astype(np.intp) - WINDOW // 2
    windows = np.empty((count, 4, WINDOW, WINDOW), np.float32)
    windows[:, :3] = windows_at(planes, corners)
    windows[:, 3] = windows_at(cells, corners) == np.arange(1, count + 1)[:, None, None]
    scores, features, maps = run_network(network, windows, "Finding parasites")
    log_odds = infection_log_odds(scores)
    unclear = np.flatnonzero((log_odds > _CLEARLY_CLEAN) & (log_odds < _CLEARLY_INFECTED))
    views = [(turns, flip) for turns in range(4) for flip in (1, -1)][1:]
    turned = np.concatenate([np.rot90(windows[unclear], turns, (2, 3))[..., ::flip] for turns, flip in views])
    more = [np.split(output, len(views)) for output in run_network(network, turned, "Finding parasites")]
    more[2] = [np.rot90(each[..., ::flip], -turns, (1, 2)) for each, (turns, flip) in zip(more[2], views, strict=True)]
    for output, others in zip((scores, features, maps), more, strict=True):
        output[unclear] = (output[unclear] + sum(others)) / (len(views) + 1)
    return Judgement(log_softmax(scores, axis=1), features, maps, corners)


def windows_at(image: Array, corners: Indices) -> Array:
    """Cut windows (n, ..., WINDOW, WINDOW) from an image (h, w, ...), with zeros beyond its edge."""
    half = WINDOW // 2
    padded = cv2.copyMakeBorder(image, half, half, half, half, cv2.BORDER_CONSTANT)
    tops, lefts = (corners + half).T
    return np.asarray(sliding_window_view(padded, (WINDOW, WINDOW), axis=(0, 1))[tops, lefts])
