"""The layers of an analysed smear, and how they show its table."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from napari.layers import Labels, Layer, Points
from napari.utils.colormaps import DirectLabelColormap

from ...smears.analysis import MALARIA
from ...smears.cervical import results as pap
from ...smears.malaria import results as film
from ...smears.review import REJECTED
from .clustering_layers import IMAGE_KEY
from .smear_runs import ROLE_KEY, SMEAR_KEY, SmearRun

_COLORS_KEY = "pixelclust_colors"
_CLASSES = {
    "malaria": (film.CLASS_NAMES, {1: "#e69f0055", 2: "#ff00ffff", 3: "#56b4e9ff"}),
    "cervical": (pap.CLASS_NAMES, {1: "#56b4e955", 2: "#ff00ff88"}),
}
_MARKED, _COUNTED, _NOT_COUNTED, _GUESSED, _INFLAMMATORY = "#ffee00", "#009e73", "#999999", "#3b78e7", "#00e5ff"
_REJECTED = "#d55e00"


def new_layers(run: SmearRun) -> list[Layer]:
    """The classes and the cells' outlines; then the nuclei's, or a ring around each infected cell."""
    result, is_film = run.result, run.analysis.name == MALARIA.name

    def common(role: str, title: str = "") -> dict[str, Any]:
        metadata = {
            **run.settings,
            "image": run.source.name,
            IMAGE_KEY: run.source.image_id,
            SMEAR_KEY: run,
            ROLE_KEY: role,
        }
        return {"name": f"{run.source.name} {title or role}", "metadata": metadata, **run.source.placement}

    def outlined(role: str, title: str = "") -> Labels:
        layer = Labels(run.review.labels[role], opacity=1, **common(role, title))
        layer.contour = max(
            1, round(max(result.cells.shape) / 900)
        )  # thinner ones vanish when the field fits the screen
        return layer

    names, colors = _CLASSES[run.analysis.name]
    features = pd.DataFrame({"index": range(len(names)), "name": names})
    layers = [
        Labels(
            run.review.labels["classes"],
            colormap=_colormap(colors),
            opacity=0.25,
            features=features,
            **common("classes"),
        )
    ]
    if is_film:
        ring = {"face_color": "transparent", "border_color": _MARKED, "border_width": 0.025}
        size = 1.7 * run.review.diameter
        layers += [outlined("cells", "red cells"), Points(ndim=2, size=size, **ring, **common("infected"))]
    else:
        layers += [outlined("nuclei"), outlined("cells")]
    show_table(run, run.layers_among(layers))
    return layers


def show_table(run: SmearRun, layers: Mapping[str, Layer]) -> None:
    """Give the layers, by role, the colours and features of the run's present table."""
    table = run.result.table
    rows = range(table["label"].to_numpy().max(initial=0) + 1)  # napari's table counts rows, from label 0
    features = table.set_index("label").reindex(rows).rename_axis("index").reset_index()
    for role, layer in layers.items():
        if role == "infected":
            infected = table[table["infected"] & ~table[REJECTED]].reset_index(drop=True)
            layer.data, layer.features = infected[["y", "x"]].to_numpy(), infected
            layer.selected_data, layer.editable = set(), False  # the rings only follow the table
        elif role != "classes":
            layer.features = features
            colors = dict(zip(table["label"], row_colors(run, role), strict=True))
            _recolour(layer, colors)
        layer.metadata = {**layer.metadata, "summary": run.result.summary}


def row_colors(run: SmearRun, role: str) -> list[str]:
    """Of each row's cell or nucleus."""
    return [str(color) for color in np.where(run.result.table[REJECTED], _REJECTED, _standing_colors(run, role))]


def _standing_colors(run: SmearRun, role: str) -> list[str]:
    table = run.result.table
    if run.analysis.name == MALARIA.name:
        left_out = table["touches_border"] & (not run.settings["single_cell"])
        return list(np.where(left_out, _NOT_COUNTED, np.where(table["infected"], _MARKED, _COUNTED)))
    if run.colour_by == "kind":
        epithelial = np.where(table["border_guessed"], _GUESSED, _COUNTED) if role == "cells" else _MARKED
        return list(np.where(table["kind"] == pap.EPITHELIAL, epithelial, _INFLAMMATORY))
    low, high = colour_range(run)
    shares = ((table[run.colour_by].astype(float) - low) / (high - low or 1)).clip(0, 1)
    shades = colormaps["plasma"].with_extremes(bad=_NOT_COUNTED)(0.2 + 0.8 * shares)  # its start is lost on black
    return [to_hex(shade) for shade in shades]


def colour_range(run: SmearRun) -> tuple[float, float]:
    """Without the extremes, so that one odd cell does not give all the others one colour."""
    low, high = run.result.table[run.colour_by].astype(float).quantile([0.02, 0.98])
    return low, high


def _recolour(layer: Labels, colors: Mapping[int, str]) -> None:
    """Up to 16 bits the GPU applies the colours, so napari need not trace the outlines again, at 20 ms a megapixel."""
    if colors != layer.metadata.get(_COLORS_KEY):
        with layer._block_refresh() if layer.data.itemsize <= 2 else nullcontext():
            layer.colormap, layer.metadata[_COLORS_KEY] = _colormap(colors), colors


def _colormap(colors: Mapping[int, str]) -> DirectLabelColormap:
    """Labels that a person paints in are white."""
    base: dict[Any, Any] = {None: "white", 0: "transparent"}
    return DirectLabelColormap(color_dict=base | dict(colors))
