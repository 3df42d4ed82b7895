"""Write a file, or a folder, whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

_UNFINISHED = ".unfinished-pixelclust-"


def temporary_beside(path: Path) -> Path:
    """Return an unused, hidden name with the same suffix, which `remove_unfinished` knows."""
    return path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}{path.suffix}")


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes the place of `path` if all goes well."""
    target = Path(path)
    temporary, old = (temporary_beside(target) for _ in range(2))
    try:
        yield temporary
        if temporary.is_dir() and target.is_dir():  # a rename cannot replace a folder that holds anything
            target.rename(old)
            remove(old)
        temporary.replace(target)
    finally:
        remove(temporary)


def remove_unfinished(folder: Path) -> None:
    """Delete the temporary files that killed writers left in a folder."""
    for path in folder.glob(f"{_UNFINISHED}*"):
        remove(path)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
