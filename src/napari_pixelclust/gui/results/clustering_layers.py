"""A run on a layer: its Labels layer, and the record on that layer which the metrics dock shows."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from ...algorithms.registry import find_method
from ...core.arrays import Array
from ...io.palette import label_colors
from ...io.tables import plain_settings, run_row
from ...metrics.density import Density, density
from ...segmentation.model import Model
from ...segmentation.pipeline import segment
from ...segmentation.result import Result
from ...segmentation.select_k import Sweep
from ...workspace.recipe import Recipe
from ..inputs.image_source import ImageSource
from .link import Following

REPORT_KEY, IMAGE_KEY, SCRIBBLES_KEY = "pixelclust_report", "pixelclust_image", "pixelclust_scribbles"
PREVIEW_KEY, USED_WITH_KEY = "pixelclust_preview", "pixelclust_used_with"
_SIZES = ["pixels", "share_percent"]
_SPARE_COLORS = 24  # for labels that a person paints in


@dataclass(frozen=True, eq=False)
class Report:
    """What the dock shows of a run. Until it is measured, `row` has no metrics and `pending` says why."""

    title: str
    row: dict[str, Any]
    clusters: pd.DataFrame
    density: Density | None
    pending: str
    sweep: Sweep | None
    model: Model

    def __deepcopy__(self, memo: Any) -> None:
        """A duplicate of its layer would not keep it up to date."""


@dataclass(frozen=True, eq=False)
class Run:
    """A finished segmentation. Making and measuring one touches no layer, so both can be done off the GUI thread."""

    source: ImageSource
    result: Result
    pictures: Mapping[str, Array] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)  # the arguments that are arrays, such as the mask
    recipe: Recipe | None = None  # if the run applied one

    @classmethod
    def of(cls, source: ImageSource, method: str, options: Mapping[str, Any], **fields: Any) -> "Run":
        arguments = {"channel_axis": source.channel_axis, "spacing": source.spacing, **options}
        result = segment(source.read(), method, **arguments)
        arrays = (
            "mask",
            "scribbles",
            *(name for name, option in find_method(method).options.items() if option.is_array),
        )
        inputs = {name: np.array(options[name]) for name in arrays if options.get(name) is not None}
        return cls(source, result, inputs=inputs, **fields).counted()

    def counted(self) -> "Run":
        """With its table made now, so that making its layer takes no pass over the pixels."""
        _ = self.classes
        return self

    def with_pictures(self, names: Iterable[str]) -> "Run":
        """Of "quantized", "typicality", "uncertainty" and "memberships"."""
        pictures = {name: getattr(self.result, name)() for name in names if name != "memberships"}
        if "memberships" in names:
            maps = self.result.class_memberships().items()
            pictures |= {f"membership of {self.names.get(label) or label}": degrees for label, degrees in maps}
        return replace(self, pictures=pictures).counted() if pictures else self

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row a label. That of several clusters has their mean centre."""
        clusters = self.result.clusters()
        if clusters["label"].is_unique:
            table = clusters.sort_values("label", ignore_index=True)
        else:
            weights, labels = clusters["pixels"] + 1e-9, clusters["label"]
            centers = clusters.drop(columns=["label", *_SIZES]).mul(weights, axis=0).groupby(labels).sum()
            sizes = clusters[_SIZES].groupby(labels).sum()
            table = sizes.join(centers.div(weights.groupby(labels).sum(), axis=0)).reset_index()
        return table.assign(name=[self.names.get(label, "") for label in table["label"]])

    @property
    def title(self) -> str:
        settings = self.result.settings
        if self.recipe or "scribbles" in self.inputs:
            return "by recipe" if self.recipe else "steered"
        features = "" if settings["features"] == "native" else f" {settings['features']}"
        return f"{settings['method']}{features} k={len(self.classes)}"

    def measured(self) -> Report:
        result = self.result
        spread = density(result.scene.clustered, result.summary.samples, result.centers, result.model.distance)
        return Report(self.title, self._row(True), self.classes, spread, "", result.sweep, result.model)

    def unmeasured(self, reason: str) -> Report:
        return Report(self.title, self._row(False), self.classes, None, reason, self.result.sweep, self.result.model)

    def labels_layer(self) -> Labels:
        source, result = self.source, self.result
        layer = Labels(
            result.labels.reshape(source.label_shape),
            name=f"{source.name} {self.title}",
            colormap=class_colormap(int(result.model.classes.max()) + _SPARE_COLORS),
            opacity=0.55,
            metadata={
                **plain_settings(result),
                "image": source.name,
                IMAGE_KEY: source.image_id,
                "level": source.level,
                "notes": list(result.notes),
            },
            **source.placement,
        )
        Following(layer, source)
        show_report(layer, self.unmeasured("Measuring…"))
        return layer

    def picture_layers(self) -> list[Image]:
        source, layers = self.source, []
        for name, picture in self.pictures.items():
            if name == "quantized":
                data, looks = picture, {"rgb": source.channel_axis == "auto", **source.image_placement}
            else:
                data = picture.reshape(source.label_shape)
                looks = {"rgb": False, "colormap": "magma", "contrast_limits": (0, 1), **source.placement}
            layers.append(
                Image(data, name=f"{source.name} {self.title} {name}", metadata={IMAGE_KEY: source.image_id}, **looks)
            )
        return layers

    def _row(self, measured: bool) -> dict[str, Any]:
        return {"image": self.source.name, "level": self.source.level, **run_row(self.result, measured)}


def class_colormap(count: int) -> CyclicLabelColormap:
    """The colours of labels 1 to `count`, which then repeat."""
    colors = label_colors(count)
    return CyclicLabelColormap(colors=np.vstack([np.zeros(4), np.column_stack([colors, np.ones(count)])]))


def report_of(layer: Layer) -> Report | None:
    report = layer.metadata.get(REPORT_KEY)
    return report if isinstance(report, Report) else None


def results_on(image_id: Hashable, layers: Iterable[Layer]) -> list[Layer]:
    return [layer for layer in layers if layer.metadata.get(IMAGE_KEY) == image_id]


def show_alone(result: Sequence[Layer], layers: Iterable[Layer]) -> None:
    """Hide other results on the same image: their colours would blend with this one's into something meaningless."""
    if (image_id := result[0].metadata.get(IMAGE_KEY)) is not None:
        for layer in results_on(image_id, layers):
            layer.visible = layer in result


def show_report(layer: Layer, report: Report) -> None:
    table = report.clusters.drop(columns=[] if any(report.clusters["name"]) else "name")
    # The status bar follows "index", but napari's table counts rows, so there must be a row for label 0.
    features = table.set_index("label").reindex(range(table["label"].max() + 1)).rename_axis("index")
    features["pixels"] = features["pixels"].fillna(0).astype(int)
    features.loc[0, "pixels"] = layer.data.size - table["pixels"].sum()
    layer.features = features.reset_index()
    layer.metadata = {
        **layer.metadata,
        "model": report.model,
        REPORT_KEY: report,
    }  # assigning, unlike updating, tells the dock
