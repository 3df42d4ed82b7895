"""From a scene and painted strokes to a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..algorithms.registry import Method
from ..algorithms.shared.steering import steered_fit
from ..core.arrays import Array, Indices
from ..core.errors import InputError
from ..core.notes import warning
from ..numerics.samples import Samples
from ..pixels.labelling import relabelled
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from ..runtime.kernel import working_clock
from .fitting import model_from_fit, notes_on_pixels, problem_of
from .result import Result

MAX_CLASSES, HIGHEST_CLASS = 64, 65535
_FITTED_PIXELS = 4000  # of each class
_DEFAULT_CLUSTERS = 4
_MAX_DISAGREEMENT = 0.3  # of a class's strokes; a few stray over an edge, but more suggest a mistake


def steer_scene(scene: Scene, method: Method, settings: Mapping[str, Any], scribbles: Any) -> Result:
    """Fit like `fit_scene`, with the strokes' numbers as labels. `n_clusters` is None unless the user gave one."""
    started, asked = working_clock(), settings["n_clusters"]
    places, painted = _painted_pixels(scribbles, scene.pixels.shape)
    strokes = _samples_by_class(scene.clustered, places, painted)
    if asked is not None and asked < len(strokes):
        raise InputError(f"n_clusters is {asked}, but the scribbles have {len(strokes)} classes. Leave it out.")
    problem, summary, _ = problem_of(scene, _DEFAULT_CLUSTERS, settings)
    options = {name: settings[name] for name in method.options}
    fit, owners = steered_fit(problem, list(strokes.values()), asked, method, options)

    order = np.lexsort((fit.centers.sum(axis=1), owners))
    model = model_from_fit(scene, method.name, fit, order, np.array(list(strokes))[owners[order]])
    model = replace(model, steered=True)
    clusters = model.clusters_of(scene)
    own = clusters.take(places)
    mismatched = (own > 0) & (np.append(0, model.classes)[own] != painted)
    clusters.put(places[mismatched], model.nearest_of_class(scene.clustered, places[mismatched], painted[mismatched]))

    notes = [*notes_on_pixels(clusters.size - int(np.count_nonzero(clusters)), len(summary.hot)), *fit.notes]
    if len(strokes) == 1:
        notes.append(
            warning("one_class_painted", "Only one class is painted, so every pixel has it. Paint the others too.")
        )
    for label in strokes:
        if (share := mismatched[painted == label].mean()) > _MAX_DISAGREEMENT:
            notes.append(
                warning("strokes_disagree", f"{share:.0%} of the strokes of class {label} look like another class.")
            )
    labels, seconds = relabelled(clusters.copy(), model.classes), scene.seconds + working_clock() - started
    settings = {"method": method.name, **settings}
    return Result(
        labels=labels,
        model=model,
        notes=tuple(notes),
        settings=settings,
        seconds=seconds,
        scene=scene.afresh(),
        summary=summary,
        clusters_asked=len(order),
        kept_clusters=clusters,
    )


def _painted_pixels(scribbles: Any, shape: tuple[int, ...]) -> tuple[Indices, Array]:
    """Check the scribbles, and return the flat positions and the classes of the painted pixels."""
    scribbles = np.asarray(scribbles)
    if scribbles.dtype.kind not in "biu" or scribbles.shape != shape:
        raise InputError(
            f"scribbles must be integers of shape {shape}, the image's without its channels, "
            f"not {scribbles.dtype} of shape {scribbles.shape}."
        )
    places = np.flatnonzero(scribbles != 0)
    painted = scribbles.take(places).astype(np.int64)
    if len(places) and not 0 < painted.min() <= painted.max() <= HIGHEST_CLASS:
        raise InputError(f"scribbles must be 0 where unpainted, and elsewhere from 1 to {HIGHEST_CLASS}.")
    return places, painted


def _samples_by_class(pixels: Pixels, places: Indices, painted: Array) -> dict[int, Samples]:
    """Sample the painted pixels of each class that has a pixel that counts."""
    classes, strokes = np.flatnonzero(np.bincount(painted)), {}
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The scribbles have {len(classes)} classes, and at most {MAX_CLASSES} can be used.")
    for label in classes.tolist():
        own = places[painted == label]
        for chosen in (own[:: 1 + len(own) // _FITTED_PIXELS], own):  # the few may all lie outside a mask
            points = pixels.at(chosen)
            if len(rows := points.T[np.isfinite(points).all(axis=0)]):
                rows = rows[np.argsort(rows[:, 0], kind="stable")]
                strokes[label] = Samples.from_rows(rows, np.ones(len(rows)), pixels.eight_bit)
                break
    if not strokes:
        raise InputError("The scribbles have no stroke on a pixel that counts. Paint each class, inside any mask.")
    return strokes
