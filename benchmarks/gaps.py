"""Time every method, colour feature, metric and analysis beside a peer, and list the worst gaps first.

A ratio is the peer's time over ours. Where no library has the method, its family's usual peer stands in: k-means or FCM
on a sample, and for the spatial methods and the analyses one k-means fit on all pixels.
"""

import argparse
import functools
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage import color, measure, metrics
from sklearn.metrics import silhouette_score

import napari_pixelclust as pc
from benchmarks.common import excess_error, fastest, inputs_from, table_row
from benchmarks.other_libraries import OF_ONE_METHOD, QUICK_FCM, QUICK_KMEANS, by_kmeans, rows_of
from napari_pixelclust.algorithms.registry import registry
from napari_pixelclust.metrics.catalogue import METRICS

CONVERSIONS = {
    "gray": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None],
    "lab": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB),
    "ab": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)[..., 1:],
    "hsv": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV),
    "saturation": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1:2],
    "od": color.rgb2hed,
}
STEPS = [{"n_clusters": "auto"}, {"illumination": True}, {"smoothing": 2}, {"min_region": 50}]
ONE_FIT = {"one scikit-learn fit": by_kmeans}


def inputs(rgb):
    grey, _, eight = inputs_from(rgb)
    planes = np.stack([grey[3 * z : 3 * z + 192, 2 * z : 2 * z + 192] for z in range(32)])
    volume = np.random.default_rng(0).normal(16.0 * planes, 20).clip(0).astype(np.uint16)
    return {"small": rgb[:256, :256].copy(), "field": rgb, "volume": volume, "channels": eight}


def timed(work, image, seconds=0.15):
    """The first call may compile, so unless it was slow it is never the only one."""
    first = fastest(work, image, 0, rest=0)
    return first if first[0] > 20 else min(first, fastest(work, image, seconds, rest=0), key=lambda run: run[0])


def beside(peers, image, k, known):
    """The fastest one's name and time. `known` keeps each one's time and labels."""
    for name in peers.keys() - known.keys():
        known[name] = fastest(functools.partial(peers[name], k=k), image, 0.5)
        fastest(lambda _: None, image[:1], 0)  # lets its threads stop spinning
    name = min(peers, key=lambda name: known[name][0])
    return name, known[name][0]


def methods(rgb, arguments):
    for kind, image in inputs(rgb).items():
        for k in arguments.clusters if kind in arguments.inputs else ():
            known = {}
            for name, method in registry().items():
                if name not in (arguments.methods or [name]) or (method.sets_own_count and k != arguments.clusters[0]):
                    continue
                count = None if method.sets_own_count else k
                try:
                    ours, result = timed(
                        functools.partial(pc.segment, method=name, n_clusters=count, channel_axis=-1), image
                    )
                except pc.InputError:
                    continue
                usual = ONE_FIT if method.is_spatial else QUICK_FCM if result.model.fuzziness else QUICK_KMEANS
                peers = ONE_FIT if (name, kind) == ("level_set", "volume") else OF_ONE_METHOD.get(name, usual)
                peer = beside(peers, image, k, known)
                note = "did not converge" if any("converge" in note for note in result.notes) else ""
                if name == "auto":
                    note += f"error {excess_error(image, result.labels, [known[peer][1] for peer in peers]):+.2%}"
                yield name, f"{kind}, {len(result.centers)} clusters", ours, *peer, note


def features(rgb, _):
    for kind, image in {"small": rgb[:256, :256].copy(), "field": rgb}.items():
        for name, convert in CONVERSIONS.items():
            peers = {peer: lambda rgb, k, a=convert, b=work: b(a(rgb), k) for peer, work in QUICK_KMEANS.items()}
            yield (
                name,
                kind,
                timed(functools.partial(pc.segment, features=name), image)[0],
                *beside(peers, image, 3, {}),
                "",
            )
        one_fit = beside(ONE_FIT, image, 3, {})
        for step in STEPS:
            yield str(step), kind, timed(functools.partial(pc.segment, **step), image)[0], *one_fit, ""
        yield "compare", kind, timed(pc.compare, image)[0], *one_fit, ""


def scores(rgb, arguments):
    for kind, image in inputs(rgb).items():
        one_fit = beside(ONE_FIT, image, 3, {})
        for method, k in (("auto", 3), ("fcm", 3), ("auto", arguments.clusters[-1])):
            result = pc.segment(image, method, k, channel_axis=-1)
            labels, span = result.labels, float(np.ptp(image))

            def redrawn(result=result):
                return result.centers.astype(np.float32)[result.labels - 1]

            peers = {
                "mse": lambda image: metrics.mean_squared_error(image, redrawn()),
                "ssim": lambda image, span=span: metrics.structural_similarity(
                    image.astype(np.float32), redrawn(), data_range=span, channel_axis=-1
                ),
                "q": lambda _, labels=labels: measure.label(labels),
                "silhouette": lambda image, labels=labels: silhouette_score(
                    rows_of(image), labels.ravel(), sample_size=2_000, random_state=0
                ),
            }
            for names in (*([name] for name in METRICS if (method, k) == ("auto", 3)), []):
                ours = timed(lambda _, result=result, names=names: result.metrics(*names), image)[0]
                own = names and peers.get(names[0])
                peer = ("scikit-image or scikit-learn", fastest(own, image, 0.3)[0]) if own else one_fit
                yield names[0] if names else "all twelve", f"{kind}, {method}, {k} clusters", ours, *peer, ""


def analyses(rgb, _):
    for name, make in {"malaria": pc.synthetic_thin_film, "cervical": pc.synthetic_pap_smear}.items():
        field = make((1030, 1380)).image
        crowded = np.tile(cv2.resize(field, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (2, 2, 1))
        for kind, image in {"given": rgb, "synthetic": field, "half-size cells": crowded}.items():
            yield name, kind, timed(pc.Recipe(name).apply, image, 1)[0], *beside(ONE_FIT, image, 3, {}), ""


SECTIONS = {section.__name__: section for section in (methods, features, scores, analyses)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", type=Path, nargs="?", help="an 8-bit RGB file, at least 512 x 512")
parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
parser.add_argument("--inputs", nargs="+", default=["small", "field", "volume", "channels"])
parser.add_argument("--methods", nargs="+")
parser.add_argument("--clusters", nargs="+", type=int, default=[2, 3, 16, 64])
arguments = parser.parse_args()
rgb = pc.read_image(arguments.image).data[..., :3] if arguments.image else pc.synthetic_thin_film((1030, 1380)).image
for section in arguments.sections:
    table = pd.DataFrame(SECTIONS[section](rgb, arguments), columns=["task", "input", "ours", "peer", "theirs", "note"])
    print(f"\n{section}\n")
    table_row("Task", "Input", "Ours, ms", "Peer", "Its ms", "Ratio", "Note", header=True)
    for row in table.assign(ratio=table["theirs"] / table["ours"]).sort_values("ratio").itertuples():
        times = f"{row.ours * 1e3:.1f}", row.peer, f"{row.theirs * 1e3:.1f}", f"{row.ratio:.2f}"
        table_row(row.task, row.input, *times, row.note)
