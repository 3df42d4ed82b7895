import threading

import dask.array
import numpy as np
import pytest
from magicgui.widgets import Container
from napari._app_model import get_app_model
from PIL import Image

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import FAMILIES, registry
from napari_pixelclust.core.progress import report
from napari_pixelclust.gui.dock.panel import DOCK_NAME
from napari_pixelclust.gui.plugin import demo
from napari_pixelclust.runtime.kernel import COMPILING
from napari_pixelclust.segmentation.pipeline import SWEEP_OPTIONS
from napari_pixelclust.workspace import recipe


@pytest.fixture
def image(film):
    return film.image[200:500, 300:700]


def test_each_widget_does_what_its_function_does(viewer, open_widget, press_run, image, method):
    viewer.add_image(image)
    widget = open_widget(method)
    layer, expected = press_run(widget), pc.segment(image, method)
    assert isinstance(widget, Container)
    np.testing.assert_array_equal(layer.data, expected.labels)
    for name, default in expected.settings.items():
        assert layer.metadata[name] == default
        if registry()[method].sets_own_count and name in ("n_clusters", *SWEEP_OPTIONS):
            assert not hasattr(widget, name)
        elif name != "method":
            assert widget[name].value == default
            assert widget[name].tooltip
    assert viewer.window.dock_widgets[DOCK_NAME].clustering.rows()[0]["mse"] == expected.metrics()["mse"]


def test_options_fold_away_and_take_effect(viewer, open_widget, press_run, image):
    viewer.add_image(image)
    mask = viewer.add_labels(np.tri(300, 400, dtype=np.uint8))
    widget = open_widget("fcm")
    assert [widget.m.visible, widget.tol.visible, widget.level.visible] == [True, False, False]
    widget.more_options.value = True
    assert widget.tol.visible
    options = {"n_clusters": 4, "features": "od", "m": 1.5, "init": "random", "seed": 3, "tol": 1e-3}
    for name, value in (options | {"mask": mask}).items():
        widget[name].value = value
    np.testing.assert_array_equal(press_run(widget).data, pc.segment(image, "fcm", mask=mask.data, **options).labels)


def test_the_menus(viewer):
    app = get_app_model()
    assert {item.title for item in app.menus.get_menu("napari/layers/segment") if hasattr(item, "submenu")} == set(
        FAMILIES.values()
    )
    for family in FAMILIES:
        titles = sorted(method.title for method in registry().values() if method.family == family)
        items = app.menus.get_menu(f"napari-pixelclust/{family}")
        assert [item.command.title.removesuffix(" (napari-pixelclust)") for item in items] == titles
    app.commands.execute_command(items[0].command.id)
    assert list(viewer.window.dock_widgets) == [items[0].command.title]


def test_an_error_is_a_plain_message_and_run_works_again(viewer, open_widget, press_run, image, monkeypatch):
    widget = open_widget()
    assert press_run(widget) is None
    assert widget.message == "Choose an image layer first."
    viewer.add_image(image[..., 0])
    widget.features.value = "lab"
    assert press_run(widget) is None
    assert "needs an RGB image" in widget.message
    widget.features.value = "native"
    with monkeypatch.context() as patch:
        patch.setattr(recipe, "segment", lambda *_, **__: (_ for _ in ()).throw(RuntimeError("broken")))
        assert press_run(widget) is None
    assert widget.message == "The run failed: broken"
    assert press_run(widget) is not None


@pytest.fixture
def gate(monkeypatch):
    """Holds a run, as if it were compiling, until it is set."""
    opened = threading.Event()

    def held(*arguments, **options):
        assert threading.current_thread() is not threading.main_thread()
        report(COMPILING)
        opened.wait(60)
        return pc.segment(*arguments, **options)

    monkeypatch.setattr(recipe, "segment", held)
    yield opened
    opened.set()


def test_progress_and_cancel(viewer, open_widget, press_run, image, gate, qtbot):
    viewer.add_image(image)
    widget = open_widget()
    widget.run.native.click()
    qtbot.waitUntil(lambda: widget.message.startswith("Compiling"))
    assert (widget.run.enabled, widget.cancel.visible) == (False, True)
    widget.cancel.native.click()
    gate.set()
    qtbot.waitUntil(lambda: widget.run.enabled, timeout=60_000)
    assert (widget.message, len(viewer.layers)) == ("Cancelled.", 1)
    assert press_run(widget) is not None


def test_a_run_keeps_to_the_image_that_it_started_on(viewer, open_widget, image, gate, qtbot):
    viewer.add_image(image[:99])
    chosen = viewer.add_image(image, translate=(5, 6))
    widget = open_widget()
    widget.run.native.click()
    viewer.layers.remove(chosen)
    gate.set()
    qtbot.waitUntil(lambda: len(viewer.layers) == 2, timeout=60_000)
    assert (viewer.layers[-1].data.shape, list(viewer.layers[-1].translate)) == ((300, 400), [5, 6])


def test_renaming_or_removing_never_switches_the_image(viewer, open_widget, press_run, image):
    first, second, third = (viewer.add_image(image[: 50 * (i + 1)], name=name) for i, name in enumerate("abc"))
    widget = open_widget()
    widget.image.value = second
    second.name, first.name, third.name = "renamed", "b", "a"
    viewer.layers.move(1, 0)
    viewer.add_image(image)
    viewer.layers.remove(first)
    assert widget.image.current_choice == "renamed"
    assert press_run(widget).data.shape == (100, 400)
    viewer.layers.remove(second)
    assert press_run(widget) is None


def test_a_rerun_leaves_painted_labels_alone(viewer, open_widget, press_run, image):
    viewer.add_image(image)
    widget = open_widget()
    first = press_run(widget)
    first.paint((10, 10), 9)
    second = press_run(widget)
    assert (first.data[10, 10], second.data.max()) == (9, 3)
    assert (first.visible, second.visible) == (False, True)


def test_a_multiscale_dask_layer_at_a_chosen_level(viewer, open_widget, press_run, image):
    viewer.add_image([dask.array.from_array(image[::step, ::step], chunks=64) for step in (1, 2, 4)])
    widget = open_widget()
    assert (widget.level.visible, widget.level.value) == (True, 0)
    widget.level.value = 1
    layer = press_run(widget)
    np.testing.assert_array_equal(layer.data, pc.segment(image[::2, ::2]).labels)
    assert (layer.editable, widget.level.value) == (True, 1)


def test_a_channel_axis(viewer, open_widget, press_run, image):
    viewer.add_image(np.moveaxis(image, -1, 0))
    widget = open_widget()
    assert press_run(widget).data.shape == (3, 300, 400)
    widget.channel_axis.value = 0
    np.testing.assert_array_equal(press_run(widget).data, pc.segment(image).labels)


@pytest.mark.parametrize("key", ["pap_smear", "thin_film"])
def test_samples_open_with_their_truth(viewer, key):
    picture, truth = viewer.open_sample("napari-pixelclust", key)
    assert "Synthetic" in picture.name
    assert truth.data.shape == picture.data.shape[:2]


def test_the_demo(viewer, image, tmp_path, monkeypatch, qtbot):
    Image.fromarray(image).save(tmp_path / "a.png")
    monkeypatch.setattr(demo.napari, "Viewer", lambda: viewer)
    demo.open_demo(tmp_path / "a.png")
    qtbot.waitUntil(lambda: DOCK_NAME in viewer.window.dock_widgets, timeout=60_000)
    np.testing.assert_array_equal(viewer.layers[-1].data, pc.segment(image).labels)


def test_a_removed_mask_is_not_dropped_in_silence(viewer, open_widget, press_run, image):
    viewer.add_image(image)
    widget = open_widget()
    widget.mask.value = viewer.add_labels(np.tri(300, 400, dtype=np.uint8))
    viewer.layers.pop()
    assert press_run(widget) is None
    assert "mask layer was removed" in widget.message
    assert press_run(widget).data.all()
