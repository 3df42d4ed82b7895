"""An image together with what its file says about it."""

from dataclasses import dataclass

from .arrays import Array


@dataclass(frozen=True, eq=False)
class ImageFile:
    """Pixels, the meaning of their axes, and their size.

    Attributes
    ----------
    data
        The pixels.
    axes
        A letter an axis: Y and X rows and columns, Z depth, T time, I pages, C plain channels, and S colour samples
        (grey and alpha, RGB or RGBA).
    pixel_size
        Micrometres a pixel by axis letter, or None without a calibration.
    """

    data: Array
    axes: str
    pixel_size: dict[str, float] | None = None
