"""The JSON form of a fitted model. docs/api.md describes it."""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.steps import Illumination, MinRegion, Outliers, Smoothing, Steps
from ..numerics.costs import Distance
from ..numerics.memberships import Fuzziness
from ..storage.stored import Label, Stored, Strict, plain


class _Fuzziness(Strict):
    m: float = Field(gt=1)
    decay: float = Field(ge=0)
    losers_keep: float = Field(default=1.0, ge=0, le=1)
    rival_keeps: float = Field(default=1.0, ge=0, le=1)
    possibilistic: bool = False


class _Distance(Strict):
    power: float = Field(ge=1)
    transforms: list[list[list[float]]]
    offsets: list[float]


class _Steps(Strict):
    illumination: Illumination
    smoothing: Smoothing
    min_region: MinRegion
    outliers: Outliers


class _ModelFile(Stored):
    KIND: ClassVar[str] = "model"
    VERSION: ClassVar[int] = 2

    method: str
    features: str
    channels: int = Field(ge=1, le=65535)
    dtype: str
    white: float = Field(gt=0)
    fuzziness: _Fuzziness | None
    classes: list[Label] = Field(min_length=1)
    centers: list[list[float]]
    # Version 1 has none of these.
    distance: _Distance | None = None
    context: dict[str, int | float] | None = None
    steps: _Steps = _Steps(**Steps()._asdict())
    steered: bool = False

    @model_validator(mode="after")
    def _a_class_a_center(self) -> Self:
        if len(self.classes) != len(self.centers):
            raise ValueError(f"it has {len(self.centers)} centers but {len(self.classes)} classes")
        if distance := self.distance:
            k, d = len(self.centers), len(self.centers[0])
            if np.shape(distance.transforms) not in ((k, 1, d), (k, d, d)) or len(distance.offsets) != k:
                raise ValueError(f"its distance does not fit {k} centers of {d} feature(s)")
        return self


def model_content(fields: dict[str, Any]) -> dict[str, Any]:
    """Convert the fields of a `Model` to their stored form."""
    content = _ModelFile.content(**plain(fields))
    return content if content["steered"] else {key: value for key, value in content.items() if key != "steered"}


def model_fields(content: Any) -> dict[str, Any]:
    """Check the stored form, and convert it to the fields of a `Model`."""
    fields = _ModelFile.checked(content).model_dump(exclude={"format", "version"})
    fuzziness, distance = fields["fuzziness"], fields["distance"]
    return fields | {
        "fuzziness": fuzziness and Fuzziness(**fuzziness),
        "distance": distance
        and Distance(distance["power"], np.array(distance["transforms"]), np.array(distance["offsets"])),
        "steps": Steps(**fields["steps"]),
    }
