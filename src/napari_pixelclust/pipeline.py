"""From an image to labels: summarise, fit, label."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le

from .algorithms.problem import Fit, Problem
from .algorithms.registry import DEFAULT_METHOD, Method, find_method
from .core.arrays import Array, Floats, Indices
from .core.distances import move_to_means, nearest
from .core.errors import InputError, require_known
from .core.kernel import working_clock
from .core.options import options_of
from .core.samples import Samples
from .model import Model
from .pixels.features import FeatureName, look_up, luminance_weights
from .pixels.inputs import ChannelAxis, as_pixels
from .pixels.labelling import label_pixels, midpoints
from .pixels.source import Pixels
from .pixels.summary import detail_for, summarise
from .pixels.tally import tally
from .result import Result

USUAL_CLUSTERS = 3
MOST_CLUSTERS = 1024

ClusterCount = Annotated[int | None, Ge(1), Le(MOST_CLUSTERS), "The number of clusters."]
Features = Annotated[
    FeatureName,
    "What to cluster: the image's own channels (native), luminance (gray), CIE L*a*b* (lab), colour without "
    "lightness (ab), hue, saturation and value (hsv), saturation alone, or optical density (od).",
]
Seed = Annotated[int, Ge(0), "The same seed gives the same result."]
Exact = Annotated[bool, "Fit on every distinct value instead of a summary. Slower, and seldom different."]
Outliers = Annotated[
    Literal["ignore", "keep"], "Whether isolated pixels with extreme values (hot pixels) may steer the fit."
]


def segment(
    image: Any,
    method: str = DEFAULT_METHOD,
    n_clusters: ClusterCount = None,
    *,
    features: Features = "native",
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    seed: Seed = 0,
    exact: Exact = False,
    outliers: Outliers = "ignore",
    **method_options: Any,
) -> Result:
    """Segment an image by clustering its pixels.

    Parameters
    ----------
    image : array or ImageFile
        Any real dtype and any number of axes. It is never changed.
    method : str
        A name from `methods`.
    n_clusters : int, optional
        By default the number of centres in `init`, or else 3.
    features : {"native", "gray", "lab", "ab", "hsv", "saturation", "od"}
        What to cluster.
    channel_axis : int, None or "auto"
        "auto" follows a file's axes, or takes a last axis of length 3 or 4, among three or more axes, as RGB(A). An
        integer names an axis of plain channels, with no alpha. None says that there is none.
    mask : array, optional
        Of the image's shape without its channels. Pixels where it is zero are left out.
    seed : int
        The same seed gives the same labels, at any number of threads.
    exact : bool
        Fit on every distinct value instead of a summary.
    outliers : {"ignore", "keep"}
        Whether hot pixels may steer the fit. They are labelled either way.
    **method_options
        Such as `init` (a name or an array of centres), `max_iter`, `tol`, `m` and `refine`.

    Returns
    -------
    Result
        Its labels run from 1, darkest cluster first. Pixels that were left out have 0.

    Examples
    --------
    >>> segment(np.array([[0, 1, 9], [1, 8, 9]], np.uint8), n_clusters=2).labels.tolist()
    [[1, 1, 2], [1, 2, 2]]
    """
    started = working_clock()
    declared = find_method(method)
    common = {"features": features, "seed": seed, "exact": exact, "outliers": outliers}
    settings = checked_settings(declared, {"n_clusters": n_clusters, **common, **method_options})
    pixels = as_pixels(image, features, channel_axis, mask)
    options = {name: settings[name] for name in declared.options}
    if not isinstance(options.get("init", ""), str) and options["init"].shape[1] != len(pixels.feature_names):
        raise InputError(
            f"The centres in init have {options['init'].shape[1]} feature(s), but the image has "
            f"{len(pixels.feature_names)}. Give init as (clusters, features)."
        )

    wanted = settings["n_clusters"]
    detail = detail_for(wanted, from_best_start=str(options.get("init", "best")) == "best")
    summary = summarise(pixels, wanted, detail, exact, keep_outliers=outliers == "keep")
    fit = _fit(declared, Problem(summary.samples, wanted, settings["seed"]), options)
    centers, alive, labels, left_out = _label_darkest_first(pixels, summary.samples, fit.centers)

    notes = []
    if left_out:
        notes.append(f"{left_out:,} pixel(s) were left out and have label 0: masked, transparent, NaN or infinite.")
    if len(summary.hot):
        notes.append(
            f"{len(summary.hot):,} hot pixel(s), isolated and far outside the range of the rest, did not steer the "
            "fit. They have the nearest label; set outliers to 'keep' to fit them too."
        )
    if len(centers) < wanted:
        notes.append(f"There are fewer distinct values ({len(centers)}) than clusters ({wanted}): each is a cluster.")
    if alive < len(centers):
        notes.append(f"{len(centers) - alive} cluster(s) ended with no pixels. Another init may fill them.")
    if not fit.converged:
        notes.append(f"The fit did not converge in {options['max_iter']} iterations. Raise max_iter or tol.")

    classes = np.arange(1, len(centers) + 1)
    model = Model(method, centers, classes, features, pixels.channels, pixels.dtype_name, pixels.white, fit.fuzziness)
    settings = {"method": method, **settings, "channel_axis": channel_axis}
    return Result(labels, model, tuple(notes), settings, working_clock() - started, pixels, summary)


COMMON_OPTIONS = options_of(segment)


def checked_settings(method: Method, given: Mapping[str, Any]) -> dict[str, Any]:
    """A checked value for every common option and every option of the method. It needs no image."""
    known = COMMON_OPTIONS | method.options
    settings = {name: option.default for name, option in known.items()}
    for name, value in given.items():
        require_known(name, known, f"option of {method.name}")
        if value is not known[name].default:
            settings[name] = known[name].checked(value)
    if not isinstance(settings.get("init", ""), str):
        settings["init"] = _given_centers(settings["init"])
        if settings["n_clusters"] not in (None, len(settings["init"])):
            raise InputError(f"n_clusters is {settings['n_clusters']}, but init has {len(settings['init'])} centres.")
        settings["n_clusters"] = known["n_clusters"].checked(len(settings["init"]))
    settings["n_clusters"] = settings["n_clusters"] or USUAL_CLUSTERS
    return settings


def _fit(method: Method, problem: Problem, options: Mapping[str, Any]) -> Fit:
    samples = problem.samples
    if len(samples) < max(problem.n_clusters, 2):
        return Fit(samples.points.T.copy())
    if not 1e-140 < samples.extent < 1e140:  # squared distances would leave the range of float64
        raise InputError(f"The image's values span {samples.extent:.3g}. Rescale it, or mask its extreme pixels.")
    return method.fit(problem, **options)


def _given_centers(init: Any) -> Floats:
    problem = "init must be the name of a start, or finite centres of shape (clusters, features)."
    try:
        centers = np.array(init, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if centers.ndim not in (1, 2) or not centers.size or not np.isfinite(centers).all():
        raise InputError(problem)
    return centers.reshape(len(centers), -1)


def _label_darkest_first(pixels: Pixels, samples: Samples, centers: Floats) -> tuple[Floats, int, Array, int]:
    """The centres in label order with the dead ones last, how many are alive, the labels, and how many are 0."""
    centers = centers[np.lexsort(centers.T[::-1])]
    classes = np.arange(1, len(centers) + 1)
    if pixels.converted:  # the features do not tell luminance, so measure it
        labels, left_out = label_pixels(pixels, centers, classes)
        luminance = (tally(pixels, labels, len(centers))[1][1:] * luminance_weights(pixels.channels)).sum(axis=1)
        order = np.argsort(luminance, kind="stable")
        _renumber(labels, order)
    else:
        luminance = _mean_luminance(samples, centers)
        order = np.argsort(luminance, kind="stable")
        labels, left_out = label_pixels(pixels, centers[order], classes)
    return centers[order], len(centers) - int(np.isnan(luminance).sum()), labels, left_out


def _mean_luminance(samples: Samples, centers: Floats) -> Floats:
    """NaN for a centre with no members. For one feature the centres themselves give the order."""
    if centers.shape[1] == 1:
        ends = np.searchsorted(samples.points[0], [-np.inf, *midpoints(centers), np.inf], side="right")
        return np.where(ends[1:] > ends[:-1], centers[:, 0], np.nan)
    means = np.full(centers.shape, np.nan)
    move_to_means(samples.points, samples.weights, nearest(samples.points, centers)[0], means)
    return np.asarray((means * luminance_weights(centers.shape[1])).sum(axis=1))


def _renumber(labels: Array, order: Indices) -> None:
    table = np.zeros(len(order) + 1, labels.dtype)
    table[order + 1] = np.arange(1, len(order) + 1)
    look_up(labels.reshape(-1), table, labels.reshape(-1))
