"""What the units and labels of an image's axes say about the spacing of its pixels."""

import math
from collections.abc import Iterable
from typing import Any

import pint

_TIME_LABELS = ("t", "time", "frame")


def spacing_of(scale: Iterable[float], units: Iterable[Any], labels: Iterable[str]) -> list[float]:
    """Give each axis's step: in micrometres if it is a length, and infinity if its label or unit says time."""
    spacing = []
    for step, unit, label in zip(scale, units, labels, strict=True):
        one = pint.Quantity(1, str(unit))
        is_time = label.lower() in _TIME_LABELS or one.is_compatible_with("s")
        size = one.to("um").magnitude if one.is_compatible_with("um") else 1
        spacing.append(math.inf if is_time else abs(float(step)) * size)
    return spacing
