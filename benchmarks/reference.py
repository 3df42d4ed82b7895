"""Check the methods against data sets with known answers: SIPU's blobs, iris, and BrainWeb with added noise."""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import napari_pixelclust as pc
from benchmarks.common import table_row

NOISE_PERCENT = (0, 3, 5, 7, 9)
SEEDS = 50


def finds_every_centre(found, true):
    """Fränti's centroid index is 0: each centre of either set is the nearest to one of the other."""
    distances = cdist(found, true)
    return len(set(distances.argmin(axis=0))) == len(set(distances.argmin(axis=1))) == len(true)


def blobs(folder):
    names = ("s1", "a1", "unbalance")
    table_row(f"Seeds of {SEEDS} that find every centre", *names, header=True)
    sets = [(np.loadtxt(folder / f"{name}.txt"), np.loadtxt(folder / f"{name}-centroids.txt")) for name in names]
    for method, options in (("auto", {}), ("coremeans", {}), ("kmeans", {"init": "k-means++"})):
        hits = [
            sum(
                finds_every_centre(
                    pc.segment(points, method, len(true), channel_axis=-1, seed=seed, **options).centers, true
                )
                for seed in range(SEEDS)
            )
            for points, true in sets
        ]
        table_row(f"`{method}`", *hits)
    chosen = (pc.segment(points, "coremeans", "auto", channel_axis=-1, max_clusters=25) for points, _ in sets)
    table_row("Clusters chosen by silhouette, up to 25", *(len(result.centers) for result in chosen))


def iris(folder):
    table_row("Iris", "`auto`, sum of squares", "`coremeans`", "`fcm`, objective", "Its first centre", header=True)
    for path in sorted(folder.glob("iris_*.csv")):
        flowers = np.loadtxt(path, delimiter=",", usecols=range(4))
        *hard, fuzzy = (pc.segment(flowers, name, channel_axis=-1, tol=1e-9) for name in ("auto", "coremeans", "fcm"))
        objective = (fuzzy.memberships() ** 2 * cdist(fuzzy.centers, flowers, "sqeuclidean")).sum()
        errors = (f"{result.metrics('mse')['mse'] * len(flowers):.6f}" for result in hard)
        table_row(path.stem, *errors, f"{objective:.5f}", fuzzy.centers[0].round(6))


def brains(folder):
    """The noise is Gaussian, as a share of the white matter's mean."""
    slices = [
        [np.atleast_3d(pc.read_image(file).data)[..., 0] for file in (path, str(path).replace("_t1.", "_truth."))]
        for path in sorted(folder.glob("*_t1.bmp"))
    ]

    def accuracy(method, percent, darkest):
        rng, shares = np.random.default_rng(0), []
        for image, truth in slices:
            noisy, tissue = (
                image + rng.normal(0, percent / 100 * image[truth == 3].mean(), image.shape),
                truth >= darkest,
            )
            labels = pc.segment(noisy, method, 4 - darkest, mask=tissue).labels
            shares.append((labels + darkest - 1 == truth)[tissue].mean())
        return f"{100 * np.mean(shares):.1f}"

    table_row("Pixels right, %", *(f"{percent} % noise" for percent in NOISE_PERCENT), header=True)
    for method in ("kmeans", "spatial_fcm", "pappas", "hmrf_em", "block_merge"):
        table_row(f"`{method}`", *(accuracy(method, percent, 1) for percent in NOISE_PERCENT))
    for method in ("kmeans", "level_set"):
        table_row(
            f"`{method}`, grey against white matter", *(accuracy(method, percent, 2) for percent in NOISE_PERCENT)
        )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds sipu/, iris/ and brainweb/")
root = parser.parse_args().folder
for check, name in ((blobs, "sipu"), (iris, "iris"), (brains, "brainweb")):
    check(root / name)
    print()
