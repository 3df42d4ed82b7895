"""An image after the steps that come before clustering, and the forms of it that methods and models share."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Indices
from ..core.memory import require_memory
from ..core.steps import Steps
from ..runtime.kernel import working_clock
from ..runtime.threads import map_items
from .blocks import Block
from .neighbours.lattice import Lattice
from .source import Pixels
from .summary.summarize import Summary, summarise


@dataclass(frozen=True, eq=False)
class Scene:
    """An image that is ready to cluster. Each form of it is made when first needed, and shared among methods.

    Attributes
    ----------
    pixels
        What is measured: the image as given, but evenly lit if the steps ask for that.
    clustered
        What is fitted and labelled: the same, but smoothed if the steps ask for that.
    seconds
        The time that the steps took.
    """

    pixels: Pixels
    clustered: Pixels
    steps: Steps
    seconds: float = 0.0
    _summaries: dict[tuple[int, float, bool], tuple[Summary, float]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, pixels: Pixels, steps: Steps) -> "Scene":
        """Run the steps that come before clustering."""
        started = working_clock()
        if steps.illumination:
            pixels = _evenly_lit(pixels)
        clustered = _smoothed(pixels, _hot_positions(pixels, steps), steps.smoothing) if steps.smoothing else pixels
        return cls(pixels, clustered, steps, working_clock() - started)

    def summary(self, n_clusters: int, detail: float, exact: bool) -> tuple[Summary, float]:
        """Return the summary for these settings, and the seconds that it took to make."""
        if (key := (n_clusters, detail, exact)) not in self._summaries:
            started = working_clock()
            summary = summarise(self.clustered, *key, keep_outliers=self.steps.outliers == "keep")
            self._summaries[key] = summary, working_clock() - started
        return self._summaries[key]

    @cached_property
    def hot(self) -> Indices:
        """The flat positions that the lattice leaves out."""
        return _hot_positions(self.clustered, self.steps)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of(replace(self.clustered, hot=self.hot))

    def afresh(self) -> "Scene":
        """Return a copy without the lattice, which is too large to keep for as long as a result lives."""
        return replace(self)


def _hot_positions(pixels: Pixels, steps: Steps) -> Indices:
    if steps.outliers == "keep" or not any(pixels.read_usable(block)[1].any() for block in pixels.blocks):
        return np.empty(0, np.int64)
    return summarise(pixels, 3, detail=1, exact=False, keep_outliers=False).hot


def _float_channels(pixels: Pixels) -> tuple[Array, Array]:
    """Copy the channels to floating point (channels, *shape), and mask the pixels that count."""
    dtype, native = np.promote_types(pixels.channel_dtype, np.float32), replace(pixels, features="native")
    require_memory(pixels.size * (pixels.channels + 4) * dtype.itemsize, "This step", "Use a part of the image.")
    channels, usable = np.empty((pixels.channels, pixels.size), dtype), np.empty(pixels.size, bool)

    def fill(block: Block) -> None:
        values, usable[block.flat] = native.read_usable(block)
        channels[:, block.flat] = values.T

    map_items(fill, native.blocks, "Reading")
    return channels.reshape(-1, *pixels.shape), usable.reshape(pixels.shape)


def _with_channels(pixels: Pixels, channels: Array) -> Pixels:
    array = np.moveaxis(channels, 0, -1).reshape(pixels.array.shape)
    return replace(pixels, array=array, stated_white=pixels.white, stated_dtype=pixels.dtype)


def _evenly_lit(pixels: Pixels) -> Pixels:
    from .neighbours.lighting import correct_illumination  # NumPy's polynomials are slow to import

    channels, usable = _float_channels(pixels)
    correct_illumination(channels, usable, pixels.layout)
    return _with_channels(pixels, channels)


def _smoothed(pixels: Pixels, hot: Indices, sigma: float) -> Pixels:
    """Blur by a Gaussian of `sigma` pixels of the finest axis.

    Only pixels that count are blurred into others. A hot pixel takes the value of its surroundings.
    """
    from scipy.ndimage import gaussian_filter  # slow to import

    channels, usable = _float_channels(pixels)
    sources, sigmas = usable.copy(), sigma * np.array(pixels.layout.nearness)
    sources.reshape(-1)[hot] = False
    weight = None if sources.all() else gaussian_filter(sources.astype(channels.dtype), sigmas)

    def blur(channel: Array) -> None:
        origin = channel.reshape(-1)[sources.argmax()]  # so that rounding makes no new values in a flat image
        if weight is None:
            np.add(gaussian_filter(channel - origin, sigmas), origin, out=channel)
        else:
            with np.errstate(all="ignore"):
                blurred = gaussian_filter(np.where(sources, channel - origin, 0), sigmas) / weight + origin
            np.copyto(channel, blurred, where=usable & (weight > 0))

    map_items(blur, list(channels), "Smoothing")
    return _with_channels(pixels, channels)
