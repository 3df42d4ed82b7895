"""Hold an output folder for one run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from ..core.errors import InputError
from ..storage.atomic import remove_unfinished
from .records import STATE


@contextmanager
def holding(out: Path, names: Iterable[Path]) -> Iterator[None]:
    """Keep other runs out, and clear what killed ones left beside the results of these names."""
    folders = {out, out / STATE, *((out / name).parent for name in names)}

    def tidy() -> None:
        for folder in folders:
            remove_unfinished(folder)

    try:
        (out / STATE).mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(out / STATE / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another batch is writing to {out}. Wait, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to the output folder {out}: {error.strerror}.") from error
    with lock:
        tidy()
        try:
            yield
        finally:
            tidy()
