"""What a batch remembers of each finished image: what it was made from, and into. docs/batch.md has the format."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...io.companions import files_in, files_of
from ...storage.atomic import replacing

STATE = ".pixelclust"
RECORD_FORMAT = "napari-pixelclust batch record"
DAMAGE = (OSError, ValueError, TypeError, KeyError, AttributeError)  # a record that raises one is no record
_HEADER = {"format": RECORD_FORMAT, "version": 2}
_RUN_HEADER = {"format": "napari-pixelclust batch run", "version": 1}
_MAX_HASHED = 1 << 26
_SAMPLED_BLOCKS, _BLOCK_BYTES = 64, 4096


class Record(NamedTuple):
    """One finished image.

    Attributes
    ----------
    name
        Its results are at this path below the output folder, followed by each ending in `files`.
    input, relative_input
        The image's path: absolute, and relative to the output folder. Both, like `name`, have forward slashes.
    identity
        What `identity_of` gave for it. Empty if that is not known.
    task, options
        Those of the recipe.
    fingerprint
        Of the recipe, the batch's options and the package's code and weights.
    files
        By ending, the `checksum` of each result as it was written.
    row
        Its part of the summary's row.
    thumbnail
        A JPEG in base 64.
    """

    name: str
    input: str
    relative_input: str
    identity: str
    task: str
    options: dict[str, Any]
    fingerprint: str
    files: dict[str, str]
    row: dict[str, Any]
    thumbnail: str

    def path(self, out: Path, ending: str) -> Path:
        return out / f"{self.name}{ending}"

    def find_input(self, out: Path) -> Path:
        """Return where the image is now, also after it was moved with the results. The file may be missing."""
        places = dict.fromkeys([Path(self.input), Path(os.path.normpath(out.absolute() / self.relative_input))])
        found = [place for place in places if os.path.exists(place)]
        if len(found) > 1:
            found.sort(key=lambda place: not self.is_of(place))
        return found[0] if found else Path(self.input)

    def is_of(self, file: Path) -> bool:
        """Tell whether a file is the image that this was made from."""
        with suppress(OSError):
            return identity_of(file) == self.identity
        return False


class RunRecord(NamedTuple):
    """The checksums of the files that describe a whole run, and by name the identity of each image in them."""

    files: dict[str, str]
    images: dict[str, str]


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def checksum(path: Path) -> str | None:
    """Return the SHA-256 of a file or of a folder's files, or None if there is nothing to read."""
    if os.path.isdir(path):
        return digest({file.relative_to(path).as_posix(): checksum(file) for file in files_in(path)})
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def identity_of(image: Path) -> str:
    """Digest an image's content.

    Reading a slide would cost a pass. Its identity is a digest of samples of its content, which a copy shares, then a
    dash, and then a digest of its sizes and times of change.
    """
    files = files_of(image)
    if files == [image] and image.stat().st_size <= _MAX_HASHED and image.is_file():
        return hashlib.sha256(image.read_bytes()).hexdigest()
    states = [(path, path.stat()) for path in sorted({image, *files})]
    times = digest([(path.name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for path, state in states])
    return f"{_sampled_digest({path: state.st_size for path, state in states if path.is_file()})}-{times}"


def content_key(identity: str) -> str:
    """Give the part of an identity that stays the same when an image is copied or renamed."""
    return identity.partition("-")[0]


def _sampled_digest(sizes: Mapping[Path, int]) -> str:
    """Digest the sizes of some files, and blocks from all over the largest."""
    sampled = hashlib.sha256(repr(sorted(sizes.values())).encode())
    for path in sorted(sizes, key=sizes.__getitem__)[-1:]:
        with path.open("rb") as file:
            for block in range(_SAMPLED_BLOCKS):
                file.seek(sizes[path] * block // _SAMPLED_BLOCKS)
                sampled.update(file.read(_BLOCK_BYTES))
    return sampled.hexdigest()


def input_paths(file: Path, out: Path) -> dict[str, Any]:
    """Return the two fields of a record that say where its image is."""
    same_drive = file.absolute().drive.lower() == out.absolute().drive.lower()
    absolute = Path(os.path.abspath(file))  # noqa: PTH100 - links keep the name that the user gave
    relative = Path(os.path.relpath(absolute, out)) if same_drive else absolute
    return {"input": absolute.as_posix(), "relative_input": relative.as_posix()}


def record_path(out: Path, name: str) -> Path:
    return out / STATE / f"{digest(name)[:32]}.json"


def stored_records(out: Path) -> dict[Path, dict[str, Any]]:
    """Read the folder's records of any version, by path."""
    found = {}
    for path in sorted((out / STATE).glob("?" * 32 + ".json")):
        with suppress(*DAMAGE):
            if (content := json.loads(path.read_bytes()))["format"] == RECORD_FORMAT:
                found[path] = content
    return found


def record_from(content: Mapping[str, Any]) -> Record | None:
    """Check the stored form of this version. A record says what may be moved, so it must stay inside the folder."""
    with suppress(*DAMAGE):
        record = Record(*(content[name] for name in Record._fields))
        paths = [record.path(Path(), ending) for ending in record.files.keys()]  # noqa: SIM118 - a list is damage
        if _HEADER.items() <= content.items() and not any(path.anchor or ".." in path.parts for path in paths):
            return record
    return None


def read_record(out: Path, name: str) -> Record | None:
    with suppress(*DAMAGE):
        return record_from(json.loads(record_path(out, name).read_bytes()))
    return None


def write_record(record: Record, out: Path) -> None:
    _write(_HEADER | record._asdict(), record_path(out, record.name))


def read_run(out: Path) -> RunRecord:
    with suppress(*DAMAGE):
        content = json.loads((out / STATE / "run.json").read_bytes())
        if _RUN_HEADER.items() <= content.items():
            return RunRecord(dict(content["files"]), dict(content["images"]))
    return RunRecord({}, {})


def write_run(run: RunRecord, out: Path) -> None:
    _write(_RUN_HEADER | run._asdict(), out / STATE / "run.json")


def _write(content: Mapping[str, Any], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content), encoding="utf-8")
