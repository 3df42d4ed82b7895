"""Time slides and folders. It writes gigabytes to a temporary folder. The widget needs a display (try xvfb-run)."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import tifffile
from PIL import Image

import napari_pixelclust as pc
from benchmarks.common import images_from_arguments, table_row

TILE = 256
PAIRS = 3  # single runs differ by a tenth


def command(*arguments):
    """Its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("pixelclust"), *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def crops(image, count):
    rows, columns = (side - TILE for side in image.shape[:2])
    return (image[n * 97 % rows :, n * TILE % columns :][:TILE, :TILE] for n in range(count))


def decode(path):
    with tifffile.TiffFile(path) as file:
        for _ in file.pages[0].segments(maxworkers=1, buffersize=1 << 24):
            pass


def slides(image, folder):
    table_row("Tiled RGB TIFF", "Two decodes, s", "Command, s", "Ratio", "Peak, MB", header=True)
    for compression in ("jpeg", "zlib"):
        for across in (40, 124):
            path, side = folder / "slide.tif", across * TILE
            layout = {"shape": (side, side, 3), "dtype": "uint8", "tile": (TILE, TILE), "bigtiff": True}
            level = {"level": 1 if compression == "zlib" else 90}
            tifffile.imwrite(path, crops(image, across**2), compression=compression, compressionargs=level, **layout)
            twice = timed(lambda path=path: (decode(path), decode(path)))
            seconds, peak = command("segment", path, "--out", folder / "out")
            shutil.rmtree(folder / "out")
            figures = f"{twice:.1f}", f"{seconds:.1f}", f"{seconds / twice:.2f}", f"{peak:.0f}"
            table_row(f"{side**2 / 1e9:.1f} gigapixel, {compression}", *figures)


def through_widget(inputs, out, workers):
    from qtpy.QtWidgets import QApplication

    from napari_pixelclust.gui.widgets.batch_widget import BatchWidget

    widget = BatchWidget()
    widget.inputs.value, widget.out_dir.value, widget.workers.value = inputs, out, workers
    widget.run.native.click()
    while not widget.run.enabled:
        QApplication.processEvents()
        time.sleep(0.02)


def folders(image, folder):
    (inputs := folder / "fields").mkdir()
    for number, crop in enumerate(crops(image, 1000)):
        Image.fromarray(crop).save(inputs / f"{number}.png", compress_level=1)
    ways = {
        "Command": lambda out, workers: command("segment", inputs, "--out", out, "--workers", str(workers)),
        "`run_batch`": lambda out, workers: pc.run_batch(inputs, pc.Recipe(), out, workers),
        "Widget": lambda out, workers: through_widget(inputs, out, workers),
    }
    table_row(
        f"1,000 PNGs of {TILE} × {TILE}", "1 worker, s", "2 workers, s", "Ratio", "Again, all done, s", header=True
    )
    for number, (name, way) in enumerate(ways.items()):
        runs = [(folder / f"{number}-{turn}", 1 + turn % 2) for turn in range(2 * PAIRS)]
        *times, again = (timed(partial(way, *run)) for run in (*runs, runs[0]))
        one, two = median(times[::2]), median(times[1::2])
        table_row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{again:.1f}")


image = next(iter(images_from_arguments(__doc__).values()))
for part in (slides, folders):
    with tempfile.TemporaryDirectory() as scratch:
        part(image, Path(scratch))
    print()
