"""The cells of a case's fields in one table, with what is known of copies and overlaps."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array, Indices
from ...core.errors import InputError
from ...smears.analysis import Analysis
from ...smears.result import Findings
from ...smears.verdicts import REJECTED
from .events import FieldStep
from .fields import PAINTED, Field
from .overlaps import Overlap, find_overlaps

_SAME_CELL = 0.35  # diameters, by which a cell's centre may move when its field is analysed again


@dataclass(frozen=True, eq=False)
class Survey:
    """A case's fields as the batch left them, and how they lie on each other. Making one touches no journal.

    Attributes
    ----------
    copies
        By the number of a field, that of the earlier one which it repeats.
    """

    fields: Sequence[Field]
    copies: Mapping[int, int]
    overlaps: Sequence[Overlap]

    @classmethod
    def of(cls, fields: Sequence[Field]) -> "Survey":
        firsts: dict[str, int] = {}
        originals = [firsts.setdefault(field.source.content or field.file, n) for n, field in enumerate(fields)]
        copies = {number: original for number, original in enumerate(originals) if original != number}
        overlaps = find_overlaps([_centres(field)[: 0 if n in copies else None] for n, field in enumerate(fields)])
        for number, original in copies.items():
            if len(rows := np.arange(len(fields[number].table))) == len(fields[original].table):
                overlaps.append(Overlap(original, number, rows, rows, True))
        return cls(
            fields, {overlap.second: overlap.first for overlap in reversed(overlaps) if overlap.is_copy}, overlaps
        )

    def field_of(self, step: FieldStep) -> int | None:
        """Find the number of the field that a step was about, by its image. Among copies, the name decides."""
        return self._by_key.get((step.key, step.file), self._by_key.get((step.key, None)))

    @cached_property
    def _by_key(self) -> dict[tuple[str, str | None], int]:
        named = [(key, field.file, number) for number, field in enumerate(self.fields) for key in field.source.keys]
        return {(key, name): number for key, file, number in reversed(named) for name in (file, None)}


class Pool:
    """All cells of all fields, included or not. A row is a position in `table`.

    `fields` are those of the survey, or in place of one what a person has painted on it. `numbers` has each one's
    place by its file, and `centres` the (rows, 2) row and column of each cell.
    """

    def __init__(self, analysis: Analysis, survey: Survey, fields: Sequence[Field]) -> None:
        self.analysis, self.survey, self.fields = analysis, survey, fields
        sizes = [len(field.table) for field in fields]
        self.starts, self.field_numbers = np.cumsum([0, *sizes]), np.repeat(np.arange(len(fields)), sizes)
        readable = [field.table for field in fields if not field.problem]
        if not readable:
            raise InputError(fields[0].problem)
        tables = [table for table in readable if len(table)] or readable[:1]
        table = analysis.with_automatic_calls(pd.concat(tables, ignore_index=True))
        for column in (REJECTED, PAINTED):  # only a field that was painted on has them
            table[column] = table[column].eq(True) if column in table else False
        if analysis.triage and (cut := analysis.triage.uncounted):  # a crop's cell counts although it fills the crop
            table[cut] &= ~np.array([field.findings.single_cell for field in fields])[self.field_numbers]
        table.insert(0, "file", np.array([field.file for field in fields], object)[self.field_numbers])
        self.table, self.centres = analysis.complete(table), table[["y", "x"]].to_numpy(float)
        self._labels = table["label"].to_numpy()
        self.numbers = {field.file: number for number, field in enumerate(fields)}
        self._rows_at: dict[tuple[int, float, float], int | None] = {}

    def rows_of(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])

    def row_of(self, file: str, label: int) -> int | None:
        """Find a cell by its field and its label."""
        if (number := self.numbers.get(file)) is None:
            return None
        found = np.flatnonzero(self._labels[self.rows_of(number)] == label)
        return int(self.starts[number] + found[0]) if len(found) else None

    def diameter_of(self, number: int) -> float:
        """Give the diameter of a field's typical cell, in pixels."""
        diameter = self.fields[number].findings.figures.get(self.analysis.diameter, np.nan)
        return float(np.nan_to_num(diameter, nan=self.analysis.review.DEFAULT_DIAMETER))

    def row_at(self, number: int, y: float, x: float) -> int | None:
        """Find the cell of a field whose centre is near this place."""
        if (place := (number, y, x)) not in self._rows_at:
            distances = np.hypot(*(self.centres[self.rows_of(number)] - (y, x)).T)
            is_near = distances.min(initial=np.inf) <= _SAME_CELL * self.diameter_of(number)
            self._rows_at[place] = int(self.starts[number] + distances.argmin()) if is_near else None
        return self._rows_at[place]

    @cached_property
    def features(self) -> Array | None:
        """(rows, features) float16. They are NaN for a cell that was added, or that other networks judged."""
        version = self.analysis.feature_version
        known = {
            n: own.features
            for n, own in enumerate(self.fields)
            if own.features is not None and own.feature_version == version
        }
        if not known:
            return None
        features = np.full((len(self.table), max(own.shape[1] for own in known.values())), np.nan, np.float16)
        for number, own in known.items():
            indices = self.fields[number].table["label"].to_numpy(int) - 1
            features[self.rows_of(number)][indices < len(own)] = own[indices[indices < len(own)]]
        return features

    @cached_property
    def twins(self) -> Indices:
        """(2, pairs): the rows that are one cell in two fields."""
        pairs = [
            [self._present_rows(each.first, each.first_rows), self._present_rows(each.second, each.second_rows)]
            for each in self.survey.overlaps
        ]
        twins = np.hstack([np.empty((2, 0), int), *pairs])
        return np.asarray(twins[:, (twins >= 0).all(axis=0)])

    def twins_of(self, row: int) -> list[int]:
        """List the rows that are this same cell in other fields."""
        return self._twins_by_row.get(row, [])

    @cached_property
    def _twins_by_row(self) -> dict[int, list[int]]:
        by_row: dict[int, list[int]] = {}
        for one, other in np.hstack([self.twins, self.twins[::-1]]).T.tolist():
            by_row.setdefault(one, []).append(other)
        return by_row

    @cached_property
    def earlier_lessons(self) -> str:
        """A digest of the lessons that the fields' recipes brought, on top of which the case's own is learnt."""
        lessons = {json.dumps(field.recipe.get("lesson")) for field in self.survey.fields if not field.problem}
        return hashlib.sha256(repr(sorted(lessons)).encode()).hexdigest()[:16]

    def findings(self, included: Array) -> Findings:
        """Pool the figures of the (fields,) that are included: counts add up, and of sizes the median is taken."""
        chosen = [field.findings for field, own in zip(self.fields, included, strict=True) if own]
        figures: dict[str, Any] = {}
        for name, example in {
            name: value for field in self.fields for name, value in field.findings.figures.items()
        }.items():
            values = [own.figures[name] for own in chosen if not np.isnan(own.figures.get(name, np.nan))]
            figures[name] = sum(values) if isinstance(example, int) else float(np.median(values or np.nan))
        return Findings(figures, single_cell=bool(chosen) and all(own.single_cell for own in chosen))

    def _present_rows(self, number: int, surveyed: Indices) -> Indices:
        """Turn rows of a surveyed field into those of the pool, or -1 where the cell has since been erased."""
        if (field := self.survey.fields[number]) is self.fields[number]:
            return np.asarray(self.starts[number] + surveyed)
        rows = (self.row_at(number, y, x) for y, x in _centres(field)[surveyed].tolist())
        return np.array([-1 if row is None else row for row in rows])


def _centres(field: Field) -> Array:
    return np.column_stack([field.table["y"], field.table["x"]])
