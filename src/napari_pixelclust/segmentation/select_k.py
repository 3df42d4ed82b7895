"""Choose the number of clusters, by fitting each of a range on one summary."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

from ..algorithms.problem import Fit, Problem
from ..algorithms.registry import Method
from ..algorithms.safeguards.quantization import MIN_STEPS_APART, quantization_step
from ..algorithms.safeguards.separation import squared_spacings, well_separated
from ..algorithms.shared.search import best_fit
from ..core.notes import Note, info
from ..core.progress import report
from ..metrics.silhouette import grouped, silhouette
from ..numerics.coreset import coreset
from ..numerics.costs import cheapest
from ..numerics.samples import Samples
from ..numerics.xie_beni import xie_beni

Criterion = Annotated[
    Literal["silhouette", "xie_beni"],
    "How 'auto' chooses the number of clusters: by the highest silhouette, or by the lowest Xie-Beni index. "
    "A higher number wins if its clusters all lie clearly apart.",
]
_CORESET_SIZE = 2048


class Sweep(NamedTuple):
    """The score of each number of clusters that was tried, and the best number."""

    criterion: str
    scores: dict[int, float]
    best: int

    @property
    def notes(self) -> tuple[Note, ...]:
        if not self.scores:
            return ()
        low, high = min(self.scores), max(self.scores)
        top = _best_count(self.scores, self.criterion) or self.best
        chosen = f"{top} clusters had the best {self.criterion} score among {low} to {high}."
        if top != self.best:
            chosen += f" {self.best} were chosen, since that many all lie clearly apart."
        if low < self.best == high:
            chosen += " More might score better: see max_clusters."
        return (info("cluster_count_chosen", chosen),)


def sweep_clusters(
    problem: Problem, method: Method, options: Mapping[str, Any], counts: range, criterion: str
) -> Sweep:
    """Fit and score each number of clusters in `counts`, on a coreset.

    A method that needs pixel positions cannot run on that alone, so the automatic method stands in for it.
    """
    samples = coreset(problem.samples, _CORESET_SIZE)
    needs_positions = method.is_spatial or any(option.is_array for option in method.options.values())
    min_gap, max_separated = MIN_STEPS_APART * quantization_step(problem), 0
    scores: dict[int, float] = {}
    for count in range(counts.start, min(counts.stop, len(samples) + 1)):
        report("Choosing the number of clusters", (count - counts.start) / len(counts))
        trial = replace(problem, samples=samples, n_clusters=count)
        fit = best_fit(trial) if needs_positions else method.fit(trial, **options)
        if scores and squared_spacings(fit.centers).min() < min_gap**2:  # single levels would score perfectly
            break
        scores[count] = _score(samples, fit, criterion)
        if len(fit.centers) == count and well_separated(samples, fit.centers).all():
            max_separated = count
    # Both criteria prefer a few groups of classes to the classes, if those groups lie far apart.
    return Sweep(criterion, scores, max(_best_count(scores, criterion) or counts.start, max_separated))


def _best_count(scores: Mapping[int, float], criterion: str) -> int | None:
    sign = -1 if criterion == "silhouette" else 1
    ranked = sorted((sign * score, count) for count, score in scores.items() if not math.isnan(score))
    return ranked[0][1] if ranked else None


def _score(samples: Samples, fit: Fit, criterion: str) -> float:
    if criterion == "silhouette":
        return silhouette(grouped(samples, cheapest(samples.points, fit.centers, fit.distance)))
    return xie_beni(samples, fit.centers, fit.fuzziness, fit.distance)
