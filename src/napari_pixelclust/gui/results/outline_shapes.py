"""The overlapping outlines of cells as a Shapes layer, on which a person can move, draw and delete them."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from napari.layers import Shapes
from napari.utils.notifications import show_warning

from ...core.arrays import Array, Floats
from ...core.errors import InputError
from ...smears.imaging.outlines import CellOutlines, changed_outlines
from ...smears.review import CellReview
from ...smears.verdicts import REJECTED

OUTLINES = "outlines"  # the layer's role
_ELLIPSE_CORNERS = 48


class OutlineShapes:
    """Shows a result's outlines, and turns each edit into a correction, which it hands to `act`.

    A shape that is changed or drawn becomes the outline of the cell that it encloses. Deleting one rejects its cell.
    """

    def __init__(self, layer: Shapes, act: Callable[[Callable[[CellReview], Any]], None], width: float) -> None:
        self._layer, self._act, self._width = weakref.ref(layer), act, width
        self._outlines: CellOutlines | None = None  # those that the layer shows
        self._shown: dict[bytes, int] = {}  # the label of each shape, by its corners
        self._colors: list[str] = []
        self._is_showing = False
        layer.current_face_color, layer.current_edge_width = "transparent", width
        layer.events.data.connect(self._on_edit)

    def detach(self) -> None:
        if (layer := self._layer()) is not None:
            layer.events.data.disconnect(self._on_edit)

    def show(self, outlines: CellOutlines, colors: Mapping[int, str]) -> None:
        """Show these outlines, each in its label's colour."""
        if (layer := self._layer()) is None:
            return
        labels, self._is_showing = sorted(outlines), True
        try:
            if self._outlines is None or changed_outlines(outlines, self._outlines):
                layer.selected_data, layer.data = set(), []
                if labels:
                    layer.add_polygons(
                        [outlines[label] for label in labels], edge_width=self._width, face_color="transparent"
                    )
                layer.features = {"label": np.array(labels, int)}
                self._outlines, self._colors = outlines, []
                self._shown = {_key(corners): label for corners, label in zip(layer.data, labels, strict=True)}
            if (edges := [colors[label] for label in labels]) != self._colors:
                layer.edge_color = self._colors = edges
        finally:
            self._is_showing = False

    def _on_edit(self, event: Any) -> None:
        if self._is_showing or event.action not in ("added", "changed", "removed"):
            return
        layer, before = event.source, self._shown
        shapes = {
            _key(corners): _polygon(corners, kind) for corners, kind in zip(layer.data, layer.shape_type, strict=True)
        }
        gone = [label for key, label in before.items() if key not in shapes and label]
        new = [polygon for key, polygon in shapes.items() if key not in before]
        if not gone and not new:
            return
        self._outlines, self._shown = None, {key: before.get(key, 0) for key in shapes}

        def correct(review: CellReview) -> None:
            if not new:
                review.mark(gone, REJECTED)
            for polygon, label in zip(new, gone if len(gone) == len(new) else [None] * len(new), strict=False):
                self._shown[next(key for key in shapes if shapes[key] is polygon)] = review.draw_outline(polygon, label)

        try:
            self._act(correct)
        except InputError as error:
            show_warning(str(error))


def _key(corners: Array) -> bytes:
    return np.asarray(corners, np.float32).tobytes()


def _polygon(corners: Array, kind: str) -> Floats:
    """Convert a shape to a polygon. napari keeps an ellipse as the corners of its box."""
    if kind != "ellipse":
        return np.array(corners, float)
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)[:, None]
    across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
    return np.asarray(corners.mean(axis=0) + np.cos(angles) * across + np.sin(angles) * down, float)
