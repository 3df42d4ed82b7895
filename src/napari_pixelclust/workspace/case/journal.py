"""A case's events, one to a line, in a file that only grows. Any number of windows may share it."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
from pydantic import JsonValue, TypeAdapter, ValidationError

from ...core.errors import InputError
from ...storage.atomic import replacing
from ...storage.stored import refusing
from .events import EVENT, Event, Header, Step, Travel, Viewing

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)
_PATIENCE = 10  # seconds to wait for another window's write


class Journal:
    """The steps that stand, as of the last `catch_up`.

    Attributes
    ----------
    images_by_case
        The keys of the images of each case in the output folder. A journal belongs to the one that has most of its own.
    revision
        Grows whenever the steps change.
    damaged
        The number of lines that could not be read.
    """

    def __init__(self, folder: Path, case: str, task: str, images_by_case: Mapping[str, Set[str]]) -> None:
        self.folder, self._case, self._task, self.images_by_case = folder, case, task, images_by_case
        self.steps: list[Step] = []
        self.viewing: Viewing | None = None
        self.revision = self.damaged = self._read_to = 0
        self._undone: list[list[Step]] = []
        self._path: Path | None = None
        self._lock = filelock.FileLock(folder / "lock", timeout=_PATIENCE)

    def catch_up(self) -> None:
        """Read what has been written since the last call. A line that has no end yet is left for later."""
        if not (path := self._path or self._find()):
            return
        with refusing("review", path):
            if path.stat().st_size == self._read_to:
                return
            with path.open("rb") as file:
                self._read_to = self._read_to or len(file.readline())
                file.seek(self._read_to)
                lines = [line for line in file if line.endswith(b"\n")]
        self._path, self._read_to = path, self._read_to + sum(map(len, lines))
        for line in filter(bytes.strip, lines):
            try:
                self._take(EVENT.validate_json(line))
            except ValidationError:
                self.damaged += 1

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other windows from writing, so that what is appended can rest on all that they wrote."""
        try:
            self.folder.mkdir(exist_ok=True)
            with self._lock:
                self.catch_up()
                yield
        except filelock.Timeout:
            raise InputError("Another window is still writing to this case. Try again.") from None
        except OSError as error:
            raise InputError(
                f"Nothing was saved, since {self.folder} cannot be written to: {error.strerror}."
            ) from error

    def append(self, *events: Event) -> None:
        """Add events. They are on disk when this returns."""
        with self.held(), (self._path or self._create()).open("ab") as file:
            unfinished = file.tell() > self._read_to  # a writer was killed in the middle of a line
            file.write(b"\n" * unfinished + b"".join(EVENT.dump_json(event) + b"\n" for event in events))
            file.flush()
            os.fsync(file.fileno())
        self.catch_up()

    def _take(self, event: Event) -> None:
        if isinstance(event, Viewing):
            self.viewing = event
            return
        self.revision += 1
        if not isinstance(event, Travel):
            self.steps.append(event)
            self._undone.clear()
        elif event.event == "redo":
            self.steps += self._undone.pop() if self._undone else []
        elif self.steps:
            start = max((number for number, step in enumerate(self.steps) if not step.joined), default=0)
            self._undone.append(self.steps[start:])
            del self.steps[start:]

    def _find(self) -> Path | None:
        """Look for the journal of these images. Names only break a tie, since folders are renamed."""
        owned = []
        for path in sorted(self.folder.glob("*.jsonl")):
            header, images = _subject_of(path, path.stat().st_size)
            claims = {
                name: (len(images & own), bool(header and header.case == name))
                for name, own in self.images_by_case.items()
            }
            claim = claims[self._case]
            if (
                claim[0]
                and max(claims, key=claims.__getitem__) == self._case
                and (not header or header.task == self._task)
            ):
                owned.append((claim, path))
        return max(owned)[1] if owned else None

    def _create(self) -> Path:
        images = sorted(key for key in self.images_by_case[self._case] if not key.startswith("name "))
        line = json.dumps(Header.content(case=self._case, task=self._task, images=images)).encode() + b"\n"
        readable = re.sub(r"\W+", "_", self._case)[-40:]
        self._path, self._read_to = self.folder / f"{readable}-{hashlib.sha256(line).hexdigest()[:8]}.jsonl", len(line)
        with replacing(self._path) as temporary:
            temporary.write_bytes(line)
        return self._path


@functools.lru_cache
def _subject_of(path: Path, size: int) -> tuple[Header | None, frozenset[str]]:
    """Read a journal's header, unless it is damaged, and the keys of all the images that it tells of."""
    header = None
    with refusing("review", path):
        content = path.read_bytes()
        with suppress(ValidationError):  # a later version is refused by another error
            header = Header.checked(_JSON.validate_json(content.partition(b"\n")[0]))
    keys = {json.loads(key) for key in re.findall(rb'"key":("(?:[^"\\\n]|\\.)*")', content)}
    return header, frozenset({*keys, *(header.images if header else ())})
