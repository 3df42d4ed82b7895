"""Results that were not just fitted: those of a stored model, and those whose labels a person has changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..algorithms.registry import DEFAULT_METHOD, find_method
from ..core.arrays import Array, Floats
from ..core.errors import InputError
from ..core.notes import info
from ..core.steps import Steps
from ..pixels.labelling import relabelled
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from ..pixels.tally import tally
from ..runtime.kernel import working_clock
from .fitting import fit_scene, notes_on_pixels, problem_of
from .model import Model
from .pipeline import checked_settings
from .result import Result

_MAX_NEW_LABELS = 1024
_MAX_LABEL = 65535  # labels are compared as uint16


def result_of(model: Model, scene: Scene, settings: Mapping[str, Any], clusters: Array | None = None) -> Result:
    """Apply a model to a scene. `clusters` gives each pixel's cluster from 1, if that is known already."""
    started = working_clock()
    summary = problem_of(scene, len(model.centers), settings)[1]
    clusters = model.clusters_of(scene) if clusters is None else clusters
    notes = notes_on_pixels(clusters.size - int(np.count_nonzero(clusters)), 0)
    labels, seconds = relabelled(clusters.copy(), model.classes), scene.seconds + working_clock() - started
    return Result(
        labels=labels,
        model=model,
        notes=tuple(notes),
        settings=settings,
        seconds=seconds,
        scene=scene.afresh(),
        summary=summary,
        clusters_asked=len(model.centers),
        kept_clusters=clusters,
    )


def revised(result: Result, labels: Array) -> Result:
    """Return the result with these `labels`, of the same size as its own, and a model that follows them.

    A cluster takes the label that most of its pixels now have, a new label gets a cluster, and each centre moves as
    far as the mean of its pixels has.
    """
    model, before, labels = result.model, result.cluster_labels(), labels.reshape(result.labels.shape)
    count, scene = len(model.centers), _unmasked(result.scene)
    if not labels.any():
        raise InputError("No pixel has a label.")
    places = np.flatnonzero(relabelled(before.copy(), model.classes) != labels)
    if not len(places):
        return replace(result, labels=labels)
    sources, given = before.take(places), labels.take(places).astype(np.int64).clip(0)
    given[~_are_finite(scene.pixels, places)] = 0

    sizes, old_means = _sizes_and_means(scene.clustered, before, count)
    classes, parents = _inherit_classes(model.classes, sizes, sources, given)
    model = replace(model.with_clusters(parents), classes=classes)
    clusters = before.astype(np.min_scalar_type(len(classes)))
    wanted = labels.astype(np.uint16)
    wanted.put(places, given)
    mismatched = np.flatnonzero(relabelled(clusters.copy(), classes) != wanted)
    clusters.put(mismatched, model.nearest_of_class(scene.clustered, mismatched, wanted.take(mismatched)))

    means = _sizes_and_means(scene.clustered, clusters, len(classes))[1]
    shifts = means - np.vstack([old_means, model.centers[count:]])
    model = replace(model, centers=model.centers + np.nan_to_num(shifts))
    notes = (*result.notes, info("corrected", f"{len(places):,} pixel(s) were corrected by hand."))
    asked = result.clusters_asked + len(classes) - count
    return replace(
        result, labels=labels, model=model, notes=notes, scene=scene, clusters_asked=asked, kept_clusters=clusters
    )


def paler_half(result: Result, members: Array) -> Array:
    """Split the pixels of the mask `members` into two clusters, in the result's features, and mask the paler."""
    scene, method = _unmasked(result.scene), find_method(DEFAULT_METHOD)
    pixels = replace(scene.clustered, keep=(members.reshape(scene.clustered.array.shape[:-1]),))
    halves = fit_scene(Scene(pixels, pixels, Steps()), method, checked_settings(method, {"n_clusters": 2}))
    if len(halves.centers) < 2:
        raise InputError("Its pixels are all alike, so it cannot be split.")
    return np.asarray(halves.labels == 2).reshape(members.shape)


def _inherit_classes(classes: Array, sizes: Floats, sources: Array, given: Array) -> tuple[Array, Array]:
    """Return the class of each cluster, old and new, and the old cluster that each stems from.

    `classes` and `sizes` describe the old clusters. `sources` and `given` have each changed pixel's old cluster, from
    1, and its new label.
    """
    pairs, counts = np.unique(sources.astype(np.int64) << 32 | given, return_counts=True)
    clusters, labels = np.divmod(pairs, 1 << 32)
    inherited, staying = classes.copy(), sizes - np.bincount(clusters, counts, len(sizes) + 1)[1:]
    left = staying > 0
    for cluster, label, count in zip(clusters - 1, labels, counts, strict=True):
        if cluster >= 0 and label and count > staying[cluster]:
            inherited[cluster], staying[cluster] = label, count
    parents = dict(zip(classes[left].tolist(), np.flatnonzero(left).tolist(), strict=True))
    parents |= {int(labels[pair]): max(int(clusters[pair]) - 1, 0) for pair in np.argsort(counts) if labels[pair]}
    new = sorted(parents.keys() - set(inherited.tolist()))
    if len(new) > _MAX_NEW_LABELS or max(new, default=0) > _MAX_LABEL:
        raise InputError(f"Up to {_MAX_NEW_LABELS} new labels, of at most {_MAX_LABEL}, can be measured.")
    return np.array([*inherited, *new]), np.array([*range(len(classes)), *(parents[label] for label in new)])


def _unmasked(scene: Scene) -> Scene:
    """Drop the scene's mask, because what a person paints counts outside it too."""
    pixels, clustered = (replace(each, keep=(), stated_white=each.white) for each in (scene.pixels, scene.clustered))
    return Scene(pixels, clustered, scene.steps, scene.seconds)


def _are_finite(pixels: Pixels, places: Array) -> Array:
    if pixels.dtype.kind != "f" and not pixels.drop:
        return np.ones(len(places), bool)
    return np.asarray(np.isfinite(pixels.at(places)).all(axis=0))


def _sizes_and_means(pixels: Pixels, clusters: Array, count: int) -> tuple[Floats, Floats]:
    sizes, means = tally(pixels, clusters, count, in_features=True)
    return sizes[1:], means[1:]
