"""How far the squared error of a fit on the summary lies above that of a fit on every distinct colour."""

import numpy as np

import napari_pixelclust as pc
from benchmarks.common import images_from_arguments, table_row


def mse(image, *arguments, **options):
    return pc.segment(image, *arguments, **options).metrics("mse")["mse"]


def spread(ratios):
    return " / ".join(f"{value:.3f} %" for value in 100 * (np.percentile(ratios, [50, 100]) - 1))


images = images_from_arguments(__doc__).values()
table_row("Clusters", "k-means from one start, median / worst", "`auto` against 12 exact runs", header=True)
for k in (2, 3, 5, 8):
    same_start, best_of_many = [], []
    for image in images:
        colours, random = image.reshape(-1, 3), np.random.default_rng(k)
        for start in colours[random.integers(len(colours), size=(3, k))]:
            same_start.append(mse(image, "kmeans", init=start) / mse(image, "kmeans", init=start, exact=True))
        least = min(mse(image, "kmeans", k, init="k-means++", seed=seed, exact=True) for seed in range(12))
        best_of_many.append(mse(image, "auto", k) / least)
    table_row(k, spread(same_start), spread(best_of_many))
