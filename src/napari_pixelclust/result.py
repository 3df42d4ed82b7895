"""What `segment` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from .core.arrays import Array, Floats
from .core.errors import InputError, require_known
from .core.memberships import memberships
from .core.threads import map_items
from .metrics.catalogue import EXTRAS, METRICS
from .metrics.regions import RegionError
from .metrics.scores import Scores
from .model import Model
from .pixels.blocks import Block
from .pixels.labelling import label_clusters
from .pixels.source import Pixels, as_points
from .pixels.summary import Summary
from .pixels.tally import tally

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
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
    """

    labels: Array = field(repr=False)
    model: Model
    notes: tuple[str, ...]
    settings: Mapping[str, Any]
    seconds: float
    pixels: Pixels = field(repr=False)
    summary: Summary = field(repr=False)

    @property
    def centers(self) -> Floats:
        """(clusters, features), in feature units, in label order."""
        return self.model.centers

    def clusters(self) -> "pd.DataFrame":
        """A row a cluster: its label, its number and share of the labelled pixels, and its centre."""
        import pandas as pd  # slow to import, and not needed for labels

        sizes = tally(self.pixels, label_clusters(self.pixels, self.centers), len(self.centers))[0][1:]
        table = {"label": self.model.classes, "pixels": sizes.astype(int), "share_percent": 100 * sizes / sizes.sum()}
        return pd.DataFrame(table | dict(zip(self.pixels.feature_names, self.centers.T, strict=True)))

    def memberships(self) -> Array:
        """(clusters, ...) float32: the method's own memberships, or 0 and 1 if it is hard. 0 where left out."""
        centers, fuzziness = self.centers, self.model.fuzziness
        clusters = label_clusters(self.pixels, centers).reshape(-1)
        out = np.empty((len(centers), clusters.size), np.float32)

        def fill(block: Block) -> None:
            labels, part = clusters[block.flat], out[:, block.flat]
            if not fuzziness:
                part[:] = labels == np.arange(1, len(centers) + 1, dtype=labels.dtype)[:, None]
                return
            for run, points in as_points(self.pixels.read_block(block)[0]):
                part[:, run] = memberships(points, centers, *fuzziness)
            part[:, labels == 0] = 0

        map_items(fill, self.pixels.blocks, "Computing memberships")
        return out.reshape(len(centers), *self.labels.shape)

    def metrics(
        self, *names: str, data_range: float | None = None, region_error: RegionError = "distance"
    ) -> dict[str, float]:
        """Scores of the real pixels, in feature units. An undefined one is NaN. See docs/metrics.md.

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
            self.pixels,
            self.summary.hot,
            model.centers,
            model.classes,
            model.fuzziness,
            self.settings["n_clusters"],
            self.seconds,
            data_range,
            region_error,
        )
        return {name: getattr(scores, name) for name in names or METRICS}
