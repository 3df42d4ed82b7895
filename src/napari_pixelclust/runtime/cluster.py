"""Send work to a `dask.distributed` cluster, while a client is in use."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..core.errors import InputError
from ..core.progress import report

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def using_client(client: Any) -> Iterator[None]:
    """Send the enclosed code's portable work to this Dask client. With None, work stays in this process."""
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)


def current_client() -> Any:
    """Return the Dask client that is in use, or None."""
    return _client.get()


@contextmanager
def connected_to(address: str | None) -> Iterator[Any]:
    """Yield a client of the scheduler at this address, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs dask.distributed: pip install 'napari-pixelclust[cluster]'.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler {address!r}: {error}.") from error
    with client:
        yield client


def as_finished(
    work: Callable[[Any], Any], items: Sequence[Any], while_waiting: Callable[[], None]
) -> Iterator[tuple[int, Any]]:
    """Yield each item's number and its finished future. The scheduler repeats the work of a worker that dies."""
    from distributed import as_completed

    client = current_client()
    numbers = {future: number for number, future in enumerate(client.map(work, items, pure=False))}
    finished = as_completed(numbers, loop=client.loop)
    try:
        while numbers:
            while not finished.has_ready():
                while_waiting()
                time.sleep(0.02)
            future = next(finished)
            yield numbers.pop(future), future
    finally:
        client.cancel(list(numbers))


def map_on_cluster(work: Callable[[Any], Any], items: Sequence[Any], stage: str) -> list[Any]:
    """Run `work` on the cluster for each item, and return the answers in order."""
    answers: dict[int, Any] = {}

    def tell() -> None:
        report(stage, len(answers) / len(items))

    for number, future in as_finished(work, items, tell):
        answers[number] = future.result()
        tell()
    return [answers[number] for number in range(len(items))]
