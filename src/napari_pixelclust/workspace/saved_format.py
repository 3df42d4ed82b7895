"""The document in a saved analysis. docs/annotation.md describes it. A `File` is the name of a TIFF beside it."""

import math
from typing import Annotated, Any, ClassVar, Literal

import pandas as pd
from pydantic import Field

from ..core.notes import Level, Note
from ..io.archive import Archive
from ..smears.result import Findings
from ..storage.stored import Label, Stored, Strict, plain
from .migrations import analysis_from_version_1

File = str
Coordinate = Annotated[float, Field(gt=-1e7, lt=1e7)]
StoredOutlines = dict[
    int, Annotated[list[Annotated[list[Coordinate], Field(min_length=2, max_length=2)]], Field(min_length=3)]
]


class Placement(Strict):
    """A layer's transform, as the arguments of a napari layer."""

    scale: list[float]
    translate: list[float]
    rotate: list[list[float]]
    shear: list[float]
    affine: list[list[float]]
    units: list[str]
    axis_labels: list[str]


class Look(Strict):
    """What every layer has."""

    name: str
    visible: bool
    opacity: float
    placement: Placement


class Table(Strict):
    """Columns with their NumPy types. An empty value is null."""

    dtypes: dict[str, Literal["bool", "int64", "float64", "str"]]
    columns: dict[str, list[Any]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Table":
        kinds: dict[str, Any] = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
        dtypes = {str(name): kinds.get(column.dtype.kind, "str") for name, column in frame.items()}
        return cls(
            dtypes=dtypes, columns={name: [without_nan(value) for value in frame[name].tolist()] for name in dtypes}
        )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(self.columns[name], dtype=dtype) for name, dtype in self.dtypes.items()})


class StoredNote(Strict):
    """A `Note`."""

    code: str
    level: Level
    text: str

    @classmethod
    def of(cls, note: Note) -> "StoredNote":
        return cls(code=note.code, level=note.level, text=str(note))

    def note(self) -> Note:
        return Note(self.code, self.level, self.text)


class StoredFindings(Strict):
    """The `Findings` on a field. An undefined figure is null."""

    figures: dict[str, bool | int | float | str | None]
    notes: list[StoredNote]
    single_cell: bool
    refusal: StoredNote | None = None

    @classmethod
    def of(cls, findings: Findings) -> "StoredFindings":
        return cls(
            figures={name: without_nan(value) for name, value in plain(findings.figures).items()},
            notes=[StoredNote.of(note) for note in findings.notes],
            single_cell=findings.single_cell,
            refusal=StoredNote.of(findings.refusal) if findings.refusal else None,
        )

    def findings(self) -> Findings:
        figures = {name: with_nan(value) for name, value in self.figures.items()}
        notes = tuple(note.note() for note in self.notes)
        return Findings(figures, notes, self.single_cell, self.refusal.note() if self.refusal else None)


class ImageEntry(Look):
    """An image. The other entries refer to it by its place among the images."""

    data: File
    rgb: bool
    contrast_limits: list[float] | None


class LabelsEntry(Look):
    """Scribbles, if it names its image, and otherwise any Labels layer."""

    kind: Literal["labels"] = "labels"
    data: File
    class_names: dict[Label, str]
    scribbles_of: int | None
    channel_axis: int | Literal["auto"] | None


class ShapesEntry(Look):
    """A Shapes layer, such as the region of a run."""

    kind: Literal["shapes"] = "shapes"
    vertices: list[list[list[float]]]
    shape_types: list[str]


class ClusteringEntry(Look):
    """A clustering: each pixel's automatic cluster, and its label after corrections."""

    kind: Literal["clustering"] = "clustering"
    image: int = Field(ge=0)
    recipe: dict[str, Any]
    from_recipe: bool
    clusters: File
    labels: File
    inputs: dict[str, File]
    notes: list[StoredNote]
    seconds: float
    sweep: tuple[str, dict[int, float | None], int] | None


class SmearEntry(Strict):
    """An analysis: its automatic result, and its label images and verdicts after corrections. `looks` are by role."""

    kind: Literal["smear"] = "smear"
    image: int = Field(ge=0)
    analysis: str
    settings: dict[str, Any]
    automatic: dict[str, File]
    tables: dict[str, Table]
    findings: StoredFindings
    features: File | None
    corrected: dict[str, File]
    verdicts: dict[int, dict[str, bool | str]]
    outlines: StoredOutlines = Field(default_factory=dict)
    corrected_outlines: StoredOutlines = Field(default_factory=dict)
    colour_by: str | None
    looks: dict[str, Look]


class SavedAnalysis(Stored):
    """The images, and the layers over them from the bottom up."""

    KIND: ClassVar[str] = "analysis"
    VERSION: ClassVar[int] = 2

    images: list[ImageEntry]
    layers: list[Annotated[LabelsEntry | ShapesEntry | ClusteringEntry | SmearEntry, Field(discriminator="kind")]]


def read_document(archive: Archive) -> SavedAnalysis:
    """Read and check the document of a saved analysis, of this or an earlier version."""
    document = archive.document()
    is_first = isinstance(document, dict) and document.get("version") == 1
    return SavedAnalysis.checked(analysis_from_version_1(document) if is_first else document)


def without_nan(value: Any) -> Any:
    """Replace NaN, which JSON lacks, by None."""
    return None if isinstance(value, float) and math.isnan(value) else value


def with_nan(value: Any) -> Any:
    """Replace None by NaN, which undoes `without_nan`."""
    return math.nan if value is None else value
