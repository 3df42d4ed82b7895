"""Outline nuclei whose place and size are roughly known."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ....core.arrays import Floats
from .networks import in_batches, run_views
from .shapes import Shape, places_of
from .windows import Pyramid, Window

NUCLEUS_SIDE = 48
NUCLEUS_SPAN = 2.2  # the window's width, in diameters of its nucleus
_STAGE = "Outlining nuclei"


def outline_nuclei(pyramid: Pyramid, centres: Floats, diameters: Floats, weights: Path, views: int = 1) -> list[Shape]:
    """Outline the nucleus at each centre (n, 2) of y, x. Its diameter in pixels may be wrong by a third."""

    def outline(rows: Sequence[int]) -> Iterable[Shape]:
        windows = [Window.around(centres[row], NUCLEUS_SPAN * diameters[row], NUCLEUS_SIDE) for row in rows]
        inputs = [pyramid.cut(window, extend=True) for window in windows]
        log_odds = run_views(weights / "nucleus.onnx", inputs, views, _STAGE, 16)[0].mean(axis=0)[:, 0]
        return map(Shape.of, windows, log_odds, centres[list(rows)])

    return in_batches(outline, range(len(centres)), _STAGE)


def refine_nuclei(pyramid: Pyramid, shapes: list[Shape], weights: Path, views: int) -> list[Shape]:
    """Outline nuclei again, each in the window that fits its first outline."""
    places = places_of(shapes)
    return outline_nuclei(pyramid, places[:, :2], places[:, 2], weights, views)
