"""Tables for spreadsheets, in which users' text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from ..core.notes import note_columns
from ..metrics.catalogue import METRICS
from ..segmentation.result import Result
from ..storage.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[Any, Any]
Rows: TypeAlias = "Sequence[Row] | pd.DataFrame"
_MAX_LISTED_PIXELS = 1000  # a larger array of the image's shape is not spelt out


def plain_settings(result: Result) -> dict[str, Any]:
    """Give a run's settings, with lists in place of arrays. One as large as the image is only said to be given."""

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            return value
        return "given" if value.shape == result.labels.shape and value.size > _MAX_LISTED_PIXELS else value.tolist()

    return {name: plain(value) for name, value in result.settings.items()}


def run_row(result: Result, measured: bool) -> dict[str, Any]:
    """Make the row of a run's settings and notes; if `measured`, also its metrics with their conventions."""
    row = plain_settings(result) | {"clusters": len(result.centers)}
    if measured:
        row |= result.metrics(*METRICS, "data_range")
        row |= {"vxb_kind": result.vxb_kind, "region_error": "distance"}
    return row | note_columns(result.notes)


def summary_row(summary: Row) -> dict[str, Any]:
    """Make the row of an analysis's summary, with its notes as one text."""
    return {**summary, **note_columns(summary["notes"])}


def table_text(table: Rows, delimiter: str = ",") -> str:
    """Format a table as a header and delimited rows. Columns come in order of first use."""
    columns, rows = ([], table) if isinstance(table, Sequence) else (list(table), table.to_dict("records"))
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list({column: None for row in (columns, *rows) for column in row}), delimiter=delimiter
    )
    writer.writerow({column: _escape_formula(column) for column in writer.fieldnames})
    writer.writerows({column: _escape_formula(value) for column, value in row.items()} for row in rows)
    return text.getvalue()


def write_csv(table: Rows, path: str | PathLike[str]) -> None:
    with replacing(path) as temporary:  # Excel needs the byte-order mark to read accents
        temporary.write_text(table_text(table), encoding="utf-8-sig", errors="backslashreplace", newline="")


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
