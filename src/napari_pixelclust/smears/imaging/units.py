"""Measure labelled objects, in the units that the image has."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.image_file import ImageFile
from .objects import sizes_and_centres

PixelSize = float | Mapping[str, float] | None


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
    """Square micrometres if the argument or the file gives a pixel size, and otherwise pixels."""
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


def object_table(labels: Array, count: int, unit: AreaUnit) -> pd.DataFrame:
    """A row for each of labels 1 to `count`: its centre in pixels, and its area."""
    sizes, y, x = sizes_and_centres(labels, count)[:, 1:]
    areas = sizes.astype(int) * unit.pixel_area
    return pd.DataFrame({"label": np.arange(1, count + 1), "y": y, "x": x, f"area_{unit.suffix}": areas})
