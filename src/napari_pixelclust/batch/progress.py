"""The progress of a batch, with the time left."""

import time
from dataclasses import dataclass, field
from typing import Any

from ..core.progress import current_listener
from ..runtime.kernel import COMPILING

_PACE_WINDOW = 50  # the time left is judged by this many of the latest images
_MAX_IN_SECONDS = 90  # a longer time is given in minutes


class StopError(BaseException):
    """Carries whatever a listener raises past the handling of a file's own errors."""


@dataclass
class Progress:
    """Turns the reports from within an image into those of the batch, with the time left."""

    stage: str
    total: int
    done: int = 0
    _listener: Any = field(default_factory=current_listener)
    _recent: list[float] = field(default_factory=list)
    _pass: tuple[str, float] = ("", 0.0)

    def advance(self) -> None:
        self.done += 1
        self._recent = [*self._recent[-_PACE_WINDOW:], time.monotonic()]
        self.tell()

    def tell(self) -> None:
        left = ""
        if len(recent := self._recent) > 1 and self.done < self.total:
            left = _time_left((recent[-1] - recent[0]) / (len(recent) - 1) * (self.total - self.done))
        self._send(f"{self.stage}: {self.done:,} of {self.total:,}{left}", self.done / self.total)

    def within_image(self, stage: str, fraction: float | None) -> None:
        if stage == COMPILING:
            self._send(stage, self.done / self.total)
        else:
            self.tell()

    def within_slide(self, stage: str, fraction: float | None) -> None:
        if stage == COMPILING:
            return self._send(stage, None)
        if self._pass[0] != stage or not fraction:
            self._pass = stage, time.monotonic()
        left = _time_left((time.monotonic() - self._pass[1]) * (1 / fraction - 1)) if fraction else ""
        return self._send(f"Image {self.done + 1:,} of {self.total:,}: {stage.lower()}{left}", fraction)

    def _send(self, text: str, fraction: float | None) -> None:
        try:
            if self._listener:
                self._listener(text, fraction)
        except Exception as error:
            raise StopError from error


def _time_left(seconds: float) -> str:
    return f", about {seconds:.0f} s left" if seconds < _MAX_IN_SECONDS else f", about {seconds / 60:.0f} min left"
