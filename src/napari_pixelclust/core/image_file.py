"""An image together with what its file says about it."""

from dataclasses import dataclass
from typing import Any

from .notes import Note


@dataclass(frozen=True, eq=False)
class ImageFile:
    """Pixels, the meaning of their axes, and their size.

    Attributes
    ----------
    data
        The pixels: a NumPy array, or for a large file a Dask array.
    axes
        A letter an axis: Y and X rows and columns, Z depth, T time, I pages, C plain channels, and S colour samples
        (grey and alpha, RGB or RGBA).
    pixel_size
        Micrometres a pixel by axis letter, or None without a calibration.
    coarser
        The further levels of a large file's pyramid, as Dask arrays.
    notes
        Plain sentences on what was not read.
    """

    data: Any
    axes: str
    pixel_size: dict[str, float] | None = None
    coarser: tuple[Any, ...] = ()
    notes: tuple[Note, ...] = ()
