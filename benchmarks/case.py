"""Time the review of a large case, in Python and in the widget, and with ten times as many fields."""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import napari_pixelclust as pc
from benchmarks.common import table_row
from napari_pixelclust.batch.output.folder import list_records
from napari_pixelclust.batch.output.records import write_record
from napari_pixelclust.workspace.case.result_file import ENDING


def analysed(images: list[Path], count: int, folder: Path) -> Path:
    """Analyse `count` different fields. Beyond the given ones they are mirrored, which no overlap matches."""
    (folder / "slide").mkdir()
    for number, (mirrored, path) in zip(range(count), itertools.product((False, True), images), strict=False):
        picture = Image.open(path)
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else picture
        picture.save(folder / f"slide/{number}.jpg", quality=92)
    # In a process of its own, so that the memory figures are the review's.
    command = Path(sys.executable).with_name("pixelclust"), "malaria", folder / "slide", "--out", folder / "out"
    subprocess.run(command, check=True, capture_output=True)
    return folder / "out"


def multiply(out: Path, times: int) -> None:
    """Repeat each field's result, with its cells put at random places so that none is taken for a copy."""
    rng = np.random.default_rng(0)
    for record in list_records(out):
        arrays = dict(np.load(record.path(out, ENDING)))
        for copy in range(1, times):
            for axis in "yx":
                arrays["table"][axis] = rng.permutation(arrays["table"][axis])
            name = f"{copy}-{record.name}"
            np.savez(out / f"{name}{ENDING}", **arrays)
            write_record(record._replace(name=name, identity=name), out)


def milliseconds(action, repeats: int = 15) -> str:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    return f"{statistics.median(times):,.0f} / {max(times):,.0f}"


def in_python(out: Path) -> None:
    def opened() -> pc.Case:
        (case,) = pc.open_cases(out).values()
        _ = case.summary
        return case

    def verdict() -> None:
        cell = next(waiting)
        case.set(cell.file, cell.label, infected=cell.label % 2 > 0)
        _ = case.summary

    def learn() -> None:
        verdict()
        case.learn()
        case.next_cells(20)

    case = opened()
    waiting = case.next_cells(100).itertuples()
    times = milliseconds(opened, 3), milliseconds(verdict), milliseconds(learn)
    table_row(f"Python, {len(case.fields):,} fields, {len(case.cells):,} cells", *times, "", memory())


def in_the_widget(out: Path) -> None:
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Review a slide")
    widget.native.window().resize(1440, 900)
    widget.folder.value = out

    def until(is_done) -> None:
        QApplication.processEvents()
        while not is_done():
            time.sleep(0.001)
            QApplication.processEvents()

    def open_case() -> None:
        widget.run.native.click()
        until(lambda: widget.panel and widget.panel.canvas.field and not widget.panel.loading.busy)

    def next_field() -> None:
        widget.panel.buttons["next"].click()
        until(lambda: not widget.panel.loading.busy)

    until(lambda: not widget.warming.busy)  # a second or two, in which a reader chooses the folder
    opening, verdicts = milliseconds(open_case, 1), []
    for _ in range(25):
        until(lambda: not widget.panel.busy)
        started = time.perf_counter()
        widget.panel.gallery.buttons["confirm"].click()
        verdicts.append(1000 * (time.perf_counter() - started))
    learning, plain = verdicts[4::5], np.delete(verdicts, np.s_[4::5])
    figures = (f"{np.median(own):,.0f} / {max(own):,.0f}" for own in (plain, learning))
    until(lambda: not widget.panel.busy)
    table_row("The widget, the same case", opening, *figures, milliseconds(next_field), memory())
    viewer.close()


def memory() -> str:
    return f"{psutil.Process().memory_info().rss / 1e6:,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="thin-film fields, at least half as many as --fields")
    parser.add_argument("--fields", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = analysed(sorted(arguments.folder.iterdir()), arguments.fields, Path(scratch))
        table_row(
            "Median / worst, ms", "Open", "Verdict", "Verdict and learning", "Next field", "Memory, MB", header=True
        )
        in_python(results)
        in_the_widget(results)
        multiply(results, 10)
        in_python(results)
