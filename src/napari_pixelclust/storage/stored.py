"""What the formats that users store have in common: a name, a version, strict checks and plain refusals."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..core.errors import InputError
from .atomic import replacing

MAX_BYTES = 64 << 20
_MAX_DIGITS = 100  # with far longer integers, arithmetic with floats would overflow

Label = Annotated[int, Field(ge=1, le=65535)]


class Strict(BaseModel):
    """A part of a stored file, in which a misspelt key is refused, not passed over."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Header(BaseModel):
    format: str
    version: int = Field(ge=1)


class Stored(_Header, Strict):
    """The top of a file. A subclass names its kind, and the version that is written."""

    KIND: ClassVar[str]
    VERSION: ClassVar[int]

    @classmethod
    def content(cls, **fields: Any) -> dict[str, Any]:
        """Check the fields, and return them under this format's header, ready for JSON."""
        return cls(format=f"napari-pixelclust {cls.KIND}", version=cls.VERSION, **fields).model_dump(mode="json")

    @classmethod
    def checked(cls, content: Any) -> Self:
        """Check parsed JSON: first its format and version, then its fields."""
        header = _Header.model_validate(content)
        if header.format != f"napari-pixelclust {cls.KIND}":
            raise ValueError(f"its format is {header.format!r}, not 'napari-pixelclust {cls.KIND}'")
        if header.version > cls.VERSION:
            raise ValueError(
                f"it has format version {header.version}; upgrade napari-pixelclust, which reads up to {cls.VERSION}"
            )
        return cls.model_validate(content)


def plain(value: Any) -> Any:
    """Convert named tuples to dicts and arrays to lists, for JSON."""
    if isinstance(value := value._asdict() if hasattr(value, "_asdict") else value, Mapping):
        return {name: plain(part) for name, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def write_stored(content: Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Write JSON atomically."""
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_stored(path: str | PathLike[str]) -> Any:
    """Read a JSON file of at most `MAX_BYTES`."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
    return parsed(Path(path).read_bytes())


def parsed(content: bytes) -> Any:
    """Parse JSON, refusing repeated keys and huge integers."""
    try:
        return json.loads(content, parse_int=_whole_number, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"its JSON is cut short or mistyped ({error})") from error


def _whole_number(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise ValueError(f"it has a number of {len(digits)} digits")
    return int(digits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that appears twice, since only the last would count."""
    if len(content := dict(pairs)) < len(pairs):
        raise ValueError(f"it has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return content


@contextmanager
def refusing(kind: str, path: str | PathLike[str], also: type[Exception] = ValueError) -> Iterator[None]:
    """Turn whatever is wrong with a file into one `InputError`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"Cannot load the {kind} {path}: {place}: {first['msg']}.") from error
    except (OSError, ValueError, RecursionError, also) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot load the {kind} {path}: {cause or 'it is damaged'}.") from error
