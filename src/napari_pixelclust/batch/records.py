"""What a batch remembers of each finished image, so that the same command resumes."""

import base64
import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..storage.atomic import replacing

STATE = ".pixelclust"
_FORMAT = {"format": "napari-pixelclust batch record", "version": 1}
_OPTIONAL = {".objects.csv", ".outlines.geojson"}
_MAX_HASHED = 1 << 26


class Record(NamedTuple):
    """An image's part of the summary's row, and what it was made from and into."""

    fingerprint: str
    sizes: dict[str, int]
    row: dict[str, Any]
    thumbnail: str


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def identity_of(file: Path) -> str:
    """Its content. Reading a slide would cost a pass, so there it is the sizes and the times of change."""
    if file.is_file() and file.stat().st_size <= _MAX_HASHED and file.suffix.lower() not in (".mrxs", ".vms", ".vmu"):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    states = ((path, path.stat()) for path in sorted({file, *_files_in(file), *_files_in(file.with_suffix(""))}))
    return digest([(path.name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for path, state in states])


def _files_in(path: Path) -> list[Path]:
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in _files_in(path)) if path.is_dir() else path.stat().st_size


class Ledger:
    """The record of the image that has this name below `out`."""

    def __init__(self, out: Path, name: Path) -> None:
        self._stem = out / name
        self._path = out / STATE / f"{digest(name.as_posix())[:32]}.json"

    def finished(self, fingerprint: str) -> Record | None:
        """The record, if it is of this recipe and input and all its files are there."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            content = json.loads(self._path.read_bytes())
            record = Record(*(content[name] for name in Record._fields))
            if _FORMAT.items() <= content.items() and record.fingerprint == fingerprint:
                return record if self._sizes(record.sizes) == record.sizes else None
        return None

    def forget(self) -> None:
        """Before any file is replaced. Files that the next run may not write would no longer fit its labels."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            earlier = json.loads(self._path.read_bytes())["sizes"]
            for ending in _OPTIONAL.intersection(earlier):
                Path(f"{self._stem}{ending}").unlink()
        self._path.unlink(missing_ok=True)

    def remember(self, fingerprint: str, endings: Iterable[str], row: dict[str, Any], thumbnail: bytes) -> Record:
        """After all files are written. The row comes back as it will be read later."""
        row = json.loads(json.dumps(row, default=lambda value: value.tolist()))
        record = Record(fingerprint, self._sizes(endings), row, base64.b64encode(thumbnail).decode())
        with replacing(self._path) as temporary:
            temporary.write_text(json.dumps(_FORMAT | record._asdict()), encoding="utf-8")
        return record

    def _sizes(self, endings: Iterable[str]) -> dict[str, int]:
        return {ending: _size(Path(f"{self._stem}{ending}")) for ending in endings}
