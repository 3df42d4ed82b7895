"""Run serial kernels over blocks on a thread pool."""

import contextvars
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

from .progress import report

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="pixelclust")


if hasattr(os, "register_at_fork"):  # a forked child has none of the pool's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_shares(
    work: Callable[[Iterator[Item]], Answer], items: Sequence[Item], stage: str, items_per_thread: int = 1
) -> list[Answer]:
    """Give each thread a run of consecutive items, and return the answers in order.

    The runs depend on the thread count, so combine the answers only in ways that do not, such as integer sums.
    Where an item is too little work to pay for waking a thread, raise `items_per_thread`.
    """
    threads = max(1, min(numba.config.NUMBA_NUM_THREADS, len(items) // items_per_thread))

    def share(thread: int) -> Iterator[Item]:
        own = items[len(items) * thread // threads : len(items) * (thread + 1) // threads]
        for done, item in enumerate(own):
            report(stage, done / len(own))
            yield item

    others = [_pool().submit(contextvars.copy_context().run, work, share(thread)) for thread in range(1, threads)]
    return [work(share(0)), *(other.result() for other in others)]


def map_items(
    work: Callable[[Item], Answer], items: Sequence[Item], stage: str, items_per_thread: int = 1
) -> list[Answer]:
    """One answer an item, in order, whatever the thread count."""
    shares = map_shares(lambda share: [work(item) for item in share], items, stage, items_per_thread)
    return [answer for share in shares for answer in share]
