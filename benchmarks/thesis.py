"""Repeat the experiment of Siddiqui (2012): ten methods on grey images, from random starts and without polish."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import napari_pixelclust as pc
from benchmarks.common import table_row
from napari_pixelclust.metrics.catalogue import METRICS
from napari_pixelclust.segmentation.comparison.trials import THESIS_METHODS, THESIS_METRICS

RANKED = ("mse", "inter", "f", "f_prime", "q")


def grey(path):
    data = pc.read_image(path).data
    return data if data.ndim == 2 else (data[..., :3] @ [0.299, 0.587, 0.114]).round().astype(np.uint8)


def runs(paths, counts, starts):
    """Every method gets the same centres, drawn evenly from 0 to 255."""
    rng = np.random.default_rng(0)
    for image in map(grey, paths):
        for k in counts:
            optimum = pc.segment(image, "auto", k).metrics("mse")["mse"]
            for init in rng.uniform(0, 255, (starts, k)):
                table = pc.compare(image, THESIS_METHODS, k, init=init, refine=False)
                signs = [1 if METRICS[name].better == "lower" else -1 for name in RANKED]
                yield table.assign(
                    excess=table["mse"] / optimum, rank=(table[list(RANKED)] * signs).rank().mean(axis=1)
                )


def show(title, paths, counts, starts):
    every = pd.concat(runs(paths, counts, starts)).groupby("method", sort=False)
    table = every[[*THESIS_METRICS, "excess", "rank"]].mean()
    table["dead_centroids"] = every["dead_centroids"].agg(lambda dead: 100 * (dead > 0).mean())
    table["seconds"] *= 1e3
    print(f"\n{title}: {len(paths)} images, {every.size().iloc[0]} runs a method\n")
    titles = (METRICS[name].title for name in THESIS_METRICS[2:])
    table_row("Method", "Runs with a dead centroid, %", "ms", *titles, "MSE / optimum", "Rank", header=True)
    for method, row in table.sort_values("rank").iterrows():
        table_row(f"`{method}`", *(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in row))


parser = argparse.ArgumentParser(description=__doc__)
for kind in ("classic", "cervical", "malaria"):
    parser.add_argument(f"--{kind}", nargs="+", type=Path, default=[], help="8-bit image files")
parser.add_argument("--starts", type=int, default=5, help="for each image and number of clusters")
given = parser.parse_args()
for kind, counts in (("classic", range(3, 7)), ("cervical", [3]), ("malaria", [3])):
    if paths := getattr(given, kind):
        show(kind.capitalize(), paths, counts, given.starts)
