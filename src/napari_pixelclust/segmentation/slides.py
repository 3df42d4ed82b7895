"""Segment an image that is larger than memory: one fit on its summary, and labels that are made tile by tile."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ..algorithms.problem import Fit
from ..algorithms.registry import Method
from ..core.arrays import Array, Floats
from ..core.errors import InputError, require_known
from ..core.limits import require_decodable
from ..core.steps import Steps
from ..metrics.catalogue import EXTRAS, METRICS
from ..metrics.moments import Moments, moments
from ..metrics.scores import WITHOUT_POSITIONS, SummedScores
from ..numerics.samples import Samples
from ..pixels.chunked import ChunkedPixels, Tile, Window
from ..pixels.labelling import label_pixels, relabelled
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from ..pixels.summary.summarize import Summary
from ..pixels.tally import tally
from ..runtime.threads import map_items
from .fitting import fit_scene, luminance_order, luminance_order_of_samples, model_from_fit
from .model import Model
from .result import Result


def why_not_in_tiles(method: Method, steps: Steps, settings: Mapping[str, Any]) -> str | None:
    """Name the setting that needs the whole image at once, if any does."""
    if method.is_spatial:
        return f"{method.name} looks at neighbours"
    given = [name for name, option in method.options.items() if option.is_array and settings.get(name) is not None]
    given += [name for name, used in zip(Steps._fields, (*steps[:2], steps.min_region > 1), strict=False) if used]
    return f"{given[0]} is set" if given else None


def require_whole(pixels: Pixels, reason: str) -> None:
    """Refuse an image that is too large to hold at once, giving the `reason` why it would have to be."""
    try:
        require_decodable(pixels.size, 4 * pixels.channels * pixels.dtype.itemsize)
    except InputError:
        raise InputError(
            f"The image has {pixels.size:,} pixels, too many to hold at once, but {reason}, which cannot be done "
            "tile by tile. Change that, or use a part or a coarser level."
        ) from None


def lazy_array(make: Callable[[Window], Array], shape: tuple[int, ...], tile_shape: tuple[int, ...], dtype: Any) -> Any:
    """Build a Dask array whose chunks are made on demand by `make`."""
    import dask.array  # slow to import

    def chunk(block_info: Any) -> Array:
        return make(tuple(slice(*ends) for ends in block_info[None]["array-location"]))

    chunks = dask.array.core.normalize_chunks(tile_shape, shape)
    meta = np.empty((0,) * len(shape), dtype)
    return dask.array.map_blocks(chunk, chunks=chunks, dtype=dtype, meta=meta, name=f"labels-{uuid.uuid4().hex}")


@dataclass(frozen=True, eq=False, kw_only=True)
class SlideResult(Result):
    """A `Result` whose labels are a Dask array. It has the measurements that need no positions."""

    _sums: list[Moments] = field(default_factory=list, repr=False)

    @property
    def pixels(self) -> ChunkedPixels:
        assert isinstance(self.scene.pixels, ChunkedPixels)
        return self.scene.pixels

    def tile_work(self) -> Callable[[Tile], tuple[Pixels, Array, Moments]]:
        """Return the function from a tile to its pixels, labels and sums.

        Give all the sums to `remember`, and measuring needs no further pass.
        """
        return partial(_labelled_and_summed, self.pixels, self.model, self.summary.hot)

    def remember(self, sums: Sequence[Moments]) -> None:
        """Keep the sums of all tiles for the measurements."""
        self._sums[:] = [Moments.joined(sums)]

    def metrics(self, *names: str, data_range: float | None = None, region_error: Any = None) -> dict[str, float]:
        """Give those scores of `Result.metrics` that need no positions. The others are NaN."""
        for name in names:
            require_known(name, [*METRICS, *EXTRAS], "metric")
        model, none = self.model, np.empty(0, np.int64)
        scores = SummedScores(
            pixels=self.pixels,
            hot=none,
            centers=model.centers,
            classes=model.classes,
            clusters=none,
            by_nearest=model.distance is None,
            degrees=None,
            clusters_asked=self.clusters_asked,
            seconds=self.seconds,
            stated_range=data_range,
            sums=self._summed(),
        )
        known = set(WITHOUT_POSITIONS) - ({"vxb"} if model.fuzziness else set())
        return {name: getattr(scores, name) if name in known else np.nan for name in names or METRICS}

    def cluster_sizes(self) -> Floats:
        return self._summed().sizes

    def cluster_labels(self) -> NoReturn:
        raise InputError("This needs the whole image in memory. Segment a part of it, or give it as a NumPy array.")

    def _summed(self) -> Moments:
        if not self._sums:
            work = self.tile_work()
            self.remember(map_items(lambda tile: work(tile)[2], self.pixels.blocks, "Measuring"))
        return self._sums[0]


def fit_slide(scene: Scene, method: Method, settings: Mapping[str, Any]) -> SlideResult:
    """Fit on the summary of a chunked scene, and leave the labels to be made on demand."""
    return SlideResult(**vars(fit_scene(scene, method, settings, _label_lazily)))


def slide_of(model: Model, scene: Scene, settings: Mapping[str, Any]) -> SlideResult:
    """Apply a stored model to a chunked scene. No pixel is read yet."""
    nothing = Summary(Samples(np.empty((model.centers.shape[1], 0)), np.empty(0)), np.empty(0, np.int64))
    return SlideResult(
        labels=_lazy_labels(scene, model),
        model=model,
        notes=(),
        settings=settings,
        seconds=0,
        scene=scene,
        summary=nothing,
        clusters_asked=len(model.centers),
    )


def _label_lazily(scene: Scene, method: str, fit: Fit, summary: Summary) -> tuple[Model, Any, int, int]:
    """Return lazy labels, with the clusters in the order that they would have in memory."""
    pixels, count = scene.pixels, len(fit.centers)
    assert isinstance(pixels, ChunkedPixels)
    classes, order = np.arange(1, count + 1), np.lexsort(fit.centers.T[::-1])
    model = model_from_fit(scene, method, fit, order, classes)
    if pixels.converted or fit.distance:

        def of_tile(tile: Tile) -> tuple[Floats, Floats]:
            part = pixels.part(tile.where)
            sizes, means = tally(replace(part, hot=tile.numbers(summary.hot)), _clusters(part, model), count)
            return sizes, np.nan_to_num(means) * sizes[:, None]

        sizes, sums = (
            np.sum(parts, axis=0) for parts in zip(*map_items(of_tile, pixels.blocks, "Measuring"), strict=True)
        )
        with np.errstate(invalid="ignore"):
            darkest_first, alive = luminance_order(sums[1:] / sizes[1:, None])
        left_out = int(sizes[0]) - len(summary.hot)
    else:
        darkest_first, alive = luminance_order_of_samples(summary.samples, model.centers)
        counted = summary.samples.weights.sum() + len(summary.hot)
        left_out = round(pixels.size - counted) if pixels.channels <= 3 else 0  # a sample's weights are estimates
    model = model_from_fit(scene, method, fit, order[darkest_first], classes)
    return model, _lazy_labels(scene, model), alive, left_out


def _clusters(part: Pixels, model: Model) -> Array:
    return label_pixels(part, model.centers, np.arange(1, len(model.centers) + 1), model.distance)[0]


def _lazy_labels(scene: Scene, model: Model) -> Any:
    pixels = scene.pixels
    assert isinstance(pixels, ChunkedPixels)

    def of_window(where: Window) -> Array:
        return label_pixels(pixels.part(where), model.centers, model.classes, model.distance)[0]

    return lazy_array(of_window, pixels.shape, pixels.tile_shape, np.min_scalar_type(model.classes.max()))


def _labelled_and_summed(pixels: ChunkedPixels, model: Model, hot: Array, tile: Tile) -> tuple[Pixels, Array, Moments]:
    clusters = _clusters(part := pixels.part(tile.where), model)
    sums = moments(part, clusters, model.centers)
    if len(own := tile.numbers(hot)):  # hot pixels do not set the data range
        sums = sums._replace(bounds=moments(replace(part, hot=own), clusters, model.centers).bounds)
    is_same = np.array_equal(model.classes, np.arange(1, len(model.classes) + 1))
    return part, clusters if is_same else relabelled(clusters, model.classes), sums
