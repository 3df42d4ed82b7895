"""Work off the GUI thread, with progress and Cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject
from superqt.utils import FunctionWorker

from ...core.errors import InputError
from ...core.progress import reporting_to
from ...runtime.kernel import COMPILING
from ...runtime.threads import on_large_stack

CANCELLED = "Cancelled."


class _CancelledError(Exception):
    pass


class Job(QObject):
    """Runs `work` at once. Unless `parent` is gone, `on_done` follows on the GUI thread, or on any error `on_failed`.

    It is a function worker because a generator worker loses some errors.
    """

    def __init__(
        self,
        parent: QObject | None,
        work: Callable[[], Any],
        on_done: Callable[[Any], None],
        on_failed: Callable[[str], None],
    ) -> None:
        super().__init__(parent)
        self.progress: tuple[str, float | None] = ("Reading", None)
        self._on_done, self._on_failed = on_done, on_failed
        stop = self._stop = threading.Event()
        self.destroyed.connect(lambda: stop.set())
        # Qt's threads have 512 kB of stack on macOS, and its setting does not reach those that napari has started.
        self._worker = FunctionWorker(self._attempt, lambda: on_large_stack(work))
        self._worker.returned.connect(self._finish)
        self._worker.start()

    def cancel(self) -> None:
        self._stop.set()

    def _listen(self, stage: str, fraction: float | None) -> None:
        if self._stop.is_set() and stage != COMPILING:  # the compiler is not to be interrupted
            raise _CancelledError
        self.progress = stage, fraction

    def _attempt(self, work: Callable[[], Any]) -> tuple[Any, str]:
        """Do the work, and return its answer and "", or else None and a plain message."""
        try:
            with reporting_to(self._listen):
                return work(), ""
        except _CancelledError:
            return None, CANCELLED
        except InputError as error:
            return None, str(error)
        except MemoryError:
            return None, "There is not enough memory for this image."
        except Exception as error:
            logging.getLogger(__name__).exception("A run failed")
            return None, f"The run failed: {str(error) or type(error).__name__}"

    def _finish(self, outcome: tuple[Any, str]) -> None:
        answer, problem = outcome
        on_done, on_failed = self._on_done, self._on_failed
        del self._worker, self._on_done, self._on_failed  # they hold the image
        self.deleteLater()
        if not problem:
            problem = CANCELLED if self._stop.is_set() else self._attempt(lambda: on_done(answer))[1]
        if problem:
            on_failed(problem)
