"""Time the cervical analysis beside one scikit-learn fit on the same pixels."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import napari_pixelclust as pc
from benchmarks.common import fastest, table_row
from training.cervical.data import read_index


def kmeans(image):
    return KMeans(3, random_state=0).fit(image.reshape(image.shape[0] * image.shape[1], -1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    folder = parser.parse_args().data
    table_row("Set", "Megapixels", "Analysis, ms", "Slowest, ms", "`KMeans(3)` fit, ms", "Worst ratio", header=True)
    for name in ("isbi2014", "bttfa", "cric", "herlev"):
        images = [pc.read_image(folder / name / file).data for file in read_index(folder / name)["file"]]
        images.sort(key=np.size, reverse=True)
        images, analyze = images[:: 1 + len(images) // 12], pc.analyze_cervical
        analyze(images[0])
        ours, theirs = (1e3 * np.array([fastest(work, each, 0.5)[0] for each in images]) for work in (analyze, kmeans))
        size = np.median([each.shape[0] * each.shape[1] / 1e6 for each in images])
        times = (f"{value:.0f}" for value in (np.median(ours), ours.max(), np.median(theirs)))
        table_row(name, f"{size:.2f}", *times, f"{(ours / theirs).max():.1f}")
