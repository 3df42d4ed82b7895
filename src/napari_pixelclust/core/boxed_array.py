"""Index an image that can only be read in boxes."""

from typing import Any

import numpy as np

from .arrays import Array


class BoxedArray:
    """Gives a reader of boxes NumPy's indexing by slices and integers. A subclass has `box`, and the rest."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def box(self, where: tuple[slice, ...]) -> Array:
        """Read the part between the start and the stop of a slice for each axis. None of them is empty."""
        raise NotImplementedError

    def __getitem__(self, where: Any) -> Array:
        where = where if isinstance(where, tuple) else (where,)
        where += (slice(None),) * (self.ndim - len(where))
        taken = [range(side)[part] for side, part in zip(self.shape, where, strict=True)]
        ends = [[part] if isinstance(part, int) else [*part[:1], *part[-1:]] or [0] for part in taken]
        steps = (0 if isinstance(part, int) else slice(None, None, part.step) if part else slice(0) for part in taken)
        return np.asarray(self.box(tuple(slice(min(pair), max(pair) + 1) for pair in ends))[tuple(steps)])
