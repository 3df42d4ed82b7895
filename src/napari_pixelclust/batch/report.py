"""One self-contained HTML page on a batch."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..io.palette import label_colors
from ..storage.atomic import replacing
from ..storage.stored import plain
from ..workspace.recipe import Recipe
from .jobs import share_column

if TYPE_CHECKING:
    from ..smears.analysis import Analysis

MAX_THUMBNAILS = 1000
_FAR = 5  # robust standard deviations from the batch's median
_MAX_SHARES = 6


class _Field(NamedTuple):
    number: int
    name: str
    failure: str
    figures: list[tuple[str, float]]
    flags: list[str]
    thumbnail: str


def write_report(
    path: Path,
    recipe: Recipe,
    rows: Sequence[Mapping[str, Any]],
    pictures: Sequence[tuple[Path, str]],
    versions: Mapping[str, str],
    passed_over: Sequence[Path],
) -> None:
    """`pictures` has each row's name, and its thumbnail in base 64."""
    import jinja2

    analysis = recipe.analysis
    names = analysis.presentation.class_names if analysis else _label_names(recipe, rows)
    shares = {share_column(recipe, label): f"{name}, %" for label, name in list(names.items())[:_MAX_SHARES]}
    titles = analysis.presentation.figures if analysis else shares | {"mse": "MSE", "silhouette": "Silhouette"}
    columns = {title: np.array([row.get(key, math.nan) for row in rows], float) for key, title in titles.items()}
    columns = {title: values for title, values in columns.items() if np.isfinite(values).any()}
    far = {title: _far_out(values) for title, values in columns.items()}

    fields = []
    for n, (row, (name, thumbnail)) in enumerate(zip(rows, pictures, strict=True)):
        figures = [(title, values[n]) for title, values in columns.items()] if row["status"] == "ok" else []
        flags = [row["notes"]] if row.get("warnings") else []
        if unusual := [title for title in columns if far[title][n]]:
            flags.append(f"Far from the rest of the batch: {'; '.join(unusual)}.")
        fields.append(_Field(n, name.as_posix(), row["reason"], figures, flags, thumbnail))
    done = [field for field in fields if not field.failure]
    colors = label_colors(max(names, default=1))

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.filters["figure"] = _figure
    page = templates.get_template("report.html.jinja").render(
        title=analysis.title
        if analysis
        else "Classes from painted strokes"
        if recipe.is_steered
        else f"Clustering by {recipe.task}",
        failed=[field for field in fields if field.failure],
        flagged=[field for field in done if field.flags],
        done=done,
        shown=sorted(done, key=lambda field: not field.flags)[:MAX_THUMBNAILS],
        legend=[(name, "#" + bytes(np.rint(255 * colors[n - 1]).astype(np.uint8)).hex()) for n, name in names.items()],
        steered_method=recipe.task if recipe.is_steered else "",
        labels_differ=not analysis and not recipe.model,
        folders=_by_folder(analysis, rows, pictures) if analysis else [],
        plots=[_histogram(title, values[np.isfinite(values)]) for title, values in columns.items()],
        settings={name: json.dumps(value) for name, value in plain(recipe.settings()).items() if value is not None},
        versions=versions,
        passed_over=passed_over,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _label_names(recipe: Recipe, rows: Sequence[Mapping[str, Any]]) -> dict[int, str]:
    columns = {key for row in rows for key in row}
    numbered = {int(found[1]) for key in columns if (found := re.fullmatch(r"label_(\d+)_percent", key))}
    labels = sorted(numbered | {label for label in recipe.class_names if share_column(recipe, label) in columns})
    return {label: recipe.class_names.get(label) or f"Label {label}" for label in labels}


def _far_out(values: Any) -> Any:
    finite = values[np.isfinite(values)]
    spread = 1.4826 * np.median(np.abs(finite - np.median(finite)))
    return (np.abs(values - np.median(finite)) > _FAR * spread) & (spread > 0) & (len(finite) >= 8)


def _by_folder(
    analysis: "Analysis", rows: Sequence[Mapping[str, Any]], pictures: Sequence[tuple[Path, str]]
) -> list[tuple[str, int, str]]:
    """Pool each folder's fields, and give its name, their number and the headline."""
    folders: dict[str, list[Mapping[str, Any]]] = {}
    for row, (name, _) in zip(rows, pictures, strict=True):
        if row["status"] == "ok":
            folder = name.parent.as_posix() if name.parent.name else Path(row["file"]).absolute().parent.name
            folders.setdefault(folder, []).append(row)
    pool, headline = analysis.pool, analysis.presentation.headline
    return [(folder, len(own), headline(pool(own))) for folder, own in folders.items()] if pool else []


def _histogram(title: str, values: Any) -> dict[str, Any]:
    low, high = values.min(), values.max()
    places = (values - low) / (high - low) if high > low else np.full(len(values), 0.5)
    counts = np.histogram(places, min(25, 5 + 2 * math.isqrt(len(values))), (0, 1))[0].tolist()
    return {"title": title, "counts": counts, "low": low, "high": high, "median": np.median(values)}


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
