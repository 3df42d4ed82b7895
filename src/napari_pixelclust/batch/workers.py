"""Share many small pieces of work among this process and others, or among a cluster's workers."""

import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from multiprocessing import current_process
from typing import Any, TypeVar

import psutil

from ..core.memory import available_memory, exit_quickly
from ..runtime.cluster import as_finished, current_client
from ..runtime.threads import thread_count, using_threads

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MIN_SECONDS_FOR_POOL = 4.0  # seconds of work left; starting one takes about a second
_BYTES_PER_PROCESS = 1 << 31
_MAX_DEFAULT_WORKERS = 16
_MAX_QUEUED = 3  # items for each process, so that none waits while this one is busy with its own
_POLL_SECONDS = 0.05


def map_unordered(
    work: Callable[[Item], Answer], items: Sequence[Item], workers: int | None, while_waiting: Callable[[], None]
) -> Generator[tuple[Item, Answer | None]]:
    """Yield each item with its answer, as they finish. The answer is None if the item kills its process."""
    if not current_client():
        yield from _map_locally(work, items, workers, while_waiting)
        return
    from distributed import KilledWorker

    for number, future in as_finished(partial(_with_threads, work, 1), items, while_waiting):
        try:
            yield items[number], future.result()
        except KilledWorker:
            yield items[number], None


def _map_locally(
    work: Callable[[Item], Answer], items: Sequence[Item], workers: int | None, while_waiting: Callable[[], None]
) -> Iterator[tuple[Item, Answer | None]]:
    """Map over local processes. The calling one works too, so that the time in which the others start is not lost."""
    count = workers or min(thread_count(), _MAX_DEFAULT_WORKERS, max(1, available_memory() // _BYTES_PER_PROCESS))
    count = 1 if current_process().daemon else max(1, min(count, len(items)))  # a pool's worker may have no children
    task = partial(_with_threads, work, max(1, thread_count() // count))
    waiting, running, suspects = deque(items), dict[Future[Answer], Item](), list[Item]()
    pool, ready, times = None, Future[None](), list[float]()
    try:
        while waiting or running:
            pace = min(times[-2:]) if len(times) > 1 else 0  # the first item pays for loading kernels
            if not pool and count > 1 and waiting and (workers or pace * len(waiting) > _MIN_SECONDS_FOR_POOL):
                pool = _pool(count - 1)
                ready = pool.submit(_load, task)
            try:
                while pool and ready.done() and len(running) < (count - 1) * min(_MAX_QUEUED, len(waiting) - 1):
                    running[pool.submit(task, waiting[0])] = waiting[0]
                    waiting.popleft()
            except BrokenExecutor:
                pool = None
            if waiting:
                started, item = time.perf_counter(), waiting.popleft()
                yield item, (task if running else work)(item)
                times.append(time.perf_counter() - started)
            else:
                while_waiting()
                wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            for future in [future for future in running if future.done()]:
                if isinstance(future.exception(), BrokenExecutor):
                    suspects.append(running.pop(future))
                else:
                    yield running.pop(future), future.result()
        for item in suspects:  # each alone, to tell the guilty one
            _stop(pool)
            pool = _pool(1)
            future = pool.submit(task, item)
            while not wait([future], _POLL_SECONDS).done:
                while_waiting()
            yield item, None if isinstance(future.exception(), BrokenExecutor) else future.result()
        if pool and ready.done():
            pool.shutdown()  # a worker that is killed leaves its locks behind, with a warning
    finally:
        _stop(pool)


def _pool(count: int) -> Any:
    import loky  # unlike multiprocessing, it does not run the user's script again

    # Compiling kernels grows a worker, which loky takes for a leak. Its restart loses no work.
    warnings.filterwarnings("ignore", "A worker was restarted", UserWarning, "loky")
    return loky.ProcessPoolExecutor(count, initializer=_init_worker, initargs=(os.getpid(),))


def _stop(pool: Any) -> None:
    if pool:
        pool.shutdown(kill_workers=True)


def _init_worker(parent: int) -> None:
    """Set up a worker process. Ctrl-C is for the parent to handle, and a worker must not outlive it."""

    def follow() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        finally:
            os._exit(1)

    exit_quickly()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _load(task: Any) -> None:
    """Do nothing: receiving the task makes a worker import what it needs."""


def _with_threads(work: Callable[[Item], Answer], threads: int, item: Item) -> Answer:
    with using_threads(threads):
        return work(item)
