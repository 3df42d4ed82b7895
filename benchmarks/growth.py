"""How time and memory grow from a field to ten times its pixels. A figure over 10 is too fast. Linux only."""

import ctypes
import functools
import re
import time
from pathlib import Path

import numpy as np

import napari_pixelclust as pc
from benchmarks.common import images_from_arguments, table_row
from napari_pixelclust.pixels.features import FEATURES

TASKS = {
    **{method: functools.partial(pc.segment, method=method) for method in pc.methods()},
    **{f"features={name}": functools.partial(pc.segment, features=name) for name in FEATURES},
    "n_clusters=64": functools.partial(pc.segment, n_clusters=64),
    "n_clusters=auto": functools.partial(pc.segment, n_clusters="auto"),
    "illumination": functools.partial(pc.segment, illumination=True),
    "smoothing": functools.partial(pc.segment, smoothing=2),
    "min_region": functools.partial(pc.segment, min_region=50),
    "metrics": lambda image: pc.segment(image).metrics(),
    "malaria": pc.analyze_malaria,
    "cervical": pc.analyze_cervical,
}


def megabytes(key):
    return int(re.search(key + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(work, image):
    """The least seconds of two runs, and their peak megabytes, with the image's own."""
    ctypes.CDLL("libc.so.6").malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")
    before, times = megabytes("VmRSS"), []
    for _ in range(2):
        start = time.perf_counter()
        work(image)
        times.append(time.perf_counter() - start)
    return min(times), megabytes("VmHWM") - before + image.nbytes / 2**20


for name, field in images_from_arguments(__doc__).items():
    large = np.pad(field, [(0, field.shape[0]), (0, 4 * field.shape[1]), (0, 0)], "symmetric")
    rows = []
    for task, work in TASKS.items():
        work(field)
        usual, tenfold = cost(work, field), cost(work, large)
        rows.append((task, *usual, *tenfold, *np.divide(tenfold, usual)))
    print(f"\n{name}, {field.shape[1]} × {field.shape[0]}\n")
    table_row("Task", "s", "MB", "Tenfold, s", "Tenfold, MB", "Time grows", "Memory grows", header=True)
    for task, *figures in sorted(rows, key=lambda row: -max(row[-2:])):
        table_row(task, *(f"{figure:.3g}" for figure in figures))
