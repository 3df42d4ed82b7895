"""A case as one HTML page that prints well, and the table of its cells."""

import base64
import io
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ...core.errors import InputError
from ...io.pages import write_page
from ...io.tables import write_csv
from ...runtime.threads import map_items
from ...smears.result import CELLS
from ...smears.verdicts import verdict_names
from ..provenance import library_versions
from .events import Details
from .pictures import cell_pictures
from .pool import Pool
from .priority import positives
from .state import CaseState

if TYPE_CHECKING:
    from .case import Case

MAX_PICTURES, MAX_RANKED_PICTURES = 120, 36
_PICTURE_SIDE = 144


def review_in_words(state: CaseState) -> str:
    """Say how much of a case has been checked."""
    summary, triage = state.summary, state.analysis.triage
    left_out = f" ({summary['excluded_fields']:,} more left out)" if summary["excluded_fields"] else ""
    parts = [f"{summary['reviewed_cells']:,} cell(s) reviewed", f"{summary['corrected_cells']:,} corrected"]
    if state.lesson:
        parts.append(f"{summary['learnt_cells']:,} call(s) changed by learning")
    text = f"{summary['fields']:,} field(s){left_out}. {', '.join(parts)}."
    if triage and len(rows := positives(state)):
        text += f" {state.decided[rows].sum():,} of {len(rows):,} {triage.positive.name} cells are checked."
    return text


def headline_of(state: CaseState) -> str:
    if not state.included.any():
        return "No figure: no field is included."
    return state.analysis.presentation.headline(state.summary)


def write_report(case: "Case", path: Path) -> None:
    state, presentation, table_path = case.state, case.analysis.presentation, path.with_suffix(".cells.csv")
    summary, triage = state.summary, case.analysis.triage
    unreviewed = _automatic(state)
    figures = [name for name in state.figures if name in unreviewed.figures and name != "notes"]
    rows = positives(state)
    shown = rows[:MAX_RANKED_PICTURES] if triage and triage.rank else np.sort(rows[:MAX_PICTURES])
    write_csv(case.cells, table_path)
    write_page(
        path,
        __package__,
        "report.html.jinja",
        title=case.analysis.title,
        name=summary["slide"] or case.name,
        today=date.today().isoformat(),
        headline=headline_of(state),
        review=review_in_words(state),
        summary=summary,
        details={option.help: summary[name] for name, option in case.analysis.case_details.items() if name != "slide"},
        figures=[(presentation.heading(name), summary[name], unreviewed.figures[name]) for name in figures],
        is_changed=bool(summary["reviewed_cells"] or summary["corrected_cells"] or summary["learnt_cells"])
        or state.reasons != unreviewed.reasons,
        lesson=state.lesson,
        recipe=case.recipe(),
        gallery_title=triage and triage.title,
        positives=len(rows),
        pictures=_pictures(state, shown),
        plot=_plot(state),
        fields=case.fields.to_dict("records"),
        field_figures=presentation.figures,
        unmatched=case.unmatched.to_dict("records"),
        damaged_lines=case.damaged_lines,
        table_name=table_path.name,
        versions=library_versions(),
    )


def _automatic(state: CaseState) -> CaseState:
    """Work out the case as the networks alone would have it, without verdicts, painting or any lesson."""
    pool = Pool(state.analysis, state.pool.survey, state.pool.survey.fields)
    for column in state.analysis.annotation_columns:
        pool.table[column] = pool.table[f"{column}_automatic"]
    return CaseState(pool, [Details(values=state.details)])


def _pictures(state: CaseState, rows: Any) -> list[Mapping[str, Any]]:
    """Describe these rows, each with a JPEG in base 64 unless its image is missing."""
    cells, numbers = state.table.iloc[rows], state.pool.field_numbers[rows]

    def of_field(number: int) -> dict[int, str]:
        own = cells[numbers == number]
        try:
            pictures = cell_pictures(state.pool, number, zip(own["y"], own["x"], strict=True), _PICTURE_SIDE)
        except InputError:  # the table of fields says so
            return {}
        return {
            row: _encoded(Image.fromarray(rgb).save, format="JPEG", quality=88)
            for row, rgb in zip(own.index, pictures, strict=True)
        }

    by_field = map_items(of_field, np.unique(numbers).tolist(), "Cutting out cells")
    encoded = {row: picture for own in by_field for row, picture in own.items()}
    names = verdict_names(cells, state.analysis.verdicts[::-1])
    return [
        {
            "file": cell["file"],
            "label": cell["label"],
            "by": cell["decided_by"],
            "call": name,
            "picture": encoded.get(row),
        }
        for row, name, cell in zip(cells.index, names, cells.to_dict("records"), strict=True)
    ]


def _plot(state: CaseState) -> Mapping[str, str] | None:
    presentation, cells = state.analysis.presentation, state.table[state.counted]
    if not presentation.scatter or not len(cells):
        return None
    from matplotlib.figure import Figure  # slow to import

    from ...smears.scatter import draw_scatter

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    if not len(
        draw_scatter(figure.add_subplot(), presentation, cells, presentation.outlines[CELLS].colors(cells, False))
    ):
        return None
    return {"picture": _encoded(figure.savefig, format="png", dpi=150), "meaning": presentation.scatter.meaning}


def _encoded(save: Any, **options: Any) -> str:
    save(content := io.BytesIO(), **options)
    return base64.b64encode(content.getvalue()).decode()
