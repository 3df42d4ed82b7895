"""`segment`: its arguments, and their checks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le

from ..algorithms.registry import DEFAULT_METHOD, Method, find_method
from ..core.arrays import Floats
from ..core.errors import InputError, require_known
from ..core.options import options_of
from ..core.steps import Illumination, MinRegion, Outliers, Smoothing, Steps
from ..pixels.chunked import ChunkedPixels
from ..pixels.features import FeatureName
from ..pixels.inputs import ChannelAxis, Stack, as_chunked, as_pixels, is_slide
from ..pixels.photograph import is_photograph
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from .fitting import DEFAULT_CLUSTERS, fit_scene
from .result import Result
from .scribbles import steer_scene
from .select_k import Criterion
from .slides import fit_slide, require_whole, why_not_in_tiles

MAX_CLUSTERS = 1024
SWEEP_OPTIONS = ("criterion", "min_clusters", "max_clusters")

ClusterCount = Annotated[
    int | Literal["auto"] | None, Ge(1), Le(MAX_CLUSTERS), "The number of clusters, or 'auto' to search for it."
]
MinClusters = Annotated[int, Ge(2), Le(64), "The fewest clusters that 'auto' tries."]
MaxClusters = Annotated[int, Ge(2), Le(64), "The most clusters that 'auto' tries."]
Features = Annotated[
    FeatureName | None,
    "What to cluster: the image's own channels (native), luminance (gray), CIE L*a*b* (lab), colour without "
    "lightness (ab), hue, saturation and value (hsv), saturation alone, or optical density (od).",
]
Seed = Annotated[int, Ge(0), "The same seed gives the same result."]
Exact = Annotated[bool, "Fit on every distinct value instead of a summary. Slower, and seldom different."]


def segment(
    image: Any,
    method: str = DEFAULT_METHOD,
    n_clusters: ClusterCount = None,
    *,
    features: Features = None,
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    scribbles: Any = None,
    seed: Seed = 0,
    exact: Exact = False,
    outliers: Outliers = "ignore",
    criterion: Criterion = "silhouette",
    min_clusters: MinClusters = 2,
    max_clusters: MaxClusters = 10,
    illumination: Illumination = False,
    smoothing: Smoothing = 0.0,
    min_region: MinRegion = 0,
    spacing: Any = None,
    stack: Stack = "auto",
    **method_options: Any,
) -> Result:
    """Segment an image by clustering its pixels.

    Parameters
    ----------
    image : array or ImageFile
        Any real dtype and any number of axes. It is never changed. A large Dask or Zarr array, or a large file, is
        read tile by tile, and its labels are a Dask array. See docs/slides.md.
    method : str
        A name from `methods`.
    n_clusters : int or "auto", optional
        By default the number of centres in `init`, as many as the strokes call for,
        or the method's own number, or else 3.
    features : {"native", "gray", "lab", "ab", "hsv", "saturation", "od"}, optional
        What to cluster. By default "native", except that "two_phase" takes a colour photograph in "hsv".
    channel_axis : int, None or "auto"
        "auto" follows a file's axes, or takes a last axis of length 3 or 4, among three or more axes, as RGB(A). An
        integer names an axis of plain channels, with no alpha. None says that there is none.
    mask : array, optional
        Of the image's shape without its channels. Pixels where it is zero are left out.
    scribbles : array of int, optional
        Of that shape too: 0 where unpainted, and elsewhere a class. The labels are then those classes, each of one or
        more clusters, and painted pixels keep theirs. `n_clusters` is the number of clusters in all classes together.
    seed : int
        The same seed gives the same labels, at any number of threads.
    exact : bool
        Fit on every distinct value instead of a summary.
    outliers : {"ignore", "keep"}
        Whether hot pixels may steer the fit. They are labelled either way.
    criterion, min_clusters, max_clusters
        How ``n_clusters="auto"`` chooses ("silhouette" or "xie_beni"), and among which numbers.
    illumination : bool
        First divide out lighting that changes smoothly over the field.
    smoothing : float
        First blur by a Gaussian with this sigma, in pixels of the finest axis.
    min_region : int
        Afterwards, regions of fewer pixels join their surroundings.
    spacing : sequence of float, optional
        The size of a pixel along each axis of the labels. By default a file's pixel size, or else equal.
    stack : {"auto", "volume", "planes"}
        Whether pixels have neighbours in the next slice. With "auto" they do, except along a file's time axis.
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
    declared = find_method(method)
    given: dict[str, Any] = {"n_clusters": n_clusters, "features": features, "seed": seed, "exact": exact}
    given |= {"criterion": criterion, "min_clusters": min_clusters, "max_clusters": max_clusters, "stack": stack}
    given |= {"illumination": illumination, "smoothing": smoothing, "min_region": min_region, "outliers": outliers}
    settings = checked_settings(declared, given | method_options)
    scene = scene_for(image, declared, settings, channel_axis, mask, spacing, in_tiles=scribbles is None)
    settings |= {"features": scene.pixels.features, "channel_axis": channel_axis}
    if isinstance(scene.pixels, ChunkedPixels):
        return fit_slide(scene, declared, settings)
    if scribbles is None:
        return fit_scene(scene, declared, settings)
    for name, option in declared.options.items():
        if isinstance(settings[name], np.ndarray) or (option.is_array and settings[name] is not None):
            raise InputError(f"The scribbles are the start and the constraints. Leave {name} out.")
    asked = None if n_clusters in (None, "auto") else settings["n_clusters"]
    return steer_scene(scene, declared, settings | {"n_clusters": asked}, scribbles)


COMMON_OPTIONS = options_of(segment)


def checked_settings(method: Method, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a checked value for every common option and every option of the method. It needs no image."""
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
    if settings["min_clusters"] > settings["max_clusters"]:
        raise InputError(
            f"min_clusters is {settings['min_clusters']}, above max_clusters ({settings['max_clusters']})."
        )
    if isinstance(method.count, int):
        if settings["n_clusters"] not in (None, "auto", method.count):
            raise InputError(f"{method.name} always makes {method.count} clusters. Leave n_clusters out.")
        settings["n_clusters"] = method.count
    elif not method.sets_own_count:
        settings["n_clusters"] = settings["n_clusters"] or DEFAULT_CLUSTERS
    elif settings["n_clusters"] == "auto":
        settings["n_clusters"] = None
    return settings


def scene_for(
    image: Any,
    method: Method,
    settings: Mapping[str, Any],
    channel_axis: ChannelAxis,
    mask: Any,
    spacing: Any,
    in_tiles: bool = False,
) -> Scene:
    """Prepare an image as the checked settings ask. With `in_tiles` a slide is not read, if the settings allow."""
    features, steps = settings["features"], Steps(*(settings[name] for name in Steps._fields))
    given, where = (image, features or "native", channel_axis, mask), {"spacing": spacing, "stack": settings["stack"]}
    pixels: Pixels | None = as_chunked(*given, **where) if in_tiles and is_slide(image) else None
    if pixels and (reason := why_not_in_tiles(method, steps, settings)):
        require_whole(pixels, reason)
        pixels = None
    pixels = pixels or as_pixels(*given, **where)
    if not features and method.color_features != "native" and is_photograph(pixels):
        pixels = replace(pixels, features=method.color_features)
    return Scene.of(pixels, steps)


def _given_centers(init: Any) -> Floats:
    """Check an array given as `init`, and return it as (clusters, features)."""
    problem = "init must be the name of a start, or finite centres of shape (clusters, features)."
    try:
        centers = np.array(init, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if centers.ndim not in (1, 2) or not centers.size or not np.isfinite(centers).all():
        raise InputError(problem)
    return centers.reshape(len(centers), -1)
