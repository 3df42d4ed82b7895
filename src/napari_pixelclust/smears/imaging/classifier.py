"""A small fitted model that scores candidates from their features: a linear term plus one hidden layer."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Floats

Features = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Classifier:
    """A network that scores candidates in log odds.

    Column 0 of `weights` (features, 1 + hidden) and of `biases` is the linear term.
    """

    names: list[str]
    weights: Floats
    biases: Floats
    outputs: Floats

    def __call__(self, features: Mapping[str, Floats]) -> Floats:
        """Score the candidates, given each named feature as an array (candidates,)."""
        sums = np.einsum("mc,mh->ch", np.array([features[name] for name in self.names]), self.weights) + self.biases
        return np.asarray(sums[:, 0] + (np.maximum(sums[:, 1:], 0) * self.outputs).sum(axis=1))

    def save(self, path: Path) -> None:
        """Write the weights as JSON, a feature a line."""
        weights = dict(zip(self.names, self.weights.round(3).tolist(), strict=True))
        rows = {"biases": self.biases.round(3).tolist(), "outputs": self.outputs.round(3).tolist(), **weights}
        lines = (f"{json.dumps(name)}: {json.dumps(row, separators=(',', ':'))}" for name, row in rows.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


@functools.cache
def load_classifier(path: Path) -> Classifier:
    """Read the weights that `Classifier.save` wrote."""
    rows = json.loads(path.read_bytes())
    biases, outputs = np.array(rows.pop("biases")), np.array(rows.pop("outputs"))
    return Classifier(list(rows), np.array(list(rows.values())), biases, outputs)
