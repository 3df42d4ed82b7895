"""What a reader's verdicts teach: a correction to each cell's log odds, from the features of its picture."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from ..core.arrays import Array, Floats
from ..core.notes import info, warning
from ..storage.stored import Strict

if TYPE_CHECKING:
    from ..smears.analysis import Analysis
    from ..smears.result import AnalysisResult


class Lesson(Strict):
    """A linear correction to the log odds of an analysis's main call.

    Attributes
    ----------
    features
        The version of the features that the weights are for.
    verdicts
        How many it was learnt from.
    """

    features: str
    weights: list[float]
    bias: float
    verdicts: int

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if not self.weights:
            raise ValueError("a lesson has no weights")
        return self

    def fits(self, analysis: "Analysis", features: Array | None) -> bool:
        """Tell whether it can be applied to these (cells, features)."""
        return features is not None and (self.features, len(self.weights)) == (
            analysis.feature_version,
            features.shape[1],
        )

    def correction(self, features: Array) -> Floats:
        """Give the change in log odds for each row of (cells, features). It is 0 for a row of NaN."""
        return np.asarray(
            np.nan_to_num(features.astype(np.float32) @ np.array(self.weights, np.float32) + self.bias), float
        )

    def after(self, earlier: "Lesson | None") -> "Lesson":
        """Combine it with the lesson that the cells had been judged by when it was learnt."""
        if not earlier or (earlier.features, len(earlier.weights)) != (self.features, len(self.weights)):
            return self
        weights = np.add(self.weights, earlier.weights).tolist()
        bias, verdicts = self.bias + earlier.bias, self.verdicts + earlier.verdicts
        return Lesson(features=self.features, weights=weights, bias=bias, verdicts=verdicts)

    def applied_to(self, result: "AnalysisResult", analysis: "Analysis") -> "AnalysisResult":
        """Judge a result's cells again. The automatic call stays beside the learnt one."""
        table, triage = result.table, analysis.triage
        if not len(table) or not triage:
            return result
        if result.features is not None and self.fits(analysis, result.features):
            correction = self.correction(result.features[table["label"] - 1])
            table = triage.rejudged(analysis.with_automatic_calls(table), correction)
            note = info(
                "lesson_applied", f"The calls follow a lesson from {self.verdicts:,} verdict(s) on other fields."
            )
        else:
            note = warning(
                "lesson_outdated", "The recipe's lesson is for another release's networks, and was not used."
            )
        findings = replace(result.findings, notes=(*result.findings.notes, note))
        return analysis.conclude(
            result.labels, {**result.tables, "table": table}, findings, result.features, result.outlines
        )
