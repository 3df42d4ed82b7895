"""A run on a layer: its Labels layer, and the record on that layer which the metrics dock shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from ..core.palette import label_colors
from ..io.tables import plain_settings, run_row
from ..metrics.density import Density, density
from ..pipeline import segment
from ..result import Result
from .image_source import ImageSource

REPORT_KEY, IMAGE_KEY = "pixelclust_report", "pixelclust_image"
_SPARE_COLORS = 24  # for labels that a person paints in


@dataclass(frozen=True, eq=False)
class Report:
    """What the dock shows of a run. Until it is measured, `row` has no metrics and `pending` says why."""

    title: str
    row: dict[str, Any]
    clusters: pd.DataFrame
    density: Density | None = None
    pending: str = ""


@dataclass(frozen=True, eq=False)
class Run:
    """A finished segmentation. Making and measuring one touches no layer, so both can be done off the GUI thread."""

    source: ImageSource
    result: Result
    clusters: pd.DataFrame

    @classmethod
    def of(cls, source: ImageSource, method: str, options: Mapping[str, Any]) -> "Run":
        result = segment(source.data, method, channel_axis=source.channel_axis, **options)
        return cls(source, result, result.clusters())

    @property
    def title(self) -> str:
        settings = self.result.settings
        features = "" if settings["features"] == "native" else f" {settings['features']}"
        return f"{settings['method']}{features} k={settings['n_clusters']}"

    def measured(self) -> Report:
        result = self.result
        spread = density(result.scene.clustered, result.summary.samples, result.centers, result.model.distance)
        return Report(self.title, self._row(measured=True), self.clusters, spread)

    def unmeasured(self, reason: str) -> Report:
        return Report(self.title, self._row(measured=False), self.clusters, pending=reason)

    def labels_layer(self) -> Labels:
        source, result = self.source, self.result
        colors = label_colors(len(self.clusters) + _SPARE_COLORS)
        # The status bar follows "index", but napari's table counts rows, so there must be a row for label 0.
        features = self.clusters.set_index("label").reindex(range(len(self.clusters) + 1)).rename_axis("index")
        features["pixels"] = features["pixels"].fillna(result.labels.size - self.clusters["pixels"].sum()).astype(int)
        return Labels(
            result.labels.reshape(source.label_shape),
            name=f"{source.name} {self.title}",
            colormap=CyclicLabelColormap(
                colors=np.vstack([np.zeros(4), np.column_stack([colors, np.ones(len(colors))])])
            ),
            opacity=0.55,
            features=features.reset_index(),
            metadata={
                **plain_settings(result),
                "image": source.name,
                IMAGE_KEY: source.image_id,
                "level": source.level,
                "notes": list(result.notes),
                "model": result.model,
                REPORT_KEY: self.unmeasured("Measuring…"),
            },
            **source.placement,
        )

    def _row(self, measured: bool) -> dict[str, Any]:
        return {"image": self.source.name, "level": self.source.level, **run_row(self.result, measured)}


def report_of(layer: Layer) -> Report | None:
    report = layer.metadata.get(REPORT_KEY)
    return report if isinstance(report, Report) else None


def show_alone(result: Sequence[Layer], layers: Iterable[Layer]) -> None:
    """Hide other results on the same image: their colours would blend with this one's into something meaningless."""
    image = result[0].metadata.get(IMAGE_KEY)
    for layer in layers:
        if image is not None and layer.metadata.get(IMAGE_KEY) == image:
            layer.visible = layer in result


def set_report(layer: Layer, report: Report) -> None:
    layer.metadata = {**layer.metadata, REPORT_KEY: report}  # assigning, unlike updating, tells the dock
