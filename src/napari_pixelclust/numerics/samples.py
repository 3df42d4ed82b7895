"""Weighted samples: what an image is reduced to, and all that a method sees."""

import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Samples:
    """Points in feature space, each standing for some pixels.

    Attributes
    ----------
    points
        (features, samples), so that kernels vectorise along a row. With one feature they ascend.
    weights
        The number of pixels behind each point.
    eight_bit
        Whether the features are 8-bit levels, the scale for which some formulas were written.
    """

    points: Floats
    weights: Floats
    eight_bit: bool = False

    @classmethod
    def from_rows(cls, rows: Array, weights: Array, eight_bit: bool = False) -> "Samples":
        """Build from (samples, features), in the one dtype and layout for which the kernels are compiled."""
        return cls(np.array(rows.T, np.float64, order="C"), np.array(weights, np.float64), eight_bit)

    def with_points(self, points: Floats) -> "Samples":
        """Return the same weights at other `points` (features, n), which are sorted if they have one feature."""
        order = np.argsort(points[0], kind="stable") if len(points) == 1 else slice(None)
        return Samples.from_rows(points.T[order], self.weights[order], self.eight_bit)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest value of each feature."""
        return self.points.min(axis=1), self.points.max(axis=1)

    @cached_property
    def extent(self) -> float:
        """The largest range of any feature."""
        lows, highs = self.bounds
        return float(max(map(operator.sub, highs.tolist(), lows.tolist())))  # Python's floats overflow quietly

    @cached_property
    def mean(self) -> Floats:
        low = self.bounds[0]
        return np.asarray(low + np.average(self.points - low[:, None], axis=1, weights=self.weights))

    @property
    def grey_level(self) -> float:
        """The size, in feature units, of one step of an 8-bit image."""
        return 1.0 if self.eight_bit else self.extent / 255
