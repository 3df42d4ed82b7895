"""Progress reports from a running job. A listener cancels the job by raising."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, fraction: float | None = None) -> None:
    """Tell the listener, if there is one, what is being done and how much of it is finished."""
    if listener := _listener.get():
        listener(stage, fraction)


def current_listener() -> Listener | None:
    """Return the listener of the running code, if it has one."""
    return _listener.get()


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    """Send the reports of the enclosed code to `listener`. It may be called from several threads."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
