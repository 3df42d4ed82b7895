"""An analysed smear as layers: its classes, the outlines of its objects, and rings around the cells that matter."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from napari.layers import Labels, Layer, Points, Shapes
from napari.utils.notifications import show_error

from ...smears.imaging.crops import white_of
from ...smears.presentation import MARKED, NOT_COUNTED, REJECTED_COLOR
from ...smears.result import CELLS, CLASSES, AnalysisResult
from ...smears.review import CellReview
from ...smears.verdicts import REJECTED
from ...workspace.run import Run
from ..inputs.image_source import ImageSource, pixel_size_of
from ..napari_compat import edit_events, features_by_label, is_mid_stroke, recolour, replace_history
from .link import link_of
from .outline_shapes import OUTLINES, OutlineShapes
from .run_layers import RunLayers

_COLOUR_QUANTILES = [0.02, 0.98]  # the ends of the colour scale
_SCREEN_PIXELS = 900  # an outline thinner than one of these vanishes when the field fits the screen
_FILLED_OPACITY = 0.12  # of "cells" under whole outlines, where its own borders would mislead


class AnalysisLayers(RunLayers[CellReview]):
    """The layers share their arrays with the review, and its one history.

    Attributes
    ----------
    result
        That of the review when it was last measured.
    colour_by
        A column of its table, or None for the analysis's own colours.
    white
        The value of the glass in the image.
    """

    def __init__(
        self,
        run: Run[CellReview],
        source: ImageSource,
        colour_by: str | None = None,
        result: AnalysisResult | None = None,
    ) -> None:
        super().__init__(run, source.on_one_plane())
        self.review, self.presentation = run.review, run.review.analysis.presentation
        self.result, self.colour_by, self.white = result or run.review.result(), colour_by, white_of(run.image)
        self._pixel_size = pixel_size_of(source)
        self._colors: dict[str, dict[int, str]] = {}
        self._shapes: OutlineShapes | None = None
        self._showing = False

    @property
    def measurements(self) -> list[str]:
        """The columns by which cells can be ordered or coloured."""
        return list(self.result.table.select_dtypes(["number", "bool"]).filter(regex="^(?!(label|y|x|.*_automatic)$)"))

    def make_layers(self) -> list[Layer]:
        presentation, labels, name = self.presentation, self.review.labels, self.source.name
        features = pd.DataFrame(
            enumerate(["background", *presentation.class_names.values()]), columns=["index", "name"]
        )
        common = self.source.placement
        layers = {CLASSES: Labels(labels[CLASSES], name=f"{name} classes", opacity=0.25, features=features, **common)}
        recolour(layers[CLASSES], {label: each.color for label, each in enumerate(presentation.classes, 1)})
        for role, outlines in presentation.outlines.items():
            layers[role] = Labels(labels[role], name=f"{name} {outlines.title}", opacity=1, **common)
        is_flat = not self.review.outlines and not np.array_equal(labels[CELLS], labels[self.review.core])
        if (title := presentation.overlapping) and not is_flat:  # as a result of release 0.1.0 is
            layers[OUTLINES] = Shapes(ndim=2, name=f"{name} {title}", opacity=1, **common)
            layers[CELLS].opacity = _FILLED_OPACITY
        if ringed := presentation.ringed:
            ring = {"face_color": "transparent", "border_color": MARKED, "border_width": 0.025}
            layers[ringed] = Points(ndim=2, name=f"{name} {ringed}", **ring, **common)
        self.attach(layers)
        return list(layers.values())

    def attach(self, layers: Mapping[str, Layer]) -> None:
        """Show the run in these layers, by role, whose arrays must be the review's."""
        for role, layer in layers.items():
            self._adopt(role, layer)
            layer.metadata.update(self.run.recipe.settings())
            width = 0 if role == CELLS and OUTLINES in layers else self._outline_width()
            if role in self.presentation.outlines and layer.contour != width:
                layer.contour = width
            if isinstance(layer, Shapes):
                self._shapes = OutlineShapes(layer, self.act, 1.5 * width)
            if isinstance(layer, Labels):
                replace_history(layer, partial(self.act, CellReview.undo), partial(self.act, CellReview.redo))
                painted, redrawn = edit_events(layer)
                painted.connect(self._on_paint)
                redrawn.connect(self._on_redraw)
        self.show_table()

    def detach(self) -> None:
        """Let go of the layers, so that another run can have them. It leaves no cycle, so its arrays go with it."""
        self.measuring.close()
        for layer in self.layers.values():
            for emitter in edit_events(layer) if isinstance(layer, Labels) else ():
                emitter.disconnect(self)
        if self._shapes:
            self._shapes.detach()
        self._shapes = None
        self.layers.clear()

    def act(self, correction: Callable[[CellReview], Any]) -> None:
        """Make a correction, and let the layers follow."""
        try:
            correction(self.review)
        finally:
            self.edited.emit()

    def show_table(self) -> None:
        """Give the layers the colours and features of the present table."""
        table = self.result.table
        for role, layer in self.layers.items():
            if role == self.presentation.ringed:
                ringed = table[table[role] & ~table[REJECTED]].reset_index(drop=True)
                layer.data, layer.features = ringed[["y", "x"]].to_numpy(), ringed
                layer.size = self.presentation.crop_diameters * self.review.diameter
                layer.selected_data, layer.editable = set(), False  # the rings only follow the table
            elif role == OUTLINES and self._shapes:
                self._shapes.show(self.result.outlines, dict(zip(table["label"], self.row_colors(CELLS), strict=True)))
            elif role in self.presentation.outlines:
                layer.features = features_by_label(table)
                if (colors := dict(zip(table["label"], self.row_colors(role), strict=True))) != self._colors.get(role):
                    self._colors[role] = colors
                    recolour(layer, colors)
            layer.metadata["summary"] = self.result.summary

    def row_colors(self, role: str) -> list[str]:
        """Give the colour of each row's outline in the layer with this role."""
        table = self.result.table
        if self.colour_by is None:
            colors = self.presentation.outlines[role].colors(table, self.result.findings.single_cell)
        else:
            low, high = self.colour_range()
            shares = ((table[self.colour_by].astype(float) - low) / (high - low or 1)).clip(0, 1)
            shades = colormaps["plasma"].with_extremes(bad=NOT_COUNTED)(
                0.2 + 0.8 * shares
            )  # its start is lost on black
            colors = [to_hex(shade) for shade in shades]
        return [str(color) for color in np.where(table[REJECTED], REJECTED_COLOR, colors)]

    def colour_range(self) -> tuple[float, float]:
        """Find the range of `colour_by` without its extremes, so that one odd cell does not flatten the others."""
        low, high = self.result.table[self.colour_by].astype(float).quantile(_COLOUR_QUANTILES)
        return low, high

    def follow_calibration(self, source: ImageSource) -> None:
        """Take over the image's new pixel size, unless the run's was typed."""
        recipe, before, self._pixel_size = self.run.recipe, self._pixel_size, pixel_size_of(source)
        if recipe.settings().get("pixel_size", False) == before != self._pixel_size:
            self.run.recipe = replace(recipe, options={**recipe.options, "pixel_size": self._pixel_size})
            self.act(lambda review: review.set_pixel_size(self._pixel_size))

    def _outline_width(self) -> int:
        return max(1, round(max(self.source.label_shape) / _SCREEN_PIXELS))

    def _on_paint(self, _: Any) -> None:
        """Check for edits now, and again when measuring, which keeps each stroke an undo step of its own."""
        self.act(CellReview.notice)

    def _on_redraw(self, event: Any) -> None:
        """Check whether a script has changed the array, or given the layer another."""
        if self._showing or is_mid_stroke():
            return
        layer = event.source
        labels = self.review.labels[link_of(layer).role]
        if layer.data is not labels and layer.data.shape == labels.shape:
            labels[...], layer.data = layer.data, labels
        if self.review.notice():
            self.edited.emit()

    def _measurement(self) -> Callable[[], AnalysisResult] | None:
        if not is_mid_stroke():
            self.review.notice()
        return partial(self.review.result, self.review.state())

    def _show(self, result: AnalysisResult) -> None:
        before, self.result, self._showing = self.result, result, True
        if self.colour_by not in result.table:  # its unit has changed
            self.colour_by = None
        try:
            for role, layer in self.layers.items():
                if isinstance(layer, Labels) and not np.array_equal(before.labels[role], layer.data):
                    layer.refresh()
            self.show_table()
        finally:
            self._showing = False

    def _give_up(self, problem: str) -> None:
        show_error(problem)


def analysis_of(layer: Layer) -> AnalysisLayers | None:
    return shown if isinstance(shown := link_of(layer).shown, AnalysisLayers) else None
