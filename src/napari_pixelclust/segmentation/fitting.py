"""From a scene to a result: summarise, fit, label."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..algorithms.options import is_best
from ..algorithms.problem import Fit, Image, Problem
from ..algorithms.registry import Method
from ..algorithms.safeguards.separation import remote_groups
from ..core.arrays import Array, Floats
from ..core.errors import InputError
from ..core.notes import Note, info, warning
from ..numerics.distances import move_to_means, nearest
from ..numerics.samples import Samples
from ..pixels.features import luminance_weights
from ..pixels.labelling import label_pixels, midpoints, relabelled
from ..pixels.precision import require_precision
from ..pixels.scene import Scene
from ..pixels.summary.summarize import Summary, detail_for, samples_of
from ..pixels.tally import tally
from ..runtime.kernel import working_clock
from .model import Model
from .result import Result
from .select_k import Sweep, sweep_clusters

DEFAULT_CLUSTERS = 3

Labeller = Callable[[Scene, str, Fit, Summary], tuple[Model, Any, int, int]]


def fit_scene(scene: Scene, method: Method, settings: Mapping[str, Any], label: Labeller | None = None) -> Result:
    """Run a method with checked settings. The time includes the scene's share, even if another run paid for that."""
    options = {name: settings[name] for name in method.options}
    _check_features(method, options, len(scene.pixels.feature_names))
    asked, sweep, seconds = settings["n_clusters"], None, scene.seconds
    if asked == "auto":
        started = working_clock()
        sweep = _sweep(scene, method, settings, options)
        asked, seconds = sweep.best, seconds + working_clock() - started
    problem, summary, summarising = problem_of(scene, DEFAULT_CLUSTERS if method.count == "own" else asked, settings)

    started = working_clock()
    fit = _fit(method, problem, options)
    found = len(fit.centers)
    if method.count == "own" and asked not in (None, found):
        raise InputError(f"{method.name} sets its own number of clusters, here {found}. Leave n_clusters out.")
    model, labels, alive, left_out = (label or _label_darkest_first)(scene, method.name, fit, summary)
    too_few = method.count != "own" and len(summary.samples) < asked

    notes = [*notes_on_pixels(left_out, len(summary.hot)), *(sweep.notes if sweep else ()), *fit.notes]
    if too_few:
        notes.append(
            warning(
                "few_values", f"There are fewer distinct values ({found}) than clusters ({asked}): each is a cluster."
            )
        )
    elif asked not in (None, found):
        notes.append(
            info("other_cluster_count", f"{method.name} ended with {found} cluster(s), from a target of {asked}.")
        )
    if summary.has_specks and method.keeps_count and (remote := remote_groups(summary.samples, fit.centers)[1]):
        notes.append(
            warning(
                "remote_pixels",
                f"{remote:,.0f} pixels lie far from every centre. Raise n_clusters to give them a cluster.",
            )
        )
    if alive < found:
        remedy = " Another init may fill them." if "init" in options and model.is_pointwise else ""
        notes.append(warning("empty_clusters", f"{found - alive} cluster(s) ended with no pixels.{remedy}"))
    if not fit.converged:
        notes.append(
            warning(
                "not_converged", f"The fit did not converge in {options['max_iter']} iterations. Raise max_iter or tol."
            )
        )

    kept = None if model.is_pointwise and not fit.pinned else labels.copy()
    seconds += summarising + working_clock() - started
    settings, scene = {"method": method.name, **settings}, scene.afresh() if method.is_spatial else scene
    return Result(
        labels=labels,
        model=model,
        notes=tuple(notes),
        settings=settings,
        seconds=seconds,
        sweep=sweep,
        scene=scene,
        summary=summary,
        clusters_asked=asked if too_few else found,
        kept_clusters=kept,
    )


def _check_features(method: Method, options: Mapping[str, Any], n_features: int) -> None:
    if not isinstance(options.get("init", ""), str) and options["init"].shape[1] != n_features:
        raise InputError(
            f"The centres in init have {options['init'].shape[1]} feature(s), but the image has {n_features}. "
            "Give init as (clusters, features)."
        )
    if n_features > (method.max_features or n_features):
        raise InputError(
            f"{method.name} takes up to {method.max_features} features, but the image has {n_features}. "
            "Choose another method, or check channel_axis."
        )


def problem_of(scene: Scene, n_clusters: int, settings: Mapping[str, Any]) -> tuple[Problem, Summary, float]:
    """Summarise a scene. Return the problem for a method, the summary, and the seconds that summarising took."""
    from_best, exact = is_best(settings.get("init", "best")), settings["exact"]
    detail = detail_for(n_clusters, from_best)
    summary, seconds = scene.summary(n_clusters, detail, exact)
    require_precision(scene.clustered, summary.samples)
    pixels = replace(scene.clustered, hot=summary.hot) if len(summary.hot) else scene.clustered
    image = Image(pixels, lambda: scene.lattice, lambda other: samples_of(other, detail, exact))
    problem = Problem(
        summary.samples, n_clusters, seed=settings["seed"], image=image, may_condense=from_best and not exact
    )
    return problem, summary, seconds


def _sweep(scene: Scene, method: Method, settings: Mapping[str, Any], options: Mapping[str, Any]) -> Sweep:
    counts = range(settings["min_clusters"], settings["max_clusters"] + 1)
    return sweep_clusters(problem_of(scene, counts[-1], settings)[0], method, options, counts, settings["criterion"])


def _fit(method: Method, problem: Problem, options: Mapping[str, Any]) -> Fit:
    """Run the method, or make each sample a centre if there are too few to cluster."""
    samples = problem.samples
    if len(samples) >= (2 if method.count == "own" else max(problem.n_clusters, 2)):
        return method.fit(problem, **options)
    if any(option.is_array and options[name] is not None for name, option in method.options.items()):
        # Constraints must still be checked and met.
        return method.fit(replace(problem, n_clusters=len(samples)), **{**options, "init": samples.points.T.copy()})
    return Fit(samples.points.T.copy())


def notes_on_pixels(left_out: int, hot: int) -> list[Note]:
    """Write the notes on how many pixels were left out, and how many were hot."""
    notes = []
    if left_out:
        notes.append(
            info(
                "pixels_left_out",
                f"{left_out:,} pixel(s) were left out and have label 0: masked, transparent, NaN or infinite.",
            )
        )
    if hot:
        notes.append(
            info(
                "hot_pixels",
                f"{hot:,} hot pixel(s), isolated and far outside the range of the rest, did not steer the "
                "fit. They have the nearest label; set outliers to 'keep' to fit them too.",
            )
        )
    return notes


def model_from_fit(scene: Scene, method: str, fit: Fit, order: Array, classes: Array) -> Model:
    """Build a model whose clusters are those of the fit in `order`, with the labels `classes`; both are (clusters,)."""
    pixels, distance = scene.pixels, fit.distance and fit.distance.of_clusters(order)
    return Model(
        method=method,
        centers=fit.centers[order],
        classes=classes,
        features=pixels.features,
        channels=pixels.channels,
        dtype=pixels.dtype_name,
        white=pixels.white,
        fuzziness=fit.fuzziness,
        distance=distance,
        context=fit.context,
        steps=scene.steps,
    )


def _label_darkest_first(scene: Scene, method: str, fit: Fit, summary: Summary) -> tuple[Model, Array, int, int]:
    """Label the pixels, numbering the clusters from dark to light and the empty ones last.

    Returns the model, the labels, how many clusters have pixels, and how many labels are 0.
    """
    pixels, count = scene.pixels, len(fit.centers)
    classes, order = np.arange(1, count + 1), np.lexsort(fit.centers.T[::-1])

    def model_in(order: Array) -> Model:
        return model_from_fit(scene, method, fit, order, classes)

    model = model_in(order)
    shows_luminance = pixels.features in ("native", "gray")
    if model.is_pointwise and shows_luminance and not (fit.distance or fit.pinned):  # the samples tell the order
        darkest_first, alive = luminance_order_of_samples(summary.samples, model.centers)
        model = model if darkest_first.tolist() == [*range(count)] else model_in(order[darkest_first])
        labels, left_out = label_pixels(pixels, model.centers, classes)
    else:
        clusters = model.clusters_of(scene, fit.pinned and (fit.pinned[0], np.argsort(order)[fit.pinned[1]]))
        sizes, means = tally(replace(pixels, hot=summary.hot), clusters, count)
        darkest_first, alive = luminance_order(means[1:])
        model, labels = model_in(order[darkest_first]), relabelled(clusters, np.argsort(darkest_first) + 1)
        left_out = int(sizes[0]) - len(summary.hot)
    return model, labels, alive, left_out


def luminance_order(means: Floats) -> tuple[Array, int]:
    """Order clusters from dark to light, and count those that have pixels.

    `means` is (clusters, channels), and NaN for an empty cluster.
    """
    luminance = (means * luminance_weights(means.shape[1])).sum(axis=1)
    return luminance.argsort(kind="stable"), len(means) - int(np.count_nonzero(np.isnan(luminance)))


def luminance_order_of_samples(samples: Samples, centers: Floats) -> tuple[Array, int]:
    """Return `luminance_order` from the samples. For one feature the centres must ascend, and give the order."""
    if centers.shape[1] == 1:
        ends = samples.points[0].searchsorted(midpoints(centers), side="right").tolist()
        dead = [start == stop for start, stop in pairwise([0, *ends, len(samples)])]
        return np.array(dead).argsort(kind="stable"), dead.count(False)
    means = np.full(centers.shape, np.nan)
    move_to_means(samples.points, samples.weights, nearest(samples.points, centers)[0], means)
    return luminance_order(means)
