"""Write a file, or a folder, whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

_UNFINISHED = ".unfinished-pixelclust-"


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes the place of `path` if all goes well."""
    target = Path(path)
    temporary, old = (target.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}{target.suffix}") for _ in range(2))
    try:
        yield temporary
        if temporary.is_dir() and target.is_dir():  # a rename cannot replace a folder that holds anything
            target.rename(old)
            _remove(old)
        temporary.replace(target)
    finally:
        _remove(temporary)


def remove_unfinished(folder: Path) -> None:
    """Delete the temporary files that killed writers left in a folder."""
    for path in folder.glob(f"{_UNFINISHED}*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
