"""Measure labelled objects, in the units that the image has."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from annotated_types import Gt, Unit

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.image_file import ImageFile
from .objects import sizes_and_centres

PixelSize = Annotated[
    float | Mapping[str, float] | None,
    Gt(0),
    Unit("µm"),
    "Micrometres a pixel, for areas in µm². By default the image's own.",
]


class AreaUnit(NamedTuple):
    """The ending of an area's column, and a pixel's height and width in the matching unit of length."""

    suffix: str
    sides: tuple[float, float]

    @property
    def pixel_area(self) -> float:
        return self.sides[0] * self.sides[1]

    @property
    def length_suffix(self) -> str:
        return self.suffix.removesuffix("2")


def area_unit(image: Any, pixel_size: PixelSize) -> AreaUnit:
    """Choose square micrometres if the argument or the file gives a pixel size, and otherwise pixels."""
    if pixel_size is None and isinstance(image, ImageFile):
        pixel_size = image.pixel_size
    if pixel_size is None:
        return AreaUnit("px", (1, 1))
    sides = [pixel_size.get(axis) for axis in "YX"] if isinstance(pixel_size, Mapping) else [pixel_size] * 2
    lengths = [float(side) for side in sides if isinstance(side, int | float | np.number) and 1e-9 < side < 1e9]
    if len(lengths) < 2:
        raise InputError(
            f"pixel_size must be micrometres, from 1e-9 to 1e9, or a dict of them for 'Y' and 'X', not {pixel_size!r}."
        )
    return AreaUnit("um2", (lengths[0], lengths[1]))


def object_table(label_image: Array, labels: Any, unit: AreaUnit) -> pd.DataFrame:
    """Make a row for each of these labels of a (rows, columns) image: its centre in pixels, and its area."""
    labels = np.asarray(labels, int)
    sizes, y, x = sizes_and_centres(label_image, max(int(label_image.max()), labels.max(initial=0)))[:, labels]
    return pd.DataFrame({"label": labels, "y": y, "x": x, f"area_{unit.suffix}": sizes.astype(int) * unit.pixel_area})
