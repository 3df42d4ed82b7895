"""A case's events, one to a line, in a file that only grows. Any number of windows may share it."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
from pydantic import ValidationError

from ...core.errors import InputError
from ...storage.atomic import replacing
from ...storage.stored import parsed, refusing
from .events import EVENT, Event, Header, Step, Travel, Viewing

_PATIENCE = 10  # seconds to wait for another window's write


class Journal:
    """The steps that stand, as of the last `catch_up`.

    Attributes
    ----------
    revision
        Grows whenever the steps change.
    damaged
        The number of lines that could not be read.
    """

    def __init__(self, folder: Path, header: Callable[[], Header], other_cases: Collection[str]) -> None:
        self.folder, self._header, self._other_cases = folder, header, other_cases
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
        """Look for the journal of these images. It is under another name if their folder was renamed."""
        if not (paths := sorted(self.folder.glob("*.jsonl"))):
            return None
        own, candidates = self._header(), []
        for path in paths:
            with refusing("review", path), path.open("rb") as file:
                header = Header.checked(parsed(file.readline()))
            if (
                header.task == own.task
                and set(header.images) & set(own.images)
                and header.case not in self._other_cases
            ):
                candidates.append((header.case != own.case, path))
        return min(candidates)[1] if candidates else None

    def _create(self) -> Path:
        header = self._header()
        line = json.dumps(header.model_dump(mode="json")).encode() + b"\n"
        readable = re.sub(r"\W+", "_", header.case)[-40:]
        self._path, self._read_to = self.folder / f"{readable}-{hashlib.sha256(line).hexdigest()[:8]}.jsonl", len(line)
        with replacing(self._path) as temporary:
            temporary.write_bytes(line)
        return self._path
