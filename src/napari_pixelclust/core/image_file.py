"""An image together with what its file says about it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .notes import Note

MICROMETER = "micrometer"


class Placement(NamedTuple):
    """Where an axis lies in the world: pixel `i` is at `offset + i * scale`. The unit has OME-Zarr's spelling."""

    scale: float = 1.0
    offset: float = 0.0
    unit: str | None = None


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
    placements
        By axis letter, where the file says more than a pixel size: an offset, a time step or a scale without a unit.
    """

    data: Any
    axes: str
    pixel_size: dict[str, float] | None = None
    coarser: tuple[Any, ...] = ()
    notes: tuple[Note, ...] = ()
    placements: dict[str, Placement] = field(default_factory=dict)

    def placement(self, axis: str) -> Placement:
        """Return where an axis lies in the world, whether the file states that or only a pixel size."""
        size = (self.pixel_size or {}).get(axis)
        return self.placements.get(axis) or (Placement(size, 0.0, MICROMETER) if size else Placement())
