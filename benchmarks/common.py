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


def fastest(work, image, seconds=1.0):
    """The least time of repeated calls, each on a fresh copy, and the answer. Slow calls are not repeated."""
    time.sleep(0.2)  # another library's threads may still be spinning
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
