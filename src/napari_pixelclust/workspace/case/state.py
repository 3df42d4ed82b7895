"""A case as its journal's steps leave it: the verdicts on their cells, the calls that follow, and the figures."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...smears.verdicts import REJECTED, Annotations, annotated, matches
from ...storage.stored import plain
from ..lesson import Lesson
from .events import CellVerdict, Details, FieldStep, Inclusion, Learning, Painting, Step, Verdicts
from .fields import PAINTED
from .learning import fit_lesson
from .pool import Pool

AUTOMATIC, LEARNT, READER = "automatic", "learnt", "reader"  # who decided a call
DUPLICATE = "duplicate"  # a column: another field has this cell too, and it counts there


class CaseState:
    """Everything that follows from a pool and some steps. It never changes, so each part is worked out once.

    Attributes
    ----------
    verdicts, shown
        By row of the pool: the annotations, and the calls that were shown when the first was given. A cell that two
        fields share has its verdict in both.
    unmatched
        Verdicts that fit no cell now, each with its step and the number of its field, if that is still there.
    """

    def __init__(self, pool: Pool, steps: Sequence[Step]) -> None:
        self.pool, self.analysis = pool, pool.analysis
        self.verdicts: dict[int, Annotations] = {}
        self.unmatched: list[tuple[FieldStep, CellVerdict, int | None]] = []
        self.details: dict[str, Any] = {name: option.default for name, option in self.analysis.case_details.items()}
        self._chosen: dict[int, bool] = {}
        self.shown: dict[int, Annotations] = {}
        self._learning = Learning(lesson=None)
        self._latest: dict[int, tuple[FieldStep, CellVerdict]] = {}

        repainted = {
            pool.survey.field_of(step): order for order, step in enumerate(steps) if isinstance(step, Painting)
        }
        for order, step in enumerate(steps):
            if isinstance(step, Details):
                self.details |= step.values
            elif isinstance(step, Learning):
                self._learning = step
            elif isinstance(step, Inclusion):
                if (number := pool.survey.field_of(step)) is not None:
                    self._chosen[number] = step.included
            elif (number := pool.survey.field_of(step)) is None or order >= repainted.get(number, 0):
                self._place(step, number)

    def verdict(self, row: int, annotations: Annotations) -> CellVerdict:
        """Put a verdict on a row into its stored form. Where it is silent on the main call, that stays as it is."""
        shown = {name: plain(self.table[name].iat[row]) for name in self.analysis.annotation_columns}
        y, x = self.pool.centres[row].tolist()
        return CellVerdict(
            y=y, x=x, annotations={**{name: shown[name] for name in self._main_calls}, **annotations}, shown=shown
        )

    def verdicts_on(self, number: int) -> dict[int, Annotations]:
        """Give the verdicts on one field, by label."""
        labels, numbers = self.pool.table["label"].to_numpy(), self.pool.field_numbers
        return {int(labels[row]): said for row, said in self.verdicts.items() if numbers[row] == number}

    @cached_property
    def reasons(self) -> list[str]:
        """Why each field is left out, or an empty string."""
        fields, copies = self.pool.fields, self.pool.survey.copies
        reasons = [
            field.reason or (f"It is a copy of {fields[copies[number]].file}." if number in copies else "")
            for number, field in enumerate(fields)
        ]
        for number, included in self._chosen.items():
            reasons[number] = fields[number].reason if included else reasons[number] or "The reader left it out."
        return reasons

    @cached_property
    def included(self) -> Array:
        """(fields,) bool."""
        return np.array([not reason for reason in self.reasons])

    @cached_property
    def decided(self) -> Array:
        """(rows,) bool: a person has given the cell a verdict, or has changed its call by painting."""
        table = self.pool.table
        decided = table[PAINTED].to_numpy(bool, copy=True)
        if decided.any():
            decided[decided] = self._differs(table[decided], self._main_calls)
        decided[list(self.verdicts)] = True
        return decided

    @cached_property
    def lesson(self) -> Lesson | None:
        """The last that was learnt. It is learnt again if the networks or the recipe's own lesson have changed."""
        if not (lesson := self._learning.lesson):
            return None
        holds = lesson.fits(self.analysis, self.pool.features) and self._learning.after == self.pool.earlier_lessons
        return lesson if holds else self.new_lesson()

    def new_lesson(self) -> Lesson | None:
        """Learn from the verdicts on the included fields."""
        triage, features, table = self.analysis.triage, self.pool.features, self.pool.table
        if not triage or features is None:
            return None
        known = self.included[self.pool.field_numbers] & ~np.isnan(features[:, 0])
        taught = np.flatnonzero(known & self.decided)
        said = annotated(table.iloc[taught], self.verdicts, taught)
        answers = matches(said, triage.positive) & ~said[REJECTED].to_numpy()
        others = np.flatnonzero(known & ~self.decided)
        return fit_lesson(features, triage.log_odds(table), taught, answers, others, self.analysis.feature_version)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every row of the pool, with its call as it stands, and the automatic and the learnt one beside it."""
        analysis, triage, pool, decided = self.analysis, self.analysis.triage, self.pool, self.decided
        learnt = pool.table
        if triage and self.lesson and pool.features is not None:
            learnt = triage.rejudged(
                learnt, self.lesson.correction(pool.features) * ~(decided & learnt[PAINTED].to_numpy())
            )
        table = annotated(learnt, self.verdicts, np.arange(len(learnt)))
        table["confidence"] = np.where(decided, 1.0, table["confidence"])
        for column in self._main_calls:
            table.insert(list(table).index(f"{column}_automatic") + 1, f"{column}_learnt", learnt[column])
        changed = self._differs(table := analysis.complete(table), analysis.annotation_columns)
        table["decided_by"] = np.array([AUTOMATIC, LEARNT, READER], object)[np.where(decided, 2, changed)]
        table["reviewed"] = decided
        table["corrected"] = table.pop(PAINTED) | decided & table[REJECTED] | self._overruled(table)
        table[DUPLICATE] = self._duplicates
        return table

    @cached_property
    def counted(self) -> Array:
        """(rows,) bool: the cell is in an included field, and is neither rejected nor counted in another."""
        return np.asarray(self.included[self.pool.field_numbers] & ~self._duplicates & ~self.table[REJECTED].to_numpy())

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The analysis's own summary of the counted cells, and what follows from it."""
        summary = self.analysis.summarize(self.table[self.counted], self.pool.findings(self.included))
        return summary | self.analysis.case_figures(summary, self.details)

    @cached_property
    def summary(self) -> dict[str, Any]:
        table = self.table
        considered = self.included[self.pool.field_numbers] & ~self._duplicates
        review = {
            "fields": int(self.included.sum()),
            "excluded_fields": int((~self.included).sum()),
            "duplicate_cells": int(self._duplicates.sum()),
            "reviewed_cells": int((considered & self.decided).sum()),
            "corrected_cells": int((considered & table["corrected"]).sum()),
            "learnt_cells": int((considered & (table["decided_by"].to_numpy() == LEARNT)).sum()),
            "unmatched_verdicts": len(self.unmatched),
        }
        return {"usable": bool(self.included.any())} | self.figures | review | self.details

    @cached_property
    def _duplicates(self) -> Array:
        """Of a cell's sightings, keep one that the image's edge does not cut, and among equals the first."""
        pool = self.pool
        first, second = pool.twins[:, self.included[pool.field_numbers[pool.twins]].all(axis=0)]
        is_cut = np.broadcast_to(pool.table.get("touches_border", False), len(pool.table))
        duplicates = np.zeros(len(pool.table), bool)
        duplicates[np.where(is_cut[first] & ~is_cut[second], first, second)] = True
        return duplicates

    def _overruled(self, table: pd.DataFrame) -> Array:
        """Tell which rows now have another call than the one that the reader was shown."""
        overruled, rows = np.zeros(len(table), bool), list(self.shown)
        now = table.iloc[rows][self.analysis.annotation_columns].to_dict("records")
        overruled[rows] = [not self.shown[row].items() <= calls.items() for row, calls in zip(rows, now, strict=True)]
        return overruled

    @property
    def _main_calls(self) -> list[str]:
        triage = self.analysis.triage
        return list(triage.positive.annotations) if triage else self.analysis.annotation_columns

    @staticmethod
    def _differs(table: pd.DataFrame, columns: list[str]) -> Array:
        """Tell which rows have another call in any of these columns than their automatic one."""
        return np.asarray(
            np.any([(table[name] != table[f"{name}_automatic"]).to_numpy(bool) for name in columns], axis=0)
        )

    def _place(self, step: Verdicts | Painting, number: int | None) -> None:
        for cell in step.cells:
            if number is None or (row := self.pool.row_at(number, cell.y, cell.x)) is None:
                self.unmatched.append((step, cell, number))
                continue
            earlier_step, earlier = self._latest.get(row, (step, cell))
            if (earlier.y, earlier.x) != (cell.y, cell.x) and earlier.annotations != cell.annotations:
                self.unmatched.append((earlier_step, earlier, number))  # two cells of an earlier run may now be one
            self._latest[row], said = (step, cell), {**self.verdicts.get(row, {}), **cell.annotations}
            for each in (row, *self.pool.twins_of(row)):
                self.verdicts[each], self.shown[each] = said, self.shown.get(row, cell.shown)
