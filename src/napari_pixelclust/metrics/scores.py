"""Every metric of one segmentation. Each is computed when first read, and they share their passes over the pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..numerics.xie_beni import squared_gaps, xie_beni_ratio
from ..pixels.blocks import Block
from ..pixels.source import Pixels, as_points, kept
from ..runtime.threads import map_items
from .moments import STAGE, Moments, fuzzy_error, moments
from .regions import RegionError, RegionScores, region_scores
from .silhouette import silhouette_of_labels, silhouette_of_nearest, simplified_silhouettes
from .ssim import ssim

WITHOUT_POSITIONS = ("mse", "seconds", "dead_centroids", "inter", "vxb", "psnr", "structural_content", "data_range")


@dataclass(frozen=True, eq=False)
class Scores:
    """The metrics, as properties that are named as in the catalogue. An undefined value is NaN.

    Hot pixels count like any other, except that they do not set the data range.

    Attributes
    ----------
    clusters
        Each pixel's cluster, from 1.
    by_nearest
        Whether that is always the nearest centre, which allows a shortcut.
    degrees
        For a fuzzy method: given flat positions and their points, memberships (clusters, points) that sum to 1.
    """

    pixels: Pixels
    hot: Indices
    centers: Floats
    classes: Indices
    clusters: Array
    by_nearest: bool
    degrees: Callable[[Indices, Floats], Floats] | None
    clusters_asked: int
    seconds: float
    stated_range: float | None = None
    region_error: RegionError = "distance"

    @property
    def dead_centroids(self) -> int:
        return self.clusters_asked - len(self._live)

    @property
    def mse(self) -> float:
        return self._moments.squared_error / self._count

    @property
    def data_range(self) -> float:
        return self.stated_range or self._default_range

    @property
    def psnr(self) -> float:
        if self.mse == 0:
            return math.inf
        if not self.data_range:
            return math.nan
        return 20 * math.log10(self.data_range) - 10 * math.log10(self.mse / self.centers.shape[1])

    @property
    def inter(self) -> float:
        return float(squared_gaps(self._live).mean()) if len(self._live) > 1 else math.nan

    @property
    def vxb(self) -> float:
        if not (degrees := self.degrees):
            return xie_beni_ratio(self.mse, self.centers)
        spread = self._mean(lambda places, points: fuzzy_error(points, self.centers, degrees(places, points)))
        return xie_beni_ratio(spread, self.centers)

    @property
    def structural_content(self) -> float:
        redrawn = float((self._moments.sizes * (self.centers**2).sum(axis=1)).sum())
        return self._moments.energy / redrawn if redrawn else math.nan

    @property
    def silhouette(self) -> float:
        if self.by_nearest:
            return silhouette_of_nearest(self.pixels, self._live)
        return silhouette_of_labels(self.pixels, self.clusters, np.flatnonzero(self._moments.sizes) + 1)

    @property
    def simplified_silhouette(self) -> float:
        if len(self._live) == 1:
            return math.nan
        among_live, flat = np.cumsum(np.append(0, self._moments.sizes) > 0) - 1, self.clusters.reshape(-1)
        return self._mean(
            lambda places, points: float(simplified_silhouettes(points, self._live, among_live[flat[places]]).sum())
        )

    @property
    def ssim(self) -> float:
        return ssim(self.pixels, self.clusters, self.centers, self.data_range)

    @property
    def regions(self) -> int:
        return self._regions.regions

    @property
    def f(self) -> float:
        return self._regions.f

    @property
    def f_prime(self) -> float:
        return self._regions.f_prime

    @property
    def q(self) -> float:
        return self._regions.q

    @cached_property
    def _moments(self) -> Moments:
        return moments(self.pixels, self.clusters, self.centers)

    @cached_property
    def _default_range(self) -> float:
        if self.pixels.eight_bit:
            return 255.0
        if len(self.hot):
            return moments(replace(self.pixels, hot=self.hot), self.clusters, self.centers).extent
        return self._moments.extent

    @cached_property
    def _regions(self) -> RegionScores:
        scale = 255 / self._default_range if self._default_range else 1.0
        return region_scores(self.pixels, self.clusters, self.centers, self.classes, scale, self.region_error)

    @cached_property
    def _live(self) -> Floats:
        return self.centers[self._moments.sizes > 0]

    @property
    def _count(self) -> float:
        return float(self._moments.sizes.sum())

    def _mean(self, total: Callable[[Indices, Floats], float]) -> float:
        """Average over all labelled pixels, given a function that sums over flat positions and points (features, n)."""

        def of_block(block: Block) -> float:
            labelled = self.clusters.reshape(-1)[block.flat] > 0
            values, places = kept(self.pixels.read_block(block)[0], labelled), np.flatnonzero(labelled)
            return sum(total(places[run] + block.flat.start, points) for run, points in as_points(values))

        return sum(map_items(of_block, self.pixels.blocks, STAGE)) / self._count


@dataclass(frozen=True, eq=False, kw_only=True)
class SummedScores(Scores):
    """The metrics `WITHOUT_POSITIONS`, from sums that were made already."""

    sums: Moments

    @cached_property
    def _moments(self) -> Moments:
        return self.sums
