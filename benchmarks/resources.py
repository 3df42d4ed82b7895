"""Import time, time to the first result, and memory on 100 megapixels, each in a new process. Linux only."""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import table_row

IMPORT = "import time; start = time.perf_counter(); import napari_pixelclust; print(time.perf_counter() - start)"
FIRST_RESULT = """
import time, numpy
image = numpy.random.default_rng(0).integers(0, 256, {shape}, numpy.uint8)
start = time.perf_counter()
import napari_pixelclust as pc
pc.segment(image, channel_axis={axis})
print(time.perf_counter() - start)
"""
MEMORY = """
import pathlib, re, numpy, napari_pixelclust as pc
status = lambda key: int(re.search(key + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024
tile = pc.synthetic_thin_film((1000, 1000)).image
image = numpy.tile(tile, (10, 10, 1)) if {colour} else numpy.tile(tile[..., 1], (10, 10))
pc.segment(image[:1000])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
labels = pc.segment(image).labels
print((status("VmHWM") - before - labels.nbytes) / 1e6)
"""


def measured(code, **environment):
    return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment))


table_row("Measure", "Value", header=True)
table_row("`import napari_pixelclust`", f"{measured(IMPORT):.3f} s")
for name, shape in {"grey": (1200, 1600), "RGB": (1200, 1600, 3), "8 channels": (1200, 1600, 8)}.items():
    with tempfile.TemporaryDirectory() as cache:
        code = FIRST_RESULT.format(shape=shape, axis=-1 if shape[2:] else None)
        cold, warm = (measured(code, NUMBA_CACHE_DIR=cache) for _ in range(2))
    table_row(f"First result in a new process, {name}", f"{warm:.2f} s; {cold:.1f} s with no kernel cache")
for name, colour in {"grey": False, "RGB": True}.items():
    table_row(f"Memory beyond input and labels, 100 MP {name}", f"{measured(MEMORY.format(colour=colour)):.0f} MB")
