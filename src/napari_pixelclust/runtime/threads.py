"""Run serial kernels over blocks on a thread pool."""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import numba

from ..core.progress import report, reporting_to
from .cluster import current_client, map_on_cluster

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_SHARES_PER_REMOTE_THREAD = 4
_STACK_BYTES = 16 << 20  # numba's compiler recurses deeply
_limit: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)


class Portable(tuple[Item, ...]):
    """Large items whose work reads its own pixels. Each gets one thread, on a cluster if a client is in use."""


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Limit the enclosed code to this many threads."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """Return the number of threads that the running code may use."""
    return _limit.get() or int(numba.config.NUMBA_NUM_THREADS)


def _new_pool() -> ThreadPoolExecutor:
    threading.stack_size(_STACK_BYTES)  # for all later threads, since Python has no setting for one pool
    return ThreadPoolExecutor(thread_name_prefix="pixelclust")


_pool = functools.cache(_new_pool)


def on_large_stack(work: Callable[[], Answer]) -> Answer:
    """Do the work on a thread whose stack is large enough for numba's compiler, and wait for it."""
    with _new_pool() as pool:
        return pool.submit(contextvars.copy_context().run, work).result()


if hasattr(os, "register_at_fork"):  # a forked child has none of the pool's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_shares(
    work: Callable[[Iterator[Item]], Answer], items: Sequence[Item], stage: str, items_per_thread: int = 1
) -> list[Answer]:
    """Give each thread a run of consecutive items, and return the answers in order.

    The runs depend on the thread count, so combine the answers only in ways that do not, such as integer sums.
    Where an item is too little work to pay for waking a thread, raise `items_per_thread`.
    """
    if isinstance(items, Portable):
        return _map_portable(work, items, stage)
    threads = max(1, min(thread_count(), len(items) // items_per_thread))

    def share(thread: int) -> Iterator[Item]:
        own = _run_of(items, thread, threads)
        for done, item in enumerate(own):
            report(stage, done / len(own))
            yield item

    if threads == 1:
        return [work(share(0))]
    others = {n: _pool().submit(contextvars.copy_context().run, work, share(n)) for n in range(1, threads)}
    try:
        # A share that has not started is done here: the pool's threads may all be waiting in this same place.
        return [work(share(0)), *(work(share(n)) if other.cancel() else other.result() for n, other in others.items())]
    except BaseException:
        wait([other for other in others.values() if not other.cancel()])  # the caller may remove what they write
        raise


def _run_of(items: Sequence[Item], number: int, count: int) -> Sequence[Item]:
    """Cut the items into `count` nearly equal runs, and return the one with this number."""
    return items[len(items) * number // count : len(items) * (number + 1) // count]


def _map_portable(work: Callable[[Iterator[Item]], Answer], items: Sequence[Item], stage: str) -> list[Answer]:
    """Run `map_shares` with one thread for each item, on the cluster if a client is in use."""

    def alone(share: Iterator[Item]) -> Answer:
        with using_threads(1), reporting_to(lambda *_: None):
            return work(share)

    if items and (client := current_client()):
        count = min(len(items), _SHARES_PER_REMOTE_THREAD * max(1, sum(client.nthreads().values())))
        return map_on_cluster(lambda run: alone(iter(run)), [_run_of(items, n, count) for n in range(count)], stage)

    stopped = threading.Event()

    def until_stopped(share: Iterator[Item]) -> Answer:
        """Work until any thread fails, since a pass over a slide is too long to finish in vain."""
        outer = contextvars.copy_context()  # has the listener

        def reported() -> Iterator[Item]:
            while not stopped.is_set() and (item := outer.run(next, share, None)) is not None:
                yield item

        try:
            return alone(reported())
        except BaseException:
            stopped.set()
            raise

    return map_shares(until_stopped, list(items), stage)


def map_items(
    work: Callable[[Item], Answer], items: Sequence[Item], stage: str, items_per_thread: int = 1
) -> list[Answer]:
    """Run `work` on each item on all threads, and return the answers in order, whatever the thread count."""
    shares = map_shares(lambda share: [work(item) for item in share], items, stage, items_per_thread)
    return [answer for share in shares for answer in share]
