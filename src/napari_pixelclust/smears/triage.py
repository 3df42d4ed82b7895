"""The call that a reader checks across a slide, as log odds that verdicts can correct."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..core.arrays import Array, Floats
from .verdicts import Verdict, matches

_SUREST = 1e-6  # the least doubt, so that a call can always be turned


@dataclass(frozen=True)
class Triage:
    """How a slide's cells are put before a reader. "confidence" must be the probability of the call that was made.

    Attributes
    ----------
    positive, negative
        The two sides of the main call. A report shows the positive cells, under `title`.
    rank
        A column whose least come first. Without one, the doubtful calls do.
    uncounted
        A boolean column. Its cells are in no figure, so they come last.
    """

    positive: Verdict
    negative: Verdict
    title: str
    rank: str | None = None
    uncounted: str | None = None

    def log_odds(self, table: pd.DataFrame) -> Floats:
        """Give the log odds that each row is positive."""
        sureness = logit(table["confidence"].to_numpy(float).clip(0.5 + _SUREST, 1 - _SUREST))
        return np.where(matches(table, self.positive), sureness, -sureness)

    def counts(self, table: pd.DataFrame) -> Array:
        """Tell which rows can count in the figures."""
        return ~table[self.uncounted].to_numpy(bool) if self.uncounted else np.ones(len(table), bool)

    def rejudged(self, table: pd.DataFrame, correction: Floats) -> pd.DataFrame:
        """Add (rows,) log odds to those of a table's calls, and turn the calls that change sides."""
        before = self.log_odds(table)
        after, table = before + correction, table.copy(deep=False)
        for verdict, turned in (
            (self.positive, (before < 0) & (after > 0)),
            (self.negative, (before > 0) & (after <= 0)),
        ):
            for column, value in verdict.annotations.items():
                table[column] = table[column].mask(turned, value)
        table["confidence"] = np.where(correction != 0, expit(np.abs(after)), table["confidence"])
        return table
