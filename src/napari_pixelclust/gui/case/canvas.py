"""One field of a case on the canvas, in layers that every field takes over in turn."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels, Layer, Points

from ...core.errors import InputError
from ...smears.imaging.crops import as_rgb8, white_of
from ...smears.result import CELLS
from ...workspace.case.open_field import OpenField
from ...workspace.recipe import Recipe
from ...workspace.run import Run
from ..dock.analysis_view import look_at
from ..inputs.image_source import ImageSource, image_source
from ..napari_compat import is_mid_stroke, redrawing_once, replace_history
from ..results.analysis_layers import AnalysisLayers
from ..results.link import FIELD, KEY, Link, show_image_alone

_CROPS_IN_VIEW = 7
_SELECTED_COLOR = "#3b78e7"
_IMAGE, _SELECTED = "field", "selected"


class _FieldLayers(AnalysisLayers):
    """Each stroke goes into the case at once, and the layers show the case's calls."""

    def __init__(self, field: OpenField, source: ImageSource, on_edit: Callable[[], None]) -> None:
        run = Run(Recipe.from_content(field.field.recipe), field.image, field.field.file, field.review)
        super().__init__(run, source, result=field.result())
        self._field, self._on_edit = field, on_edit

    @property
    def has_unsaved_corrections(self) -> bool:
        self._on_edit()
        return False

    def follow_case(self) -> None:
        self._deliver(self._field.result())

    def follow_calibration(self, source: ImageSource) -> None:
        """A case keeps the unit of its batch."""

    def _measurement(self) -> None:
        if not is_mid_stroke():
            self._on_edit()


class CaseCanvas:
    """`changed` is told when painting has gone into the case, or why it could not. `travel` has undo and redo."""

    def __init__(
        self, viewer: napari.Viewer, changed: Callable[[str], None], travel: Mapping[str, Callable[[], None]]
    ) -> None:
        self._viewer, self._changed, self._travel = viewer, changed, travel
        self.field: OpenField | None = None
        self.shown: _FieldLayers | None = None
        self.layers: dict[str, Layer] = {}

    @property
    def is_whole(self) -> bool:
        """Whether a field is shown, and nobody has removed any of its layers."""
        return bool(self.layers) and all(layer in self._viewer.layers for layer in self.layers.values())

    def show(self, field: OpenField) -> None:
        self.save()
        reused = self.is_whole and self.field is not None and self.field.case.analysis is field.case.analysis
        if self.shown:
            self.shown.detach()
        self.field, picture = field, as_rgb8(field.image, white_of(field.image))
        if reused:
            self._take_over(field, picture)
        else:
            self._add_layers(field, picture)
        for layer in self.layers.values():
            if isinstance(layer, Labels):
                layer.editable = field.is_editable
                replace_history(layer, **self._travel)
        self.mark(None)

    def save(self) -> None:
        """Write what has been painted into the case."""
        if self.field and self.shown and self.field.has_changes():
            try:
                self.field.save()
                self._changed("")
            except InputError as error:
                self.field = None  # it no longer tells what the case holds
                self._changed(str(error))

    def follow_case(self) -> None:
        if self.shown and self.field:
            self.shown.follow_case()

    def mark(self, place: tuple[float, float] | None, go_there: bool = True) -> None:
        """Put a frame around the cell at this row and column of the field, or take the frame away."""
        if not (self.field and self.shown and self.is_whole):
            return
        marker = self.layers[_SELECTED]
        marker.data = np.empty((0, 2)) if place is None else [place - self.field.corner]
        marker.size = self.shown.presentation.crop_diameters * self.shown.review.diameter
        marker.selected_data, marker.editable = set(), False
        if place is not None and go_there:
            look_at(self._viewer, self.shown, marker.data[0, 0], marker.data[0, 1], _CROPS_IN_VIEW)

    def show_all(self) -> None:
        if self.is_whole:
            self._viewer.fit_to_view(layers=[self.layers[_IMAGE]])

    def place_at(self, position: Any) -> tuple[float, float]:
        """Convert a position in the world to a row and column of the image in view."""
        y, x = self.layers[_IMAGE].world_to_data(position)
        return y, x

    def label_at(self, position: Any) -> int:
        """Find the field's label of the cell at a position in the world, or 0."""
        label = self.layers[CELLS].get_value(position, world=True) if self.is_whole else 0
        return self.field.label_in_field(int(label)) if self.field and label else 0

    def _add_layers(self, field: OpenField, picture: Any) -> None:
        for layer in self.layers.values():
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
        image = Image(picture, name=_IMAGE, rgb=True, contrast_limits=(0, 255), metadata={KEY: Link(FIELD)})
        self.shown = _FieldLayers(field, image_source(image, 0, "auto"), self.save)
        results = self.shown.make_layers()
        frame = {"symbol": "square", "face_color": "transparent", "border_color": _SELECTED_COLOR, "border_width": 0.04}
        self.layers = {_IMAGE: image, **self.shown.layers, _SELECTED: Points(ndim=2, name="selected cell", **frame)}
        for layer in (image, *results, self.layers[_SELECTED]):
            self._viewer.add_layer(layer)
        self._viewer.layers.selection.active = self.layers[CELLS]
        show_image_alone(image, self._viewer.layers)

    def _take_over(self, field: OpenField, picture: Any) -> None:
        results = {role: layer for role, layer in self.layers.items() if role not in (_IMAGE, _SELECTED)}
        with ExitStack() as stack:
            for layer in (self.layers[_IMAGE], *results.values()):
                stack.enter_context(redrawing_once(layer))
            self.layers[_IMAGE].data = picture
            self.shown = _FieldLayers(field, image_source(self.layers[_IMAGE], 0, "auto"), self.save)
            for role, labels in field.review.labels.items():
                if role in results:
                    results[role].data = labels
            self.shown.attach(results)
