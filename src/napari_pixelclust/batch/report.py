"""One self-contained HTML page on a batch."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..io.pages import write_page
from ..io.palette import label_colors
from ..storage.stored import plain
from ..workspace.recipe import Recipe
from .jobs import share_column

MAX_THUMBNAILS = 1000
_OUTLIER_Z = 5  # robust standard deviations from the batch's median
_MAD_TO_SIGMA, _MEAN_DEVIATION_TO_SIGMA = 1.4826, 1.2533  # for a normal distribution
_MIN_IMAGES_FOR_OUTLIERS = 8
_MAX_SHARES = 6


class _Field(NamedTuple):
    number: int
    name: str
    failure: str
    refusal: str
    figures: list[tuple[str, float]]
    flags: list[str]
    thumbnail: str


def write_report(
    path: Path,
    recipe: Recipe,
    rows: Sequence[Mapping[str, Any]],
    pictures: Sequence[tuple[Path, str]],
    cases: Mapping[str, tuple[str, str]],
    versions: Mapping[str, str],
    passed_over: Sequence[Path],
) -> None:
    """Write the page. `pictures` has each row's name and thumbnail in base 64, and `cases` two texts on each case."""
    analysis = recipe.analysis
    names = analysis.presentation.class_names if analysis else _label_names(recipe, rows)
    shares = {share_column(recipe, label): f"{name}, %" for label, name in list(names.items())[:_MAX_SHARES]}
    titles = analysis.presentation.figures if analysis else shares | {"mse": "MSE", "silhouette": "Silhouette"}
    columns = {
        title: np.array([row.get(key, math.nan) if _has_figures(row) else math.nan for row in rows], float)
        for key, title in titles.items()
    }
    columns = {title: values for title, values in columns.items() if np.isfinite(values).any()}
    outliers = {title: _outliers(values) for title, values in columns.items()}

    fields = []
    for n, (row, (name, thumbnail)) in enumerate(zip(rows, pictures, strict=True)):
        figures = [(title, values[n]) for title, values in columns.items()] if _has_figures(row) else []
        flags = [row["notes"]] if row.get("warnings") and _has_figures(row) else []
        if unusual := [title for title in columns if outliers[title][n]]:
            flags.append(f"Far from the rest of the batch: {'; '.join(unusual)}.")
        failure, refusal = ("", row["reason"]) if row["status"] == "ok" else (row["reason"], "")
        fields.append(_Field(n, name.as_posix(), failure, refusal, figures, flags, thumbnail))
    done = [field for field in fields if not field.failure]
    colors = label_colors(max(names, default=1))

    write_page(
        path,
        __package__,
        "report.html.jinja",
        title=analysis.title
        if analysis
        else "Classes from painted strokes"
        if recipe.is_steered
        else f"Clustering by {recipe.task}",
        failed=[field for field in fields if field.failure],
        unusable=[field for field in done if field.refusal],
        flagged=[field for field in done if field.flags],
        done=done,
        shown=sorted(done, key=lambda field: not (field.flags or field.refusal))[:MAX_THUMBNAILS],
        legend=[(name, "#" + bytes(np.rint(255 * colors[n - 1]).astype(np.uint8)).hex()) for n, name in names.items()],
        steered_method=recipe.task if recipe.is_steered else "",
        labels_differ=not analysis and not recipe.model,
        cases=cases,
        plots=[_histogram(title, values[np.isfinite(values)]) for title, values in columns.items()],
        settings={name: json.dumps(value) for name, value in plain(recipe.settings()).items() if value is not None},
        versions=versions,
        passed_over=passed_over,
    )


def _has_figures(row: Mapping[str, Any]) -> bool:
    """Tell whether an image has figures: it was read, and if it was analysed, it is usable."""
    return bool(row["status"] == "ok" and row.get("usable", True))


def _label_names(recipe: Recipe, rows: Sequence[Mapping[str, Any]]) -> dict[int, str]:
    columns = {key for row in rows for key in row}
    numbered = {int(found[1]) for key in columns if (found := re.fullmatch(r"label_(\d+)_percent", key))}
    labels = sorted(numbered | {label for label in recipe.class_names if share_column(recipe, label) in columns})
    return {label: recipe.class_names.get(label) or f"Label {label}" for label in labels}


def _outliers(values: Any) -> Any:
    """Mark the outliers among `values`, (images,) with NaN where there is none, by the median absolute deviation."""
    finite = values[np.isfinite(values)]
    median = np.median(finite)
    deviations = np.abs(finite - median)
    # Where most values are equal their median deviation is zero, so the mean stands in (Iglewicz and Hoaglin 1993).
    sigma = _MAD_TO_SIGMA * np.median(deviations) or _MEAN_DEVIATION_TO_SIGMA * deviations.mean()
    return (np.abs(values - median) > _OUTLIER_Z * sigma) & (len(finite) >= _MIN_IMAGES_FOR_OUTLIERS)


def _histogram(title: str, values: Any) -> dict[str, Any]:
    """Describe the histogram of finite `values`, (images,), for the template."""
    low, high = values.min(), values.max()
    places = (values - low) / (high - low) if high > low else np.full(len(values), 0.5)
    counts = np.histogram(places, min(25, 5 + 2 * math.isqrt(len(values))), (0, 1))[0].tolist()
    return {"title": title, "counts": counts, "low": low, "high": high, "median": np.median(values)}
