"""Every metric of one segmentation. Each is computed when first read, and they share their passes over the pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..core.distances import own_errors
from ..core.memberships import Fuzziness
from ..core.threads import map_items
from ..pixels.blocks import Block
from ..pixels.labelling import label_clusters
from ..pixels.source import Pixels, as_points, kept
from .moments import STAGE, Moments, fuzzy_error, moments
from .regions import RegionError, RegionScores, region_scores
from .silhouette import silhouette, simplified_silhouettes
from .ssim import ssim


@dataclass(frozen=True, eq=False)
class Scores:
    """The properties are named as in the catalogue. An undefined value is NaN.

    Hot pixels count like any other, except that they do not set the data range.
    """

    pixels: Pixels
    hot: Indices
    centers: Floats
    classes: Indices
    fuzziness: Fuzziness | None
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
        return self.stated_range or self._usual_range

    @property
    def psnr(self) -> float:
        if self.mse == 0:
            return math.inf
        if not self.data_range:
            return math.nan
        return 20 * math.log10(self.data_range) - 10 * math.log10(self.mse / self.centers.shape[1])

    @property
    def inter(self) -> float:
        return float(_squared_gaps(self._live).mean()) if len(self._live) > 1 else math.nan

    @property
    def vxb(self) -> float:
        if len(self.centers) == 1:
            return math.nan
        if not (separation := float(_squared_gaps(self.centers).min())):
            return math.inf
        if not (fuzziness := self.fuzziness):
            return self.mse / separation
        return self._mean(lambda points: fuzzy_error(points, self.centers, *fuzziness)) / separation

    @property
    def structural_content(self) -> float:
        redrawn = float((self._moments.sizes * (self.centers**2).sum(axis=1)).sum())
        return self._moments.energy / redrawn if redrawn else math.nan

    @property
    def silhouette(self) -> float:
        return silhouette(self.pixels, self._live)

    @property
    def simplified_silhouette(self) -> float:
        if len(self._live) == 1:
            return math.nan
        return self._mean(lambda points: float(simplified_silhouettes(points, self._live).sum()))

    @property
    def ssim(self) -> float:
        return ssim(self.pixels, self._clusters, self.centers, self.data_range)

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
    def _clusters(self) -> Array:
        return label_clusters(self.pixels, self.centers)

    @cached_property
    def _moments(self) -> Moments:
        return moments(self.pixels, self._clusters, self.centers)

    @cached_property
    def _usual_range(self) -> float:
        if self.pixels.eight_bit:
            return 255.0
        if len(self.hot):
            return moments(replace(self.pixels, hot=self.hot), self._clusters, self.centers).extent
        return self._moments.extent

    @cached_property
    def _regions(self) -> RegionScores:
        scale = 255 / self._usual_range if self._usual_range else 1.0
        return region_scores(self.pixels, self._clusters, self.centers, self.classes, scale, self.region_error)

    @cached_property
    def _live(self) -> Floats:
        return self.centers[self._moments.sizes > 0]

    @property
    def _count(self) -> float:
        return float(self._moments.sizes.sum())

    def _mean(self, total: Callable[[Floats], float]) -> float:
        """Over all labelled pixels, given a function that sums over points (features, n)."""

        def of_block(block: Block) -> float:
            values = kept(self.pixels.read_block(block)[0], self._clusters.reshape(-1)[block.flat] > 0)
            return sum(total(points) for _, points in as_points(values))

        return sum(map_items(of_block, self.pixels.blocks, STAGE)) / self._count


def _squared_gaps(centers: Floats) -> Floats:
    first, second = np.triu_indices(len(centers), 1)
    return own_errors(np.ascontiguousarray(centers[first].T), centers, second)
