"""An analysed field as one NumPy archive that is quick to open. docs/review.md describes it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...core.arrays import Array, Floats
from ...smears.result import AnalysisResult
from ...storage.atomic import replacing
from ...storage.stored import Stored, refusing
from ..recipe import Recipe
from ..saved_format import StoredFindings

ENDING = ".result.npz"


class About(Stored):
    """What the archive's tables and arrays do not say."""

    KIND: ClassVar[str] = "field"
    VERSION: ClassVar[int] = 1

    recipe: dict[str, Any]
    findings: StoredFindings
    feature_version: str


def write_result(result: AnalysisResult, recipe: Recipe, feature_version: str, path: Path, with_labels: bool) -> None:
    """Write a result. A batch leaves out the label images, which it writes as files of their own."""
    about = About.content(
        recipe=recipe.content(),
        findings=StoredFindings.of(result.findings),
        feature_version=feature_version,
    )
    arrays: dict[str, Any] = {name: _records(table) for name, table in result.tables.items()}
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    if result.features is not None:
        arrays["features"] = result.features.astype(np.float16)
    if outlines := result.outlines:
        arrays["outline_sizes"] = [(label, len(corners)) for label, corners in outlines.items()]
        arrays["outlines"] = np.concatenate(list(outlines.values()))
    with replacing(path) as temporary:
        if with_labels:
            np.savez_compressed(temporary, **arrays, **result.labels)
        else:
            np.savez(temporary, **arrays)


class ResultFile:
    """An open archive. Each part is read when it is asked for."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays

    def about(self) -> About:
        return About.checked(json.loads(self.arrays["about"].tobytes()))

    def table(self, name: str) -> pd.DataFrame:
        records = self.arrays[name]
        return pd.DataFrame({column: records[column] for column in records.dtype.names or ()}, copy=False)

    def outlines(self) -> dict[int, Floats]:
        if "outlines" not in self.arrays:
            return {}
        labels, sizes = self.arrays["outline_sizes"].T
        return dict(zip(labels.tolist(), np.split(self.arrays["outlines"], np.cumsum(sizes)[:-1]), strict=True))


@contextmanager
def reading_result(path: Path) -> Iterator[ResultFile]:
    # A damaged member makes its decoder raise any kind of error.
    with refusing("result", path, Exception), path.open("rb") as file, np.load(file) as arrays:
        yield ResultFile(arrays)


def _records(table: pd.DataFrame) -> Array:
    """Convert a table to a structured array with no Python objects, which would need pickling."""
    columns = [column.to_numpy(None if column.dtype.kind in "biuf" else str) for _, column in table.items()]
    return np.asarray(
        np.rec.fromarrays(columns, dtype=[(str(name), own.dtype) for name, own in zip(table, columns, strict=True)])
    )
