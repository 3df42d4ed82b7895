import gc
import os
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_pixelclust as pc
from napari_pixelclust.gui.case import gallery

PATIENCE = 120_000
KILLED = """
import os, sys, time, napari
from qtpy.QtWidgets import QApplication

viewer = napari.Viewer()
_, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Review a slide")
widget.folder.value, widget.analysis.value = sys.argv[1:3]
widget.run.native.click()

def settle():
    while not (widget.run.enabled and widget.panel) or widget.opening.busy or widget.panel.busy:
        QApplication.processEvents()
        time.sleep(0.01)

settle()
for _ in range(3):
    widget.panel.gallery.buttons["rejected"].click()
widget.panel.go_to_field(2)
settle()
cells = widget.panel.canvas.layers["cells"]
cells.data_setitem((cells.data == cells.data.max()).nonzero(), 0)
QApplication.processEvents()
os._exit(9)
"""


@pytest.fixture
def review(viewer, qtbot):
    _, widget = viewer.window.add_plugin_dock_widget("napari-pixelclust", "Review a slide")

    def settled():
        def is_settled():
            return bool(widget.run.enabled and not widget.opening.busy and not (widget.panel and widget.panel.busy))

        qtbot.wait(1)
        qtbot.waitUntil(is_settled, timeout=PATIENCE)
        return widget.panel

    def run(folder=None, task="malaria"):
        widget.folder.value, widget.analysis.value = folder or widget.folder.value, task
        widget.run.native.click()
        return settled()

    widget.native.window().resize(1440, 900)
    with qtbot.waitActive(widget.native.window()):
        widget.native.window().activateWindow()
    run.widget, run.settled = widget, settled
    return run


@pytest.mark.parametrize(
    ("task", "key", "count"), [("malaria", "U", "red_cells"), ("cervical", "I", "epithelial_cells")]
)
def test_from_a_folder_to_a_report_with_a_kill_in_the_middle(
    slide_of, review, viewer, qtbot, monkeypatch, task, key, count
):
    work = slide_of(task)
    automatic = pc.open_cases(work / "out")["slide"]
    assert subprocess.call([sys.executable, "-c", KILLED, work / "slide", task], env=os.environ, timeout=300) == 9

    panel = review(work / "slide", task)
    case, layers = panel.case, list(viewer.layers)
    assert (case.summary["reviewed_cells"], len(case.cells)) == (3, len(automatic.cells) - 1)
    assert case.summary[count] <= automatic.summary[count] - 3
    assert panel.field_name.text() == "3 of 3: field 2.png"
    for _ in range(5):
        qtbot.keyClick(panel.gallery.crops, key)
    qtbot.keyClick(panel.gallery.crops, Qt.Key.Key_Return)
    review.settled()
    ((file, label),) = panel.gallery.crops.selected()
    place = case.cells.set_index(["file", "label"]).loc[(file, label), ["y", "x"]].tolist()
    assert panel.canvas.layers["selected"].data.tolist() == [pytest.approx(place)]
    np.testing.assert_array_equal(viewer.layers[0].data, pc.read_image(work / "slide" / file).data)
    assert "9 cell(s) reviewed" in panel.progress.text()
    assert case.state.lesson.verdicts == 8

    seen = set()
    for _ in range(3):
        qtbot.keyClick(panel.gallery.crops, Qt.Key.Key_PageDown)
        seen.add(review.settled().canvas.field.field.file)
    assert (len(seen), list(viewer.layers)) == (3, layers)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(work / "done"), ""))
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
    panel.details.boxes["reader"].setText("Zoë")
    panel.buttons["report"].click()
    assert all(words in (work / "done.html").read_text("utf-8") for words in ("9 cell(s) reviewed", "Zoë"))
    assert pd.read_csv(work / "done.cells.csv")["reviewed"].sum() == 9


def test_a_page_without_verdicts_takes_in_the_cells_of_later_fields(slide_of, review):
    work = slide_of("cervical")
    later = sorted((work / "slide").glob("*.png"))[1:]
    for path in later:
        path.rename(work / path.name)
    panel = review(work / "slide", "cervical")
    for path in later:
        (work / path.name).rename(path)
    pc.run_batch(work / "slide", pc.Recipe("cervical"), work / "slide/pixelclust-cervical")
    panel.act(panel.case.updating_from(pc.open_cases(work / "slide/pixelclust-cervical")["slide"]))
    first, *rest = review.settled().gallery.page
    useful = [(cell.file, cell.label) for cell in panel.case.next_cells(len(rest) + 1).itertuples()]
    assert rest == [cell for cell in useful if cell != first][: len(rest)]
    assert {file for file, _ in rest} - {first[0]}


@pytest.mark.parametrize("task", ["malaria", "cervical"])
def test_a_field_leaves_memory_when_the_next_is_shown(slide_of, review, task):
    panel = review(slide_of(task) / "out")
    panel.step(1)  # the first field may be held by the frames in which napari compiled
    before, number = weakref.ref(review.settled().canvas.field), panel.canvas.field.number
    gc.disable()  # a full collection is rare, and dozens of fields would wait for it
    try:
        for step in (1, 2):
            panel.go_to_field((number + step) % 3)
            review.settled()
        assert before() is None
    finally:
        gc.enable()


def test_dropped_results_open_and_a_page_of_look_alikes_takes_one_key(slide_of, review, qtbot):
    work, content, native = slide_of(), QMimeData(), review.widget.native
    content.setUrls([QUrl.fromLocalFile(str(work / "out"))])
    rest = Qt.DropAction.CopyAction, content, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(native, QDragEnterEvent(QPointF(5, 5).toPoint(), *rest))
    QApplication.sendEvent(native, QDropEvent(QPointF(5, 5), *rest))
    panel = review()
    panel.gallery.view.setCurrentText(gallery.LOOK_ALIKES)
    page = review.settled().gallery.page
    qtbot.keyClick(panel.gallery.crops, Qt.Key.Key_X, Qt.KeyboardModifier.ShiftModifier)
    rejected = panel.case.cells.query("rejected")
    assert len(page) > 1
    assert set(zip(rejected["file"], rejected["label"], strict=True)) == set(page)
    assert not set(panel.gallery.page) & set(page)
    panel.buttons["undo"].click()
    assert not panel.case.cells["reviewed"].any()


def test_the_canvas_selects_paints_and_undoes_and_fields_are_ticked(slide_of, review):
    panel = review(slide_of() / "out")
    panel.go_to_field(1)
    case, before = review.settled().case, panel.case.summary
    cell = next(case.cells.query("file == 'field 1.png' and not infected and not touches_border").itertuples())
    panel.click_at((cell.y, cell.x))
    assert panel.gallery.crops.selected() == [(cell.file, cell.label)]
    classes = panel.canvas.layers["classes"]
    classes.paint((cell.y, cell.x), 2)
    review.settled()
    assert case.summary["infected_cells"] == before["infected_cells"] + 1
    assert [cell.y, cell.x] in panel.canvas.layers["infected"].data.tolist()
    classes.undo()
    review.settled()
    assert (case.summary["infected_cells"], classes.data[round(cell.y), round(cell.x)]) == (before["infected_cells"], 1)
    panel.fields.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert case.summary["red_cells"] == before["red_cells"] - case.fields["red_cells"][0]
    assert "left it out" in panel.fields.item(0).text()


def test_mistakes_get_a_message(review, tmp_path):
    assert review(tmp_path) is None
    assert "There is no image" in review.widget.message
    assert list(tmp_path.iterdir()) == []
