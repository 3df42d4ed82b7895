"""Write layers, with all that is needed to go on correcting them, to one file."""

import itertools
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from napari.types import FullLayerData

from ...core.errors import InputError
from ...core.memory import require_memory
from ...io.archive import Archive, writing
from ...workspace.saved_format import (
    ClusteringEntry,
    ImageEntry,
    LabelsEntry,
    Look,
    Placement,
    SavedAnalysis,
    ShapesEntry,
    SmearEntry,
)
from ...workspace.saved_runs import clustering_entry, smear_entry
from ..controls.class_list import names_in
from ..inputs.image_source import ImageSource
from ..results.analysis_layers import AnalysisLayers
from ..results.link import SCRIBBLES, link_in
from .manifest import SUFFIX


def write_layers(path: str | PathLike[str], layers: Sequence[FullLayerData]) -> list[str]:
    """Write layers as napari hands them over. A result brings its image along, even if that layer is not among them."""
    with writing(path) as archive:
        writer = _Writer(archive)
        for data, state, kind in layers:
            if kind == "image" and not state["multiscale"]:
                writer.add_image(data, state)
        for data, state, kind in layers:
            writer.add(data, state, kind)
        archive.set_document(SavedAnalysis.content(images=writer.images, layers=writer.entries))
    for _, state, _ in layers:
        if shown := link_in(state["metadata"]).shown:
            shown.mark_as_saved()
    return [str(Path(path))]


def napari_writer(path: str, layers: Sequence[FullLayerData]) -> list[str]:
    """Write under a name that File > Open knows. Nobody was asked about that name, so no file is replaced."""
    if path.endswith(SUFFIX):
        return write_layers(path, layers)
    names = (f"{path.removesuffix('.zip')}{f' ({number})' * (number > 1)}{SUFFIX}" for number in itertools.count(1))
    return write_layers(next(name for name in names if not Path(name).exists()), layers)


class _Writer:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.images: list[ImageEntry] = []
        self.entries: list[LabelsEntry | ShapesEntry | ClusteringEntry | SmearEntry] = []
        self._image_numbers: dict[int, int] = {}
        self._smears: dict[AnalysisLayers, SmearEntry] = {}

    def add_image(self, data: Any, state: Mapping[str, Any]) -> int:
        if id(data) not in self._image_numbers:
            require_memory(data.nbytes, "The image", "Save the results without it.")
            file = self._archive.add("image", np.asarray(data), state["rgb"])
            self._image_numbers[id(data)] = len(self.images)
            limits = state.get("contrast_limits")
            self.images.append(ImageEntry(**_look(state), data=file, rgb=state["rgb"], contrast_limits=limits))
        return self._image_numbers[id(data)]

    def add(self, data: Any, state: dict[str, Any], kind: str) -> None:
        link = link_in(state["metadata"])
        if isinstance(shown := link.shown, AnalysisLayers):
            if shown not in self._smears:
                self._smears[shown] = smear_entry(
                    self._archive, shown.run, self._image_of(shown.source), shown.colour_by
                )
                self.entries.append(self._smears[shown])
            self._smears[shown].looks[link.role] = Look(**_look(state))
        elif shown:
            image, look = self._image_of(shown.source), Look(**_look(state))
            self.entries.append(clustering_entry(self._archive, shown.current_run(), image, look))
        elif kind == "labels" and not state["multiscale"]:
            source = link.source if link.role == SCRIBBLES else None
            number, axis = (self._image_of(source), source.channel_axis) if source else (None, None)
            file, names = self._archive.add("labels", np.asarray(data)), names_in(state["features"])
            self.entries.append(
                LabelsEntry(**_look(state), data=file, class_names=names, scribbles_of=number, channel_axis=axis)
            )
        elif kind == "shapes":
            vertices = [each.tolist() for each in data]
            self.entries.append(ShapesEntry(**_look(state), vertices=vertices, shape_types=state["shape_type"]))
        elif kind != "image":
            raise InputError(
                f"{state['name']} cannot go into an analysis, which holds images, labels, shapes and results."
            )

    def _image_of(self, source: ImageSource) -> int:
        source = source.current()
        state = {"name": source.name, "visible": True, "opacity": 1, "rgb": source.channel_axis == "auto"}
        return self.add_image(source.data, state | source.image_placement)


def _look(state: Mapping[str, Any]) -> dict[str, Any]:
    numbers: dict[str, Any] = {
        name: np.asarray(state[name], float).tolist() for name in ("scale", "translate", "rotate", "shear", "affine")
    }
    placement = Placement(**numbers, units=list(map(str, state["units"])), axis_labels=list(state["axis_labels"]))
    return {"name": state["name"], "visible": state["visible"], "opacity": state["opacity"], "placement": placement}
