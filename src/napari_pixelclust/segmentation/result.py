"""What `segment` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ..algorithms.registry import find_method, registry
from ..core.arrays import Array, Floats, Indices
from ..core.errors import InputError, require_known
from ..core.notes import Note
from ..metrics.catalogue import EXTRAS, METRICS
from ..metrics.regions import RegionError
from ..metrics.scores import Scores
from ..numerics.memberships import Fuzziness, memberships
from ..pixels.blocks import Block
from ..pixels.scene import Scene
from ..pixels.source import Pixels, as_points
from ..pixels.summary.summarize import Summary
from ..pixels.tally import tally
from ..runtime.threads import map_items
from .model import Model
from .select_k import Sweep

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """Labels, the model behind them, and measurements on request.

    It refers to the image instead of copying it, so ask for measurements before you change that image.

    Attributes
    ----------
    labels
        The image's shape without its channel axis. 0 marks the pixels that were left out.
    model
        Labels other images, and can be saved.
    notes
        Plain sentences on anything unusual.
    settings
        The method and every option, defaults included.
    seconds
        The time taken, without compiling.
    sweep
        With ``n_clusters="auto"``, the score of each number of clusters that was tried.
    """

    labels: Array = field(repr=False)
    model: Model
    notes: tuple[Note, ...]
    settings: Mapping[str, Any]
    seconds: float
    sweep: Sweep | None = None
    scene: Scene = field(repr=False)
    summary: Summary = field(repr=False)
    clusters_asked: int = field(repr=False)
    # Each pixel's cluster, where the model cannot tell it at once. People paint on `labels`, so those will not do.
    kept_clusters: Array | None = field(default=None, repr=False)

    @property
    def pixels(self) -> Pixels:
        """The pixels that the measurements describe."""
        return self.scene.pixels

    @property
    def centers(self) -> Floats:
        """The centres (clusters, features), in feature units and label order."""
        return self.model.centers

    @property
    def vxb_kind(self) -> str:
        """Either "fuzzy" or "hard". The values of VXB are comparable only within one kind."""
        return "fuzzy" if self.model.fuzziness else "hard"

    def clusters(self) -> "pd.DataFrame":
        """Return a table with a row per cluster: its label, its number and share of the pixels, and its centre."""
        import pandas as pd  # slow to import, and not needed for labels

        return pd.DataFrame(self.cluster_columns())

    def cluster_columns(self) -> dict[str, Array]:
        """Return the columns of `clusters` as arrays."""
        sizes = self.cluster_sizes()
        shares = 100 * sizes / max(sizes.sum(), 1)
        table = {"label": self.model.classes, "pixels": sizes.astype(int), "share_percent": shares}
        return table | dict(zip(self.pixels.feature_names, self.centers.T, strict=True))

    def cluster_sizes(self) -> Floats:
        """Count the pixels of each cluster."""
        return tally(self.pixels, self.cluster_labels(), len(self.centers))[0][1:]

    def memberships(self) -> Array:
        """Return the method's own memberships, or 0 and 1 if it is hard.

        They are float32 of shape (clusters, *labels.shape), and 0 where pixels were left out.
        """
        clusters, count = self.cluster_labels().reshape(-1), len(self.centers)
        out = np.empty((count, clusters.size), np.float32)
        source, degrees = self._membership_source()

        def fill(block: Block) -> None:
            labels, part = clusters[block.flat], out[:, block.flat]
            if not degrees:
                part[:] = labels == np.arange(1, count + 1, dtype=labels.dtype)[:, None]
                return
            for run, points in as_points(source.read_block(block)[0]):
                part[:, run] = degrees(points)
            part[:, labels == 0] = 0

        map_items(fill, source.blocks, "Computing memberships")
        return out.reshape(count, *self.labels.shape)

    def class_memberships(self) -> dict[int, Array]:
        """Return a float32 map for each label, from the class's likeliest cluster. The maps sum to 1.

        A hard method gets the memberships of fuzzy c-means around its centres.
        """
        soft = replace(self, model=replace(self.model, fuzziness=self.model.fuzziness or Fuzziness(2.0)))
        degrees, classes = soft.memberships(), self.model.classes
        maps = {label: degrees[classes == label].max(axis=0) for label in np.unique(classes).tolist()}
        total = np.maximum(sum(maps.values()), np.finfo(np.float32).tiny)
        return {label: best / total for label, best in maps.items()}

    def uncertainty(self) -> Array:
        """Return a float32 map of 1 less the lead of a pixel's likeliest class over the next; 0 where left out."""
        first, second = np.zeros((2, *self.labels.shape), np.float32)
        for degrees in self.class_memberships().values():
            first, second = np.maximum(first, degrees), np.maximum(second, np.minimum(first, degrees))
        return np.asarray(np.where(first > 0, 1 - first + second, first))

    def typicality(self) -> Array:
        """Return a float32 outlier map: near 1 at a centre, near 0 far from every cluster, NaN where left out."""
        if not self._is_possibilistic:
            names = " or ".join(repr(name) for name, method in registry().items() if method.possibilistic)
            raise InputError(f"Typicality comes from a possibilistic method. Set method to {names}.")
        return np.where(self.cluster_labels() > 0, self.memberships().max(axis=0), np.float32(np.nan))

    def colors(self) -> Array:
        """Return the centres, or for converted features the mean colours: (clusters, channels) in the image's dtype."""
        pixels, colors = self.pixels, self.centers
        if pixels.converted:
            colors = np.nan_to_num(tally(pixels, self.cluster_labels(), len(colors))[1][1:])
        if pixels.dtype.kind in "iu":
            colors = colors.clip(np.iinfo(pixels.dtype).min, np.nextafter(float(np.iinfo(pixels.dtype).max), 0))
        return (colors if pixels.dtype.kind == "f" else np.rint(colors)).astype(pixels.dtype)

    def quantized(self) -> Array:
        """Paint the image in its cluster colours: of the same dtype and axes, without alpha, and 0 where left out."""
        colors, axis = self.colors(), self.pixels.channel_axis
        picture = np.insert(colors, 0, 0, axis=0).take(self.cluster_labels(), axis=0)
        return picture[..., 0] if axis is None else np.moveaxis(picture, -1, axis)

    def metrics(
        self, *names: str, data_range: float | None = None, region_error: RegionError = "distance"
    ) -> dict[str, float]:
        """Score the real pixels, in feature units. An undefined score is NaN. See docs/metrics.md.

        Parameters
        ----------
        *names
            By default the twelve usual ones. Also "simplified_silhouette", "regions" and "data_range".
        data_range
            The peak value for PSNR and SSIM. By default 255 for 8-bit images, and otherwise the range of the data.
        region_error
            For F, F' and Q: the square of a region's summed distances, or ("squared") the sum of their squares.
        """
        for name in names:
            require_known(name, [*METRICS, *EXTRAS], "metric")
        require_known(region_error, get_args(RegionError), "region_error")
        if data_range is not None and not 0 < data_range < np.inf:
            raise InputError(f"data_range must be a number above 0, not {data_range!r}.")
        model = self.model
        scores = Scores(
            pixels=self.pixels,
            hot=self.summary.hot,
            centers=model.centers,
            classes=model.classes,
            clusters=self.cluster_labels(),
            by_nearest=self.kept_clusters is None and model.distance is None,
            degrees=self._shares() if model.fuzziness and "vxb" in (names or METRICS) else None,
            clusters_asked=self.clusters_asked,
            seconds=self.seconds,
            stated_range=data_range,
            region_error=region_error,
        )
        return {name: getattr(scores, name) for name in names or METRICS}

    def cluster_labels(self) -> Array:
        """Return each pixel's cluster, from 1, for reading only. They differ from `labels` once a class has several."""
        return self.model.clusters_of(self.scene) if self.kept_clusters is None else self.kept_clusters

    def _membership_source(self) -> tuple[Pixels, Callable[[Floats], Floats] | None]:
        """Return the pixels on which memberships depend, and for a fuzzy method the function that computes them."""
        model, source, centers = self.model, self.scene.clustered, self.centers
        if not (fuzziness := model.fuzziness):
            return source, None
        if (rule := model.spatial_rule) and rule.evidence:
            scene = self.scene.afresh()
            planes = scene.lattice.layout.inside(rule.evidence(scene.lattice, **model.context or {}))
            rows = np.moveaxis(planes, 0, -1).reshape(-1, len(planes))
            if len(scene.hot):
                rows[scene.hot, : centers.shape[1]] = source.at(scene.hot).T
            source, centers = Pixels(rows, source.shape), np.pad(centers, [(0, 0), (0, len(planes) - centers.shape[1])])
        return source, lambda points: memberships(points, centers, fuzziness, model.distance)

    def _shares(self) -> Callable[[Indices, Floats], Floats]:
        """Return a function from flat positions and their points (features, n) to memberships that sum to 1."""
        source, degrees = self._membership_source()
        assert degrees

        def shares(places: Indices, points: Floats) -> Floats:
            found = degrees(points if source is self.pixels else source.at(places))
            return found / found.sum(axis=0).clip(min=1e-300) if self._is_possibilistic else found

        return shares

    @property
    def _is_possibilistic(self) -> bool:
        return find_method(self.model.method).possibilistic
