"""A malaria analysis of a layer: its layers, and the record on them which the metrics dock shows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer, Points
from napari.utils.colormaps import DirectLabelColormap

from ..core.errors import InputError
from ..smears.malaria.analysis import analyze_malaria
from ..smears.malaria.results import CLASS_NAMES, Film
from .image_source import ImageSource, image_source, pixel_size_of
from .runs import IMAGE_KEY

FILM_KEY = "pixelclust_film"
_CLASS_COLORS = {1: "#e69f0055", 2: "#ff00ffff", 3: "#56b4e9ff"}
_INFECTED, _COUNTED, _NOT_COUNTED = "#ffee00", "#009e73", "#999999"


@dataclass(frozen=True, eq=False)
class FilmReport:
    """What the dock shows of a film. Every layer of the result carries it."""

    image: str
    image_id: Hashable
    summary: dict[str, Any]
    cells: pd.DataFrame
    parasites: pd.DataFrame


@dataclass(frozen=True, eq=False)
class FilmRun:
    """A finished analysis, and the options that it ran with."""

    source: ImageSource
    settings: dict[str, Any]
    film: Film

    def layers(self) -> list[Layer]:
        """The classes, the cells' outlines, and a ring around each infected cell."""
        source, film, table = self.source, self.film, self.film.table
        report = FilmReport(source.name, source.image_id, film.summary, table, film.parasite_table)
        metadata = {
            **self.settings,
            "image": source.name,
            IMAGE_KEY: source.image_id,
            "summary": film.summary,
            FILM_KEY: report,
        }
        diameter = np.nan_to_num(film.summary["cell_diameter_px"], nan=50)

        def common(name: str) -> dict[str, Any]:
            return {"name": f"{source.name} {name}", "metadata": dict(metadata), **source.placement}

        names = pd.DataFrame({"index": range(len(CLASS_NAMES)), "name": CLASS_NAMES})
        classes = Labels(
            film.classes, colormap=_colormap(_CLASS_COLORS), opacity=0.25, features=names, **common("classes")
        )
        left_out = table["touches_border"] & (not self.settings.get("single_cell"))
        outlines = np.where(left_out, _NOT_COUNTED, np.where(table["infected"], _INFECTED, _COUNTED))
        features = table.set_index("label").reindex(range(len(table) + 1)).rename_axis("index").reset_index()
        colormap = _colormap(dict(enumerate(outlines.tolist(), 1)))
        cells = Labels(film.cells, colormap=colormap, opacity=1, features=features, **common("red cells"))
        cells.contour = max(1, round(max(film.cells.shape) / 900))  # thinner ones vanish when the field fits the screen
        infected = table[table["infected"]]
        rings = Points(
            infected[["y", "x"]].to_numpy(),
            ndim=2,
            size=1.7 * diameter,
            face_color="transparent",
            border_color=_INFECTED,
            border_width=0.025,
            features=infected.reset_index(drop=True),
            **common("infected"),
        )
        return [classes, cells, rings]


def film_work(layer: Image, options: Mapping[str, Any]) -> Callable[[], FilmRun]:
    """Looks at the layer now, and leaves the work to a function that can run off the GUI thread."""
    source = image_source(layer, None, "auto")
    if not layer.rgb:
        raise InputError("The layer is not RGB. Colour is needed to tell the stains apart.")
    settings = dict(options)
    if settings.get("pixel_size") is None:
        settings["pixel_size"] = pixel_size_of(source)

    def work() -> FilmRun:
        return FilmRun(source, settings, analyze_malaria(source.data, **settings))

    return work


def film_report_of(layer: Layer) -> FilmReport | None:
    report = layer.metadata.get(FILM_KEY)
    return report if isinstance(report, FilmReport) else None


def _colormap(colors: Mapping[int, str]) -> DirectLabelColormap:
    """Labels that a person paints in are white."""
    base: dict[Any, Any] = {None: "white", 0: "transparent"}
    return DirectLabelColormap(color_dict=base | dict(colors))
