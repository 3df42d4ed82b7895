"""A clustering as a Labels layer, with the report on it that the metrics dock shows."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from ...core.arrays import Array
from ...core.errors import InputError
from ...io.palette import label_colors
from ...io.tables import plain_settings, run_row
from ...metrics.density import Density, density
from ...segmentation.model import Model
from ...segmentation.result import Result
from ...segmentation.select_k import Sweep
from ...workspace.clustering_review import LABELS, ClusteringReview, class_table
from ...workspace.run import Run
from ..inputs.image_source import ImageSource
from ..napari_compat import edit_events, features_by_label
from .link import KEY, PICTURE, Link, link_of
from .run_layers import RunLayers

_SPARE_COLORS = 24  # for labels that a person paints in


@dataclass(frozen=True, eq=False)
class Report:
    """What the dock shows of a clustering. Until it is measured, `row` has no metrics and `pending` says why."""

    title: str
    row: dict[str, Any]
    clusters: pd.DataFrame
    density: Density | None
    pending: str
    sweep: Sweep | None
    model: Model


class ClusteringLayers(RunLayers[ClusteringReview]):
    """The layer's labels are the truth, and napari's own history undoes what is done to them."""

    def __init__(self, run: Run[ClusteringReview], source: ImageSource, pictures: Iterable[str] = ()) -> None:
        super().__init__(run, source)
        self.report = self._unmeasured = self._report(run.automatic, "Measuring…")
        self._pictures = self.pictures(run.automatic, pictures)
        self._checksum: int | None = None

    def make_layers(self) -> list[Layer]:
        result = self.run.automatic
        layer = Labels(
            self.run.review.labels[LABELS].reshape(self.source.label_shape),
            name=f"{self.source.name} {self.report.title}",
            colormap=class_colormap(int(result.model.classes.max()) + _SPARE_COLORS),
            opacity=0.55,
            metadata={**plain_settings(result), "level": self.source.level, "notes": list(result.notes)},
            **self.source.placement,
        )
        self._adopt(LABELS, layer)
        self._show((None, self.report))
        for emitter in edit_events(layer):
            emitter.connect(self._on_edit)
        pictures, self._pictures = self._pictures, {}
        return [*self.picture_layers(pictures), layer]

    def pictures(self, result: Result, names: Iterable[str]) -> dict[str, Array]:
        """Compute any of "quantized", "typicality", "uncertainty" and "memberships"."""
        pictures = {name: getattr(result, name)() for name in names if name != "memberships"}
        if "memberships" in names:
            maps, class_names = result.class_memberships().items(), self.run.recipe.class_names
            pictures |= {f"membership of {class_names.get(label) or label}": degrees for label, degrees in maps}
        return pictures

    def picture_layers(self, pictures: Mapping[str, Array]) -> list[Image]:
        """Make an Image layer of each of `pictures`: the quantized image, or a map in [0, 1] of the labels' size."""
        source, layers = self.source, []
        for name, picture in pictures.items():
            if name == "quantized":
                data, looks = picture, {"rgb": source.channel_axis == "auto", **source.image_placement}
            else:
                data = picture.reshape(source.label_shape)
                looks = {"rgb": False, "colormap": "magma", "contrast_limits": (0, 1), **source.placement}
            title = f"{source.name} {self.report.title} {name}"
            layers.append(Image(data, name=title, metadata={KEY: Link(PICTURE, source)}, **looks))
        return layers

    def current_run(self) -> Run[ClusteringReview]:
        """Give the run with the layer's present labels, even if a script has replaced its array."""
        labels = np.asarray(self.layers[LABELS].data)
        if labels.shape != self.source.label_shape:
            raise InputError("The layer no longer has the shape of its image.")
        self.run.review.labels[LABELS] = labels
        return self.run

    def measure_now(self) -> None:
        self.measuring.drop()
        self._deliver(self._measure(self.current_run().review.labels[LABELS]))

    def leave_unmeasured(self, reason: str) -> None:
        self._deliver((None, replace(self._unmeasured, pending=reason)))

    def rename(self, names: Mapping[int, str]) -> None:
        self.run.recipe = replace(self.run.recipe, class_names={**self.run.recipe.class_names, **names})
        self._checksum = None
        self.edited.emit()

    def merge(self, labels: Sequence[int]) -> None:
        self.layers[LABELS].data_setitem(*self.current_run().review.merging(labels))

    def split(self, label: int) -> None:
        self.layers[LABELS].data_setitem(*self.current_run().review.splitting(label))

    def _on_edit(self, _: Any) -> None:
        self.edited.emit()

    def _measurement(self) -> Callable[[], tuple[int, Report] | None] | None:
        if not self.layers:
            return None
        labels = self.current_run().review.labels[LABELS]
        return lambda: self._measure(labels)

    def _measure(self, labels: Array) -> tuple[int, Report] | None:
        """Report on these labels, unless they are those last measured, as when only another slice came into view."""
        if zlib.crc32(np.ascontiguousarray(labels).data) == self._checksum:
            return None
        labels = labels.copy()
        return zlib.crc32(labels.data), self._report(self.run.review.result(labels), "")

    def _report(self, result: Result, pending: str) -> Report:
        classes, spread = class_table(result), None
        classes["name"] = [self.run.recipe.class_names.get(label, "") for label in classes["label"]]
        if not pending:
            spread = density(result.scene.clustered, result.summary.samples, result.centers, result.model.distance)
        return Report(
            title=self._title(len(classes)),
            row={"image": self.source.name, "level": self.source.level, **run_row(result, not pending)},
            clusters=classes,
            density=spread,
            pending=pending,
            sweep=result.sweep,
            model=result.model,
        )

    def _title(self, n_classes: int) -> str:
        if self.run.recipe.model:
            return "by recipe"
        if "scribbles" in self.run.inputs:
            return "steered"
        settings = self.run.automatic.settings
        features = "" if settings["features"] == "native" else f" {settings['features']}"
        return f"{settings['method']}{features} k={n_classes}"

    def _show(self, answer: tuple[int | None, Report]) -> None:
        self._checksum, self.report = answer
        if (layer := self.layers.get(LABELS)) is not None:
            table = self.report.clusters
            features = features_by_label(table.drop(columns=[] if any(table["name"]) else "name"))
            features["pixels"] = features["pixels"].fillna(0).astype(int)
            features.loc[0, "pixels"] = layer.data.size - table["pixels"].sum()
            layer.features, layer.metadata["model"] = features, self.report.model

    def _give_up(self, problem: str) -> None:
        self.leave_unmeasured(f"Not measured. {problem}")


def class_colormap(count: int) -> CyclicLabelColormap:
    """Make the colours of labels 1 to `count`, which then repeat."""
    colors = label_colors(count)
    return CyclicLabelColormap(colors=np.vstack([np.zeros(4), np.column_stack([colors, np.ones(count)])]))


def clustering_of(layer: Layer) -> ClusteringLayers | None:
    return shown if isinstance(shown := link_of(layer).shown, ClusteringLayers) else None


def report_of(layer: Layer) -> Report | None:
    return shown.report if (shown := clustering_of(layer)) else None
