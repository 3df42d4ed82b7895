"""The pixels of a large file as a Dask array, which a worker can open for itself."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import ForeignFormatError, InputError

_CHUNK_SIDE = 1024


@contextmanager
def unreadable(path: Path) -> Iterator[None]:
    """Turn any error into an `InputError` that names the file."""
    try:
        yield
    except Exception as error:  # decoders raise all kinds of error on a damaged file
        cause = getattr(error, "strerror", None) or str(error).rstrip(".") or type(error).__name__
        kind = ForeignFormatError if isinstance(error, ForeignFormatError) else InputError
        raise kind(f"Cannot read {path}: {cause}.") from error


class StoredArray:
    """A level of a file, which is opened again after it has been pickled.

    `opener` takes the path and the level, and gives anything that has a shape, a dtype and chunks, and slices.
    """

    def __init__(self, opener: Callable[[Path, Any], Any], path: Path, level: Any) -> None:
        self._opener, self._path, self._level = opener, path, level
        self.shape, self.chunks = tuple(self._array.shape), tuple(self._array.chunks)
        self.dtype, self.ndim = np.dtype(self._array.dtype), len(self.shape)

    @cached_property
    def _array(self) -> Any:
        return self._opener(self._path, self._level)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_array"}

    def __getitem__(self, where: Any) -> Array:
        with unreadable(self._path):
            return np.asarray(self._array[where])

    def as_dask(self, axes: str) -> Any:
        """Wrap it as a Dask array with these axes. Small tiles are joined, because each chunk is a task."""
        import dask.array  # slow to import

        chunks = [
            -1 if axis == "S" else step * max(1, _CHUNK_SIDE // step) if axis in "YX" else step
            for step, axis in zip(self.chunks, axes, strict=True)
        ]
        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(self, tuple(chunks), name=f"file-{uuid.uuid4().hex}", fancy=False, meta=meta)
