"""The declaration of an analysis, and the one route from labels and calls to tables and a summary."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from ..algorithms.registry import find_method, registry
from ..core.errors import InputError, require_known
from ..core.image_file import ImageFile
from ..core.notes import Note
from ..core.options import Option, options_of
from ..pixels.inputs import is_slide, require_visible
from .imaging.focal_planes import as_one_plane
from .imaging.outlines import CellOutlines
from .imaging.units import AreaUnit, area_unit
from .presentation import Presentation
from .result import CLASSES, TABLE, AnalysisResult, Detections, Findings
from .review import CellReview
from .screening.cleaning import clean
from .screening.refusal import Requirements, find_refusal, judge_again
from .screening.specimen import recognize
from .tiling.mosaic import Tiling, analyze_in_tiles
from .triage import Triage
from .verdicts import Verdict, is_rejected

ClusteringMethod = Annotated[str, "The clustering method to use."]
SingleCell = Annotated[bool | None, "Whether the image is a crop around one cell. By default the image tells."]
Screen = Annotated[bool, "Give no figure for another specimen, or for an image that is too poor to judge."]
Settings = Mapping[str, Any]

_NAMES = Option("slide", Annotated[str, "Slide"], ""), Option("reader", Annotated[str, "Reader"], "")


def analysis_methods() -> list[str]:
    """List the clustering methods that an analysis can use."""
    return [name for name, method in registry().items() if method.keeps_count and not method.is_spatial]


class Objects(NamedTuple):
    """A label image of objects.

    Attributes
    ----------
    noun
        What one of them is called.
    table
        The table with a row for each. Any but "table" has the label of the object's cell in its column "cell".
    listed_if
        A boolean column of "table". An object is listed only while that holds for its cell.
    """

    name: str
    noun: str
    table: str = TABLE
    listed_if: str | None = None


@dataclass(frozen=True, eq=False)
class Analysis:
    """One kind of smear. Its widget, command, batch outputs, layers, dock view and report all follow from this.

    Attributes
    ----------
    function
        What users call. It passes its arguments to `analyze`. Its signature gives the options, and the first line
        of its docstring the description.
    detect
        Finds the objects in one field, given checked settings. After screening, the field is a `Photograph`.
    measure
        Makes the tables. That of the cells starts with "label", "y" and "x", and has a column for each call.
    summarize
        Makes the summary, with its "notes", from the cells that are not rejected.
    objects
        The first are what the rows of "table" stand for. One of them must be "cells".
    default_calls
        The calls, "confidence" among them, as they stand for a cell that a person adds.
    verdicts
        The general ones first. Rejecting is offered too.
    diameter
        The figure that holds a typical cell's diameter, in pixels.
    side_by_side
        A pattern for the columns and figures that keep their automatic value beside a corrected one.
    complete
        Sets the columns that depend on other rows or on annotations, such as a rank.
    triage
        The call that is checked and learnt across a slide.
    details, case_figures
        What a reader can enter for a case besides the names, and the figures that follow from its summary and those.
    screening
        If it is given, pictures are cleaned and screened, and `function` takes `single_cell` and `screen`.
    """

    name: str
    title: str
    function: Callable[..., AnalysisResult]
    detect: Callable[[Any, Settings], Detections]
    measure: Callable[[Detections, AreaUnit], dict[str, pd.DataFrame]]
    summarize: Callable[[pd.DataFrame, Findings], dict[str, Any]]
    objects: tuple[Objects, ...]
    default_calls: Mapping[str, Any]
    verdicts: tuple[Verdict, ...]
    diameter: str
    side_by_side: str
    presentation: Presentation
    complete: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    triage: Triage | None = None
    details: tuple[Option, ...] = ()
    case_figures: Callable[[Mapping[str, Any], Settings], dict[str, Any]] = lambda summary, details: {}
    review: type[CellReview] = CellReview
    tiling: Tiling | None = None
    screening: Requirements | None = None

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @cached_property
    def options(self) -> dict[str, Option]:
        return options_of(self.function)

    @property
    def label_images(self) -> tuple[str, ...]:
        return CLASSES, *(objects.name for objects in self.objects)

    @property
    def table_titles(self) -> dict[str, str]:
        """By the name of each table, the word that names its file and its tab."""
        return {objects.table: objects.name for objects in self.objects} | {TABLE: "cells"}

    @property
    def annotation_columns(self) -> list[str]:
        """The columns that its verdicts set."""
        return list({column: None for verdict in self.verdicts for column in verdict.annotations})

    @property
    def case_details(self) -> dict[str, Option]:
        return {option.name: option for option in (*_NAMES, *self.details)}

    @cached_property
    def feature_version(self) -> str:
        """A digest of its networks. A lesson holds only for the features that it was learnt on."""
        networks = sorted(Path(inspect.getfile(self.function)).parent.rglob("*.onnx"))
        return hashlib.sha256(b"".join(path.read_bytes() for path in networks)).hexdigest()[:16]

    def checked(self, given: Settings) -> dict[str, Any]:
        """Check options, and fill in the defaults. `pixel_size` is checked with the image, which may state its own."""
        settings = {name: option.default for name, option in self.options.items()}
        for name, value in given.items():
            require_known(name, settings, "option")
            if name == "method":
                _require_usable_method(value)
            elif name != "pixel_size" and value is not settings[name]:
                value = self.options[name].checked(value)
            settings[name] = value
        return settings

    def with_every_call(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the default of each call that a table lacks, since an earlier release made it."""
        return table.assign(**{name: default for name, default in self.default_calls.items() if name not in table})

    def with_automatic_calls(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put a column that ends in "_automatic" beside each call, and fill it from the call where it is empty."""
        table = table.copy(deep=False)
        for name in self.annotation_columns:
            known = table.pop(beside) if (beside := f"{name}_automatic") in table else table[name]
            table.insert(
                list(table).index(name) + 1, beside, known.mask(known.isna(), table[name]).astype(table[name].dtype)
            )
        return table

    def analyze(self, image: Any, tiled: bool = False, **options: Any) -> AnalysisResult:
        """Check the options, and analyse a field in one piece or a slide in tiles."""
        settings = self.checked(options)
        unit, image = area_unit(image, settings.get("pixel_size")), as_one_plane(image, settings.get("plane"))
        settings["pixel_size"] = unit.pixel_area**0.5 if unit.suffix == "um2" else None  # the image may state it
        require_visible(image)
        result, notes = (
            self._analyze_plane(image, tiled, settings, unit),
            image.notes if isinstance(image, ImageFile) else (),
        )
        findings = replace(result.findings, notes=(*result.findings.notes, *notes))
        return replace(result, findings=findings, summary=result.summary | {"notes": [*result.notes, *notes]})

    def _analyze_plane(self, image: Any, tiled: bool, settings: Settings, unit: AreaUnit) -> AnalysisResult:
        if self.tiling and self.screening and (tiled or is_slide(image)) and not settings["single_cell"]:
            return analyze_in_tiles(self, self.tiling, self.screening, image, settings, unit)
        if not self.screening:
            return self.result_of(self.detect(image, settings), unit)
        return self.result_of(self._screen_and_detect(self.screening, image, settings), unit)

    def _screen_and_detect(self, needs: Requirements, image: Any, settings: Settings) -> Detections:
        photograph, pyramid, notes = clean(image, needs.needs_colour)
        seen = recognize(pyramid, settings["single_cell"], settings[needs.diameter_option])
        refusal = find_refusal(pyramid, seen, needs)
        if refusal and settings["screen"]:
            return _refused(needs, photograph.rgb.shape[:2], refusal)
        found = self.detect(photograph, {**settings, "single_cell": seen.single_cell})
        resolution = judge_again(pyramid, seen, needs, found.findings.figures[self.diameter])
        if (refusal := refusal or resolution.refusal) and settings["screen"]:
            return _refused(needs, photograph.rgb.shape[:2], refusal)
        notes = (*([refusal] if refusal else []), *resolution.notes, *found.findings.notes, *notes)
        return replace(found, findings=replace(found.findings, notes=notes))

    def headline(self, summary: Mapping[str, Any]) -> str:
        """Put the summary of a field into a line or two, or say why it has no figure."""
        return self.presentation.headline(summary) if summary["usable"] else f"Not usable. {summary['reason']}"

    def result_of(self, detections: Detections, unit: AreaUnit) -> AnalysisResult:
        """Measure detections, and summarise them."""
        counts = {figure: len(centres) for figure, centres in detections.centres.items()}
        findings = replace(detections.findings, figures={**counts, **detections.findings.figures})
        tables = self.measure(detections, unit)
        return self.conclude(detections.labels, tables, findings, detections.features, detections.outlines)

    def conclude(
        self,
        labels: Mapping[str, Any],
        tables: Mapping[str, pd.DataFrame],
        findings: Findings,
        features: Any = None,
        outlines: CellOutlines | None = None,
    ) -> AnalysisResult:
        """Summarise tables that were measured, joined from tiles, annotated or read from a file."""
        table = self.complete(tables[TABLE])
        kept, tables = table[~is_rejected(table)], {**tables, TABLE: table}
        for objects in self.objects:
            if objects.listed_if:
                own = tables[objects.table]
                listed = np.isin(own["cell"], kept["label"][kept[objects.listed_if]])
                tables[objects.table] = own[listed].reset_index(drop=True)
        summary = {"usable": not findings.refusal, "reason": str(findings.refusal or "")}
        if findings.refusal:  # cells that a person adds make it no more usable
            summary |= self.summarize(kept[:0], findings) | {"notes": [findings.refusal]}
        else:
            summary |= self.summarize(kept, findings)
        return AnalysisResult(labels, tables, summary, findings, features, dict(outlines or {}))


def _refused(needs: Requirements, shape: tuple[int, ...], refusal: Note) -> Detections:
    nothing = needs.no_cells(shape)
    return replace(nothing, findings=replace(nothing.findings, refusal=refusal))


def _require_usable_method(name: str) -> None:
    if find_method(name).name not in analysis_methods():
        problem = "needs whole images or sets its own number of clusters"
        raise InputError(f"{name} {problem}, so an analysis cannot use it. Choose another method.")
