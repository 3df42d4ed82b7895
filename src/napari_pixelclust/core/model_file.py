"""The JSON form of a fitted model. docs/api.md describes it."""

import json
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .atomic import replacing
from .costs import Distance
from .errors import InputError
from .memberships import Fuzziness
from .steps import Illumination, MinRegion, Outliers, Smoothing, Steps

VERSION = 2
MOST_BYTES = 64 << 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Fuzziness(_Strict):
    m: float = Field(gt=1)
    decay: float = Field(ge=0)
    losers_keep: float = Field(default=1.0, ge=0, le=1)
    rival_keeps: float = Field(default=1.0, ge=0, le=1)
    possibilistic: bool = False


class _Distance(_Strict):
    power: float = Field(ge=1)
    transforms: list[list[list[float]]]
    offsets: list[float]


class _Steps(_Strict):
    illumination: Illumination
    smoothing: Smoothing
    min_region: MinRegion
    outliers: Outliers


class _Header(BaseModel):
    format: Literal["napari-pixelclust model"]
    version: int = Field(ge=1)


class _ModelFile(_Header, _Strict):
    method: str
    features: str
    channels: int = Field(ge=1, le=65535)
    dtype: str
    white: float = Field(gt=0)
    fuzziness: _Fuzziness | None
    classes: list[Annotated[int, Field(ge=1, le=65535)]] = Field(min_length=1)
    centers: list[list[float]]
    # Version 1 has none of these.
    distance: _Distance | None = None
    context: dict[str, int | float] | None = None
    steps: _Steps = _Steps(**Steps()._asdict())

    @model_validator(mode="after")
    def _a_class_a_center(self) -> Self:
        if len(self.classes) != len(self.centers):
            raise ValueError(f"it has {len(self.centers)} centers but {len(self.classes)} classes")
        if distance := self.distance:
            k, d = len(self.centers), len(self.centers[0])
            if np.shape(distance.transforms) not in ((k, 1, d), (k, d, d)) or len(distance.offsets) != k:
                raise ValueError(f"its distance does not fit {k} centers of {d} feature(s)")
        return self


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(part) for name, part in value._asdict().items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def write_model(fields: dict[str, Any], path: str | PathLike[str]) -> None:
    plain = {name: _plain(value) for name, value in fields.items()}
    stored = _ModelFile(format="napari-pixelclust model", version=VERSION, **plain)
    with replacing(path) as temporary:
        temporary.write_text(stored.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_model(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        if Path(path).stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MB")
        content = json.loads(Path(path).read_bytes())
        if (version := _Header.model_validate(content).version) > VERSION:
            raise ValueError(f"it has format version {version}; upgrade napari-pixelclust, which reads up to {VERSION}")
        fields = _ModelFile.model_validate(content).model_dump(exclude={"format", "version"})
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"Cannot load the model {path}: {place}: {first['msg']}.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot load the model {path}: {error}.") from error
    fuzziness, distance = fields["fuzziness"], fields["distance"]
    return fields | {
        "fuzziness": fuzziness and Fuzziness(**fuzziness),
        "distance": distance
        and Distance(distance["power"], np.array(distance["transforms"]), np.array(distance["offsets"])),
        "steps": Steps(**fields["steps"]),
    }
