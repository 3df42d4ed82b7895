"""What a person can say of a cell, and how that changes a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, require_known

REJECTED = "rejected"

Annotations = Mapping[str, bool | str]  # values for columns of one cell's row


class Verdict(NamedTuple):
    """Annotations that are given with one key. With `qualifies`, its name goes before the cell's in exports."""

    name: str
    key: str
    annotations: Annotations
    qualifies: bool = True


REJECT = Verdict(REJECTED, "X", {REJECTED: True})


def checked_annotations(given: Mapping[str, Any], verdicts: Sequence[Verdict]) -> dict[str, bool | str]:
    """Check annotations, and add those that they imply, as a stage implies an infection.

    Whatever is said of a cell, short of rejecting it, also takes back a rejection.
    """
    verdicts = [*verdicts, REJECT, Verdict("kept", "", {REJECTED: False})]
    checked: dict[str, bool | str] = {}
    for column, value in given.items():
        require_known(column, list({name: None for each in verdicts for name in each.annotations}), "annotation")
        allowed = [each for each in verdicts if column in each.annotations]
        verdict = next((each for each in allowed if np.array_equal(each.annotations[column], value)), None)
        if verdict is None:
            values = ", ".join(dict.fromkeys(repr(each.annotations[column]) for each in allowed))
            raise InputError(f"{column} must be one of {values}, not {value!r}.")
        if any(checked.get(name, implied) != implied for name, implied in verdict.annotations.items()):
            raise InputError(f"These annotations contradict each other: {dict(given)}.")
        checked |= verdict.annotations
    return {REJECTED: False} | checked


def annotated(table: pd.DataFrame, annotations: Mapping[Any, Annotations], keys: Any) -> pd.DataFrame:
    """Write annotations into a copy of a table of cells. `keys` (rows,) has each row's key in `annotations`."""
    table = table.assign(**{REJECTED: is_rejected(table)})
    given = pd.DataFrame(list(annotations.values()), pd.Index(keys).get_indexer(pd.Index(list(annotations))))
    given = given[given.index >= 0]
    for column in given.columns.intersection(table.columns):
        values, said = table[column].to_numpy(copy=True), given[column].dropna()
        values[said.index] = said
        table[column] = values
    return table


def is_rejected(table: pd.DataFrame) -> Array:
    """Tell which rows a person has rejected. A table that nobody has reviewed has no such column."""
    return table[REJECTED].to_numpy(bool) if REJECTED in table else np.zeros(len(table), bool)


def matches(table: pd.DataFrame, verdict: Verdict) -> Array:
    """Tell which rows have all of a verdict's annotations."""
    found = np.ones(len(table), bool)
    for column, value in verdict.annotations.items():
        found &= column in table and (table[column] == value).to_numpy(bool)
    return found


def verdict_names(table: pd.DataFrame, verdicts: Sequence[Verdict]) -> Array:
    """Name the first of these verdicts that each row matches, or give an empty string."""
    conditions = [matches(table, verdict) for verdict in verdicts]
    return np.select([*conditions, np.ones(len(table), bool)], [*(verdict.name for verdict in verdicts), ""], "")
