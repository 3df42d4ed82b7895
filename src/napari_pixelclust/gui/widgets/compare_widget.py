"""The widget that compares methods."""

from collections.abc import Callable

import napari
from magicgui.widgets import CheckBox, LineEdit, Select
from napari.layers import Image, Labels

from ...algorithms.registry import registry
from ...core.errors import InputError
from ...segmentation.comparison.table import score_table
from ...segmentation.comparison.trials import THESIS_METHODS, cluster_counts, plan, run_trials
from ...segmentation.pipeline import COMMON_OPTIONS, SWEEP_OPTIONS
from ..controls.options import control_for, tooltip
from ..dock.comparison_view import Comparison, show_comparison
from ..inputs.image_source import image_source
from ..inputs.layer_mask import mask_reader
from ..results.link import is_result
from .clustering_widget import STEP_OPTIONS, ClusteringWidget, chosen_layer

_SHARED = ("init", "refine", "m")  # of the methods' options, those that mean the same to all


class CompareWidget(ClusteringWidget):
    """Run several methods on an image, and show their scores and thumbnails."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._methods = Select(
            name="methods",
            choices=list(dict.fromkeys([*THESIS_METHODS, *registry()])),
            value=list(THESIS_METHODS),
            tooltip=tooltip("Click to choose or drop a method. The ten of the thesis are preset."),
        )
        self._methods.native.setSelectionMode(self._methods.native.SelectionMode.MultiSelection)
        self._methods.min_height = 130
        self._counts = LineEdit(
            name="n_clusters",
            label="clusters",
            value="3",
            tooltip=tooltip("One or several numbers: 3, or 3,5, or 3-6."),
        )
        self._truth = self._optional_layer("truth", Labels, "True classes, for Dice, IoU and the adjusted Rand index.")
        self._all_images = CheckBox(
            name="all_images",
            text="Average over all images",
            tooltip=tooltip("Score every Image layer. The thumbnails show the chosen one."),
        )
        options = {name: registry()["afmkm"].options[name] for name in _SHARED} | COMMON_OPTIONS
        self._options = {
            name: control_for(option, "native" if name == "features" else option.default)
            for name, option in options.items()
            if name not in ("n_clusters", *SWEEP_OPTIONS)
        }
        controls = dict(self._options)
        steps = [controls.pop(name) for name in STEP_OPTIONS]
        folded = [self._all_images, self._mask, self._mask_label, self._channel_axis, *controls.values()]
        self._lay_out([self._level, self._methods, self._counts, self._truth], folded, steps)
        self._follow_image()

    def _prepare(self, layer: Image) -> Callable[[], Comparison]:
        names = list(self._methods.value)
        taken = {*COMMON_OPTIONS, *(option for name in names for option in registry()[name].options)}
        options = {name: control.value for name, control in self._options.items() if name in taken}
        entries, (source, mask) = plan(names, cluster_counts(self._counts.value), options), self._source(layer)
        truth = mask_reader(chosen_layer(self._truth), layer, source, keep_values=True)
        others = []
        if self._all_images.value:
            if self._truth.value is not None or self._mask.value is not None:
                raise InputError("A truth or a mask belongs to one image. Clear it, or do not average over all images.")
            images = [one for one in self._viewer.layers if isinstance(one, Image) and not is_result(one)]
            others = [image_source(other, None, self._channel_axis.value) for other in images if other != layer]

        def work() -> Comparison:
            painted = mask()
            trials = run_trials(source.data, entries, truth(), source.channel_axis, painted, source.spacing)
            more = (run_trials(other.data, entries, None, other.channel_axis, None, other.spacing) for other in others)
            return Comparison(
                source, painted, trials, score_table([[trial.row for trial in some] for some in (trials, *more)])
            )

        return work

    def _deliver(self, run: Comparison) -> str:
        show_comparison(self._viewer, run)
        return "Done. Click a thumbnail to add its layer."
