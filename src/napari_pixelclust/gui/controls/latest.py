"""Work that is asked for again and again, of which only the newest answer matters."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, QTimer

from ...core.errors import InputError
from .jobs import Job


class Latest:
    """One job at a time. Requests made meanwhile become one, and an answer that they have outdated is dropped.

    `prepare` runs on the GUI thread, once the event that asked is over, and returns the work or None. With an `owner`,
    it all ends when that does.
    """

    def __init__(
        self,
        prepare: Callable[[], Callable[[], Any] | None],
        deliver: Callable[[Any], None],
        on_failed: Callable[[str], None],
        owner: QObject | None = None,
    ) -> None:
        self._prepare, self._deliver, self._on_failed, self._owner = prepare, deliver, on_failed, owner
        self._job: Job | None = None
        self._wanted = self._outdated = self._ended = False
        if owner:
            owner.destroyed.connect(lambda: setattr(self, "_ended", True))

    @property
    def busy(self) -> bool:
        return not self._ended and (self._wanted or self._job is not None)

    def request(self, *_: Any) -> None:
        self.drop()
        if QCoreApplication.instance():
            self._wanted = True
            QTimer.singleShot(0, lambda: self._start())

    def drop(self) -> None:
        """Cancel earlier requests, so that no answer to them will arrive."""
        self._wanted, self._outdated = False, True
        if self._job:
            self._job.cancel()

    def close(self) -> None:
        """End it all, and let go of the callbacks, whose objects may hold images."""
        self.drop()
        self._ended, self._prepare = True, lambda: None
        self._deliver = self._on_failed = lambda _: None

    def _start(self) -> None:
        if self._job or self._ended or not self._wanted:
            return
        self._wanted = self._outdated = False
        try:
            if work := self._prepare():
                self._job = Job(self._owner or QCoreApplication.instance(), work, self._done, self._failed)
        except InputError as error:
            self._on_failed(str(error))

    def _done(self, answer: Any) -> None:
        self._job = None
        self._deliver(answer)

    def _failed(self, problem: str) -> None:
        self._job = None
        if not self._outdated:
            self._on_failed(problem)
        self._start()
