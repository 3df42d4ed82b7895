"""Run the cervical networks on turned and mirrored copies of their windows. docs/cervical.md has a card for each."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from ....core.arrays import Array
from ....runtime.threads import map_items
from ...imaging.network import run_network

Answer = TypeVar("Answer")

SHIPPED = Path(__file__).parent / "weights"
# Quarter turns and mirroring, in the order that makes the first two or four differ most.
_VIEWS = ((0, False), (2, False), (1, True), (3, True), (1, False), (3, False), (0, True), (2, True))
ALL_VIEWS = len(_VIEWS)
_BATCH_SIZE = 8


def run_views(path: Path, windows: Sequence[Array], views: int, stage: str, batch_size: int = 8) -> list[Array]:
    """Run a network on so many views of each window (side, side, channels). There must be a window.

    Each output comes back as (views, n, ...), with maps turned back to the window's own view.
    """
    images, chosen = np.array([window.transpose(2, 0, 1) for window in windows], order="C"), _VIEWS[:views]
    turned = np.array([np.rot90(images[..., ::-1] if mirror else images, k, (2, 3)) for k, mirror in chosen], order="C")
    outputs = [
        np.split(output, views)
        for output in run_network(path, turned.reshape(-1, *turned.shape[2:]), stage, batch_size)
    ]
    return [
        np.stack([_turned_back(part, *view) for part, view in zip(parts, chosen, strict=True)]) for parts in outputs
    ]


def in_batches(work: Callable[[Sequence[int]], Iterable[Answer]], rows: Sequence[int], stage: str) -> list[Answer]:
    """Work through rows a few at a time, on all threads, so that one cuts windows while another runs a network."""
    batches = [rows[start : start + _BATCH_SIZE] for start in range(0, len(rows), _BATCH_SIZE)]
    return [answer for answers in map_items(lambda batch: list(work(batch)), batches, stage) for answer in answers]


def _turned_back(output: Array, turns: int, mirror: bool) -> Array:
    if output.ndim < 4:
        return output
    output = np.rot90(output, -turns, (2, 3))
    return output[..., ::-1] if mirror else output
