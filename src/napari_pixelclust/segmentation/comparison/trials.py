"""Run the chosen methods on one image."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...algorithms.registry import Method, find_method
from ...core.arrays import Array
from ...core.errors import InputError, require_known
from ...core.progress import report
from ...metrics.agreement import Truth
from ...pixels.inputs import ChannelAxis
from ..fitting import fit_scene
from ..pipeline import COMMON_OPTIONS, MAX_CLUSTERS, checked_settings, scene_for
from .thumbnails import Thumbnails

THESIS_METHODS = ("kmeans", "fcm", "mkm", "amkm", "afmkm", "afkm", "okm", "emkm1", "emkm2", "orfcm")
THESIS_METRICS = ("dead_centroids", "seconds", "mse", "inter", "vxb", "f", "f_prime", "q")
COMPARED_METRICS = (*THESIS_METRICS, "psnr", "ssim", "structural_content", "silhouette")


class Entry(NamedTuple):
    """A method, and the options with which `segment` repeats its run."""

    method: Method
    options: dict[str, Any]


class Trial(NamedTuple):
    """What is kept of one run: its row of the table, and a small RGB picture of the image in its cluster colours."""

    entry: Entry
    row: dict[str, Any]
    thumbnail: Array

    @property
    def title(self) -> str:
        return f"{self.entry.method.name} k={self.row['clusters']}"


def plan(methods: Sequence[str] | str | None, n_clusters: Any, options: Mapping[str, Any]) -> list[Entry]:
    """List every run, and check all before any starts. An option goes to the methods that take it."""
    names = THESIS_METHODS if methods is None else [methods] if isinstance(methods, str) else methods
    chosen = list(dict.fromkeys(map(find_method, names)))
    counts = (
        list(n_clusters)
        if isinstance(n_clusters, Sequence | np.ndarray) and not isinstance(n_clusters, str)
        else [n_clusters]
    )
    if not chosen or not counts:
        raise InputError("Choose at least one method, and at least one value of n_clusters.")
    for name in options:
        require_known(
            name,
            dict.fromkeys(itertools.chain(COMMON_OPTIONS, *(m.options for m in chosen))),
            "option of these methods",
        )
    options = {**options, "features": options.get("features") or "native"}  # scores compare only in the same features
    runs = [(method, count) for count in counts for method in chosen if not method.sets_own_count]
    runs += [(method, None) for method in chosen if method.sets_own_count]
    entries = {}
    for method, count in runs:
        own = {name: value for name, value in options.items() if name in COMMON_OPTIONS or name in method.options}
        own["n_clusters"] = checked_settings(method, {**own, "n_clusters": count})["n_clusters"]
        entries[method, own["n_clusters"]] = Entry(method, own)
    return list(entries.values())


def cluster_counts(text: str) -> list[int | str]:
    """Parse the numbers of clusters in a text such as "3", "3, 5", "3-6" or "auto"."""
    counts: list[int | str] = []
    for part in re.findall(r"[^\s,;\[\]()]+", re.sub(r"\s*(?:-|–|to)\s*(?=\d)", "-", text)):
        if part == "auto":
            counts.append(part)
            continue
        ends = [int(end) for end in part.split("-")] if re.fullmatch(r"\d{1,4}(-\d{1,4})?", part) else [0]
        if not 1 <= ends[0] <= ends[-1] <= MAX_CLUSTERS:
            raise InputError(f"n_clusters must be like 3, or 3,5, or 3-6, from 1 to {MAX_CLUSTERS}, not {text!r}.")
        counts += range(ends[0], ends[-1] + 1)
    return counts


def run_trials(
    image: Any,
    entries: Sequence[Entry],
    truth: Any = None,
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    spacing: Any = None,
) -> list[Trial]:
    """Run and score each entry on one image. The runs share the steps before clustering, and their summaries."""
    settings = [checked_settings(*entry) for entry in entries]
    scene = scene_for(image, entries[0].method, settings[0], channel_axis, mask, spacing)
    known = None if truth is None else Truth.of(truth, scene.pixels.shape)
    trials: list[Trial] = []
    thumbnails = None
    for entry, own in zip(entries, settings, strict=True):
        report("Comparing", len(trials) / len(entries))
        result = fit_scene(scene.afresh(), entry.method, own)
        found, asked = len(result.centers), own["n_clusters"]
        row: dict[str, Any] = {"method": entry.method.name, "n_clusters": asked if isinstance(asked, int) else found}
        row["clusters"] = found
        row |= result.metrics(*COMPARED_METRICS) | (known.scores(result.labels) if known else {})
        row |= {"vxb_kind": result.vxb_kind, "notes": " ".join(result.notes)}
        thumbnails = thumbnails or Thumbnails(result)
        trials.append(Trial(entry, row, thumbnails.of(result)))
    return trials
