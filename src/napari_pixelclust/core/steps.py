"""The optional steps around a method, which a model repeats on every image that it labels."""

from typing import Annotated, Literal, NamedTuple

from annotated_types import Ge, Le

Illumination = Annotated[bool, "Before clustering, divide out lighting that changes smoothly over the field."]
Smoothing = Annotated[float, Ge(0), Le(100), "Before clustering, blur by a Gaussian of this many pixels (sigma)."]
MinRegion = Annotated[int, Ge(0), "After clustering, regions of fewer pixels than this join their surroundings."]
Outliers = Annotated[
    Literal["ignore", "keep"], "Whether isolated pixels with extreme values (hot pixels) may steer the fit."
]


class Steps(NamedTuple):
    """The arguments of `segment` of these names. Hot pixels matter because they must not spread to neighbours."""

    illumination: Illumination = False
    smoothing: Smoothing = 0.0
    min_region: MinRegion = 0
    outliers: Outliers = "ignore"
