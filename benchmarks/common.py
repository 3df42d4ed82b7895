"""What the benchmarks share."""

import argparse
import time
from pathlib import Path

import numpy as np

import napari_pixelclust as pc


def images_from_arguments(description):
    """Name -> RGB array: the files on the command line, or else the two synthetic smears."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("images", nargs="*", type=Path, help="8-bit RGB files, at least 512 x 512")
    if paths := parser.parse_args().images:
        return {path.name: pc.read_image(path).data[..., :3] for path in paths}
    return {make.__name__: make((1200, 1600)).image for make in (pc.synthetic_thin_film, pc.synthetic_pap_smear)}


def inputs_from(rgb):
    """8-bit grey, float32 grey and eight float32 channels, each with a last axis of channels."""
    grey = (rgb @ [0.299, 0.587, 0.114]).round().astype(np.uint8)[..., None]
    real = grey + np.random.default_rng(0).random(grey.shape, np.float32)
    return grey, real, np.dstack([rgb, 16 * np.sqrt(rgb, dtype=np.float32), real, np.roll(real, 5, axis=0)])


def excess_error(image, labels, rivals):
    """Over the best rival's squared error. Each is about the labels' own means, so that only labels are judged."""

    def error(labels):
        labels, columns = labels.ravel(), image.reshape(labels.size, -1).T.astype(float)
        sizes = np.bincount(labels).clip(1)
        return sum(((column - (np.bincount(labels, column) / sizes)[labels]) ** 2).sum() for column in columns)

    return error(labels) / min(map(error, rivals)) - 1


def fastest(work, image, seconds=1.0, rest=0.2):
    """The least time of repeated calls, each on a fresh copy, and the answer. Slow calls are not repeated."""
    time.sleep(rest)  # another library's threads may still be spinning
    least, deadline = np.inf, time.perf_counter() + seconds
    for _ in range(20):
        copy = image.copy()
        start = time.perf_counter()
        answer = work(copy)
        least = min(least, time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    return least, answer


def table_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |" + ("\n|" + "---|" * len(cells) if header else ""), flush=True)
