"""`Case`: what a script or a widget does with the fields of one slide."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Indices
from ...core.errors import InputError, require_known
from ...core.notes import note_columns
from ...smears.analysis import Analysis
from ...smears.result import AnalysisResult
from ...smears.verdicts import REJECTED, Annotations, checked_annotations
from ..recipe import Recipe
from .events import CellVerdict, Details, Inclusion, Learning, Painting, Travel, Verdicts, Viewing
from .fields import Field, FieldSource, read_field
from .journal import Journal
from .pictures import image_of
from .pool import Pool, Survey
from .priority import look_alikes, most_useful
from .report import write_report
from .result_file import write_result
from .state import CaseState

File = str | PathLike[str]


class Case:
    """The fields of one slide, with a reader's verdicts. `open_cases` makes them. See docs/review.md.

    Every change is on disk when its method returns, and can be undone. What another window or script does to the same
    case shows here too.

    Attributes
    ----------
    name
        That of the slide's folder or file.
    folder
        Where its verdicts are kept.
    """

    def __init__(
        self,
        name: str,
        analysis: Analysis,
        sources: Sequence[FieldSource],
        folder: Path,
        images_by_case: Mapping[str, Set[str]],
    ) -> None:
        self.name, self.analysis, self.folder, self._sources = name, analysis, folder, sources
        self._journal = Journal(folder, name, analysis.name, images_by_case)
        self._survey: Survey | None = None
        self._painted: dict[str, Field] = {}
        self._state: CaseState | None = None
        self._revision = -1

    def __repr__(self) -> str:
        return f"<Case {self.name!r}: {len(self._sources)} field(s), {self.analysis.name}>"

    @property
    def fields(self) -> pd.DataFrame:
        """A row for each field: its file, whether it is usable and included, the reason if not, and its figures."""
        state, rows = self.state, []
        for number, field in enumerate(state.pool.fields):
            summary = {} if field.problem else self._field_summary(state, number)
            own = {"file": field.file, "usable": not field.reason, "reason": state.reasons[number]}
            own |= {"included": bool(state.included[number]), "image_missing": not field.source.image.exists()}
            rows.append(own | summary | own | note_columns(summary.get("notes", ())))
        return pd.DataFrame(rows)

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell of the included fields, with its file and its call as it stands."""
        state = self.state
        return state.table[state.included[state.pool.field_numbers]].reset_index(drop=True)

    @property
    def summary(self) -> dict[str, Any]:
        """The figures over the included fields, how much was reviewed, and the details that were entered."""
        return dict(self.state.summary)

    @property
    def unmatched(self) -> pd.DataFrame:
        """A row for each verdict that fits no cell, since its field is gone or was analysed differently."""
        rows = [
            {"file": step.file, "y": cell.y, "x": cell.x, **cell.annotations} for step, cell, _ in self.state.unmatched
        ]
        return pd.DataFrame(rows, columns=None if rows else ["file", "y", "x"])

    def next_cells(self, n: int) -> pd.DataFrame:
        """Give the `n` rows of `cells`, not yet reviewed, that are most worth a look."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise InputError(f"n must be a whole number of at least 0, not {n!r}.")
        return self._as_cells(state := self.state, most_useful(state)[:n])

    def look_alikes(self) -> list[pd.DataFrame]:
        """Group the unusual cells that are not yet reviewed into kinds, each with its most typical cell first."""
        state = self.state
        return [self._as_cells(state, rows) for rows in look_alikes(state)]

    def set(self, file: File, label: int, **annotations: Any) -> None:
        """Give a cell a verdict, such as ``infected=True``, ``stage="ring"``, ``kind=...`` or ``rejected=True``."""
        self.set_many([(file, label, annotations)])

    def set_many(self, verdicts: Iterable[tuple[File, int, Mapping[str, Any]]]) -> None:
        """Give verdicts, each a file, a label and annotations, as one step."""
        with self._journal.held():
            state = self.state
            pool, cells = state.pool, dict[int, list[CellVerdict]]()
            for file, label, annotations in verdicts:
                if not annotations:
                    raise InputError(
                        f"Say what the cell is, with one of: {', '.join(self.analysis.annotation_columns)}, {REJECTED}."
                    )
                if (row := pool.row_of(pool.fields[number := self.number_of(file)].file, label)) is None:
                    raise InputError(f"{pool.fields[number].file} has no cell with label {label!r}.")
                checked = checked_annotations(annotations, self.analysis.verdicts)
                cells.setdefault(number, []).append(state.verdict(row, checked))
            steps = (
                Verdicts(**self._naming(number), cells=own, joined=order > 0)
                for order, (number, own) in enumerate(cells.items())
            )
            self._journal.append(*steps)

    def learn(self, *, with_last_step: bool = False) -> None:
        """Judge the unreviewed cells again, by the verdicts so far. It is a step of its own, or part of the last."""
        with self._journal.held():
            if (lesson := self.state.new_lesson()) != self.state.lesson:
                self._journal.append(
                    Learning(lesson=lesson, after=self.state.pool.earlier_lessons, joined=with_last_step)
                )

    def forget(self) -> None:
        """Drop the lesson, so that the unreviewed cells have their automatic calls again."""
        self._journal.append(Learning(lesson=None))

    def include(self, file: File, included: bool = True) -> None:
        """Take a field into the figures, or out. One that was refused as unusable is analysed all the same."""
        field = self.state.pool.fields[number := self.number_of(file)]
        if included and field.problem:
            raise InputError(field.problem)
        if included and field.reason and field.source.is_slide:
            raise InputError(f"{field.reason} To analyse the slide all the same, run it with screen=False.")
        steps: list[Painting | Inclusion] = []
        if included and field.reason:
            result = Recipe.from_content(field.recipe).apply(image_of(field), screen=False)
            steps.append(self._painting(number, result, self.analysis.feature_version, {}))
        self._journal.append(*steps, Inclusion(**self._naming(number), included=bool(included), joined=bool(steps)))

    def describe(self, **details: Any) -> None:
        """Enter details for the report: `slide` and `reader`, and for malaria `species` and `red_cells_per_ul`."""
        known = self.analysis.case_details
        for name in details:
            require_known(name, known, "detail")
        values = {
            name: str(value) if known[name].kind is str else known[name].checked(value)
            for name, value in details.items()
        }
        if not values.items() <= self.state.details.items():
            self._journal.append(Details(values=values))

    def undo(self) -> None:
        """Take back the last step, also one from before the case was opened."""
        self._journal.append(Travel(event="undo"))

    def redo(self) -> None:
        self._journal.append(Travel(event="redo"))

    def recipe(self) -> Recipe:
        """Make the recipe that carries what was learnt to the next slide."""
        state = self.state
        recipe = Recipe.from_content(state.pool.survey.fields[-1].recipe)
        return replace(recipe, lesson=state.lesson.after(recipe.lesson)) if state.lesson else recipe

    def write_report(self, path: File) -> None:
        """Write the report as one HTML file, and beside it the table of all cells, named like it with ".cells.csv"."""
        write_report(self, Path(path).expanduser())

    @property
    def state(self) -> CaseState:
        """All that follows from the fields and the journal, as of now."""
        survey = self._surveyed()
        self._journal.catch_up()
        if self._state is None or self._revision != self._journal.revision:
            steps, fields = self._journal.steps, list(survey.fields)
            paintings = {survey.field_of(step): step.result for step in steps if isinstance(step, Painting)}
            self._painted = {
                name: self._painted.get(name) or read_field(fields[number].source, self.analysis, self.folder / name)
                for number, name in paintings.items()
                if number is not None
            }
            fields = [self._painted[paintings[n]] if n in paintings else field for n, field in enumerate(fields)]
            pool = self._state and self._state.pool
            pool = pool if pool and pool.fields == fields else Pool(self.analysis, survey, fields)
            self._state, self._revision = CaseState(pool, steps), self._journal.revision
        return self._state

    @property
    def damaged_lines(self) -> int:
        """How many lines of the journal could not be read."""
        return self._journal.damaged

    @property
    def position(self) -> int:
        """The number of the field that the reader was last at."""
        survey = self.state.pool.survey
        return (self._journal.viewing and survey.field_of(self._journal.viewing)) or 0

    @position.setter
    def position(self, number: int) -> None:
        if number != self.position:
            with suppress(InputError):  # results that cannot be written to can still be looked at
                self._journal.append(Viewing(**self._naming(number)))

    def number_of(self, file: File) -> int:
        """Find a field by its `file`, or by the path of its image."""
        self._surveyed()
        if (
            number := self._files.get(Path(file).as_posix(), self._files.get(Path(file).absolute().as_posix()))
        ) is None:
            raise InputError(f"The case {self.name} has no field {str(file)!r}. Use a name from its column 'file'.")
        return number

    def updating_from(self, other: "Case") -> Callable[[], Any]:
        """Prepare to take the fields of a later listing of this case. Only the function that is returned changes it."""
        known = {
            (field.source.file, field.source.checksums): field for field in self._surveyed().fields if not field.problem
        }
        fields = [
            replace(field, source=source)
            if (field := known.get((source.file, source.checksums)))
            else read_field(source, self.analysis)
            for source in other._sources
        ]
        survey = Survey.of(fields)

        def update() -> None:
            self._journal.images_by_case = other._journal.images_by_case
            self._adopt(survey)

        return update

    def save_painting(
        self, painted_on: Field, result: AnalysisResult, changes: Mapping[int, Annotations | None]
    ) -> None:
        """Put a result in the place of a field's, with changes to its verdicts by label. None drops a verdict."""
        with self._journal.held():
            state, number = self.state, self.number_of(painted_on.file)
            if state.pool.fields[number].archive != painted_on.archive:
                raise InputError("This field was painted in another window meanwhile, so the last stroke was not kept.")
            verdicts = {**state.verdicts_on(number), **changes}
            self._journal.append(self._painting(number, result, painted_on.feature_version, verdicts))

    def _painting(
        self, number: int, result: AnalysisResult, feature_version: str, verdicts: Mapping[int, Annotations | None]
    ) -> Painting:
        state, name = self.state, f"{uuid.uuid4().hex}.npz"
        with self._journal.held():
            recipe = Recipe.from_content(state.pool.fields[number].recipe)
            write_result(result, recipe, feature_version, self.folder / name, with_labels=True)
        rows = state.pool.rows_of(number)
        shown = {
            label: state.shown.get(row, {}) for row, label in enumerate(state.table["label"].iloc[rows], rows.start)
        }
        places = result.table[["label", "y", "x"]].itertuples(index=False)
        cells = [
            CellVerdict(y=y, x=x, annotations=dict(said), shown=dict(shown.get(label, {})))
            for label, y, x in places
            if (said := verdicts.get(label))
        ]
        unmatched = [cell for _, cell, own in state.unmatched if own == number]
        return Painting(**self._naming(number), result=name, cells=[*unmatched, *cells])

    def _surveyed(self) -> Survey:
        return self._survey or self._adopt(Survey.of([read_field(source, self.analysis) for source in self._sources]))

    def _adopt(self, survey: Survey) -> Survey:
        self._survey, self._state, self._painted = survey, None, {}
        self._sources = [field.source for field in survey.fields]
        self._files = {source.image.as_posix(): number for number, source in enumerate(self._sources)}
        self._files |= {source.file: number for number, source in enumerate(self._sources)}
        return survey

    def _naming(self, number: int) -> dict[str, Any]:
        field = self._surveyed().fields[number]
        return {"file": field.file, "key": field.source.keys[0]}

    def _field_summary(self, state: CaseState, number: int) -> dict[str, Any]:
        table = state.table.iloc[state.pool.rows_of(number)]
        summary = self.analysis.summarize(table[~table[REJECTED]], state.pool.fields[number].findings)
        return summary | {
            "reviewed_cells": int(table["reviewed"].sum()),
            "duplicate_cells": int(table["duplicate"].sum()),
        }

    @staticmethod
    def _as_cells(state: CaseState, rows: Indices) -> pd.DataFrame:
        """Take rows of the pool, with the index that they have in `cells`."""
        return state.table.iloc[rows].set_axis(np.cumsum(state.included[state.pool.field_numbers])[rows] - 1)
