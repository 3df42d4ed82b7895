"""An analysis of a layer, as the record that its layers carry and the metrics dock shows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from napari.layers import Image, Layer
from psygnal import Signal

from ...core.errors import InputError
from ...smears.analysis import MALARIA, Analysis
from ...smears.review import Review
from ..inputs.image_source import ImageSource, image_source, pixel_size_of

SMEAR_KEY, ROLE_KEY = "pixelclust_smear", "pixelclust_role"


@dataclass(eq=False)
class SmearRun:
    """An analysis, and its corrections.

    Attributes
    ----------
    result
        The `Film` or `Smear` of the review when it was last measured.
    colour_by
        A column of that one's table.
    edited, measured
        Signals: the review has changed, and `result` has caught up with it.
    """

    analysis: Analysis
    source: ImageSource
    settings: dict[str, Any]
    review: Review
    colour_by: str = "kind"
    editing: Any = None
    edited: ClassVar[Signal] = Signal()
    measured: ClassVar[Signal] = Signal()

    def __post_init__(self) -> None:
        self.result = self.review.result()
        self.white = float(np.nanpercentile(self.review.image[::8, ::8], 99)) or 1.0

    def __deepcopy__(self, memo: Any) -> None:
        """A duplicate of one of its layers is plain labels."""

    @property
    def measurements(self) -> list[str]:
        """The columns by which cells can be ordered or coloured."""
        return list(self.result.table.select_dtypes(["number", "bool"]).filter(regex="^(?!(label|y|x|.*_automatic)$)"))

    def layers_among(self, layers: Iterable[Layer]) -> dict[str, Layer]:
        """Its own, by their role."""
        return {layer.metadata[ROLE_KEY]: layer for layer in layers if smear_run_of(layer) == self}


def smear_work(analysis: Analysis, layer: Image, options: Mapping[str, Any]) -> Callable[[], SmearRun]:
    """Looks at the layer now, and leaves the work to a function that can run off the GUI thread."""
    source, settings = image_source(layer, None, "auto"), analysis.checked(options)
    if analysis is MALARIA and not layer.rgb:
        raise InputError("The layer is not RGB. Colour is needed to tell the stains apart.")
    if layer.ndim > 2:
        raise InputError(f"The layer is a stack of shape {source.label_shape}. Give one field at a time.")
    if settings["pixel_size"] is None:
        settings["pixel_size"] = pixel_size_of(source)

    def work() -> SmearRun:
        image = source.read()
        review = analysis.review_type(analysis.run(image, settings), np.asarray(image), settings)
        return SmearRun(analysis, source, settings, review)

    return work


def smear_run_of(layer: Layer) -> SmearRun | None:
    run = layer.metadata.get(SMEAR_KEY)
    return run if isinstance(run, SmearRun) else None
