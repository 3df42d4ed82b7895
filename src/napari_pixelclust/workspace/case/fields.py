"""The fields of a case, as read from a batch's results."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import InputError
from ...io.images import read_image
from ...smears.analysis import Analysis
from ...smears.result import CELLS, CLASSES, TABLE, AnalysisResult, Findings
from ...storage.stored import refusing
from ..migrations import findings_from_batch_row
from ..saved_format import StoredFindings
from .result_file import ENDING, reading_result

PAINTED = "painted"  # a column: a person has changed the cell's pixels


class FieldSource(NamedTuple):
    """Where a field's image and results are.

    Attributes
    ----------
    file
        Its name among the results.
    content, content_of
        A digest that tells its image from any other, empty if that is not known; and the function that makes one.
    stem
        The path of its results, without their endings.
    recipe, row
        As the batch recorded them.
    checksums
        Of its results, which change when it is analysed again.
    """

    file: str
    image: Path
    content: str
    content_of: Callable[[Path], str]
    stem: Path
    recipe: Mapping[str, Any]
    row: Mapping[str, Any]
    checksums: Hashable
    is_slide: bool

    @property
    def keys(self) -> tuple[str, ...]:
        """What a verdict may name its image by, the surest first."""
        return tuple(filter(None, (self.content, f"name {Path(self.file).name}")))

    def path(self, ending: str) -> Path:
        return Path(f"{self.stem}{ending}")


@dataclass(frozen=True, eq=False)
class Field:
    """One field's table and features. Its label images are read only when they are needed.

    Attributes
    ----------
    archive
        The result file: the batch's, or one with a person's painting. Results of release 0.1.0 have none.
    features
        (cells, features) float16 in which row i is label i + 1, or None.
    problem
        Why its results cannot be read, or an empty string.
    """

    source: FieldSource
    archive: Path | None
    table: pd.DataFrame
    findings: Findings
    recipe: Mapping[str, Any]
    features: Array | None = None
    feature_version: str = ""
    problem: str = ""

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def reason(self) -> str:
        """Why it is not usable, or an empty string."""
        return self.problem or self.findings.refusal or ""

    def result(self, analysis: Analysis) -> AnalysisResult:
        """Read the whole result. A slide's label images may be lazy."""
        if self.problem:
            raise InputError(self.problem)
        others, labels, outlines = [name for name in analysis.table_titles if name != TABLE], {}, {}
        if self.archive:
            with reading_result(self.archive) as stored:
                tables, outlines = {name: stored.table(name) for name in others}, stored.outlines()
                labels = {name: stored.arrays[name] for name in analysis.label_images if name in stored.arrays}
        else:
            tables = {name: _read_csv(self.source, analysis.table_titles[name]) for name in others}
        labels = labels or self._batch_labels(analysis)
        return analysis.conclude(labels, {TABLE: self.table, **tables}, self.findings, self.features, outlines)

    def _batch_labels(self, analysis: Analysis) -> dict[str, Any]:
        kind = ".ome.zarr" if self.source.is_slide else ".tif"
        paths = {name: self.source.path(f".{name}{kind}") for name in analysis.label_images}
        # Release 0.1.0 wrote no image of a cell's parts. Painting finds them again among the classes.
        present = {
            name: path for name, path in paths.items() if self.archive or name in (CLASSES, CELLS) or path.exists()
        }
        labels = {name: read_image(path).data for name, path in present.items()}
        return {name: labels[name] if name in labels else np.zeros_like(labels[CLASSES]) for name in paths}


def read_field(source: FieldSource, analysis: Analysis, archive: Path | None = None) -> Field:
    """Read a field from the batch's results, or from another archive. One that is damaged gets a `problem`."""
    try:
        if archive or source.path(ENDING).exists():
            with reading_result(archive := archive or source.path(ENDING)) as stored:
                about, table, features = stored.about(), stored.table(TABLE), stored.arrays.get("features")
            findings, version = about.findings.findings(), about.feature_version
            field = Field(source, archive, table, findings, about.recipe, features, version)
        else:
            findings = StoredFindings.model_validate(findings_from_batch_row(source.row, source.recipe)).findings()
            field = Field(source, None, _read_csv(source, analysis.table_titles[TABLE]), findings, source.recipe)
    except InputError as error:
        nothing = pd.DataFrame(columns=["label", "y", "x"], dtype=float)
        return Field(source, None, nothing, Findings(), source.recipe, problem=f"{error} Run the batch again.")
    return replace(field, table=analysis.with_every_call(field.table))


def _read_csv(source: FieldSource, title: str) -> pd.DataFrame:
    with refusing("table", path := source.path(f".{title}.csv"), KeyError):
        table = pd.read_csv(path)
        return table.astype({"label": int, "y": float, "x": float})
