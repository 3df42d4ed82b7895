"""Write layers, with all that is needed to go on correcting them, to one file."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from napari.types import FullLayerData

from ...core.errors import InputError
from ...core.memory import require_memory
from ...io.archive import Archive, writing
from ...storage.stored import plain
from ...workspace.recipe import Recipe
from ...workspace.saved_format import (
    ImageEntry,
    LabelsEntry,
    Look,
    Placement,
    RunEntry,
    SavedAnalysis,
    ShapesEntry,
    SmearEntry,
    Table,
    without_nan,
)
from ..controls.class_list import names_in
from ..inputs.image_source import ImageSource
from ..results.clustering_layers import SCRIBBLES_KEY
from ..results.run_editing import EDITING_KEY, RunEditing
from ..results.smear_runs import ROLE_KEY, SMEAR_KEY, SmearRun


def write_layers(path: str | PathLike[str], layers: Sequence[FullLayerData]) -> list[str]:
    """As a writer for napari. A result brings its image along, even if that layer is not among them."""
    with writing(path) as archive:
        writer = _Writer(archive)
        for data, state, kind in layers:
            if kind == "image" and not state["multiscale"]:
                writer.add_image(data, state)
        for data, state, kind in layers:
            writer.add(data, state, kind)
        archive.set_document(SavedAnalysis.content(images=writer.images, layers=writer.entries))
    return [str(Path(path))]


class _Writer:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.images: list[ImageEntry] = []
        self.entries: list[LabelsEntry | ShapesEntry | RunEntry | SmearEntry] = []
        self._image_numbers: dict[int, int] = {}
        self._smears: dict[SmearRun, SmearEntry] = {}

    def add_image(self, data: Any, state: Mapping[str, Any]) -> int:
        if id(data) not in self._image_numbers:
            require_memory(data.nbytes, "The image", "Save the results without it.")
            file = self._archive.add("image", np.asarray(data), state["rgb"])
            self._image_numbers[id(data)] = len(self.images)
            limits = state.get("contrast_limits")
            self.images.append(ImageEntry(**_look(state), data=file, rgb=state["rgb"], contrast_limits=limits))
        return self._image_numbers[id(data)]

    def add(self, data: Any, state: dict[str, Any], kind: str) -> None:
        metadata = state["metadata"]
        if isinstance(smear := metadata.get(SMEAR_KEY), SmearRun):
            if smear not in self._smears:
                self.entries.append(self._smears.setdefault(smear, self._smear(smear)))
            self._smears[smear].looks[metadata[ROLE_KEY]] = Look(**_look(state))
        elif isinstance(editing := metadata.get(EDITING_KEY), RunEditing):
            self.entries.append(self._run(editing, np.asarray(data), state))
        elif kind == "labels" and not state["multiscale"]:
            source = metadata.get(SCRIBBLES_KEY)
            image, axis = (self._image_of(source), source.channel_axis) if source else (None, None)
            file, names = self._archive.add("labels", np.asarray(data)), names_in(state["features"])
            self.entries.append(
                LabelsEntry(**_look(state), data=file, class_names=names, scribbles_of=image, channel_axis=axis)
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

    def _run(self, editing: RunEditing, labels: Any, state: Mapping[str, Any]) -> RunEntry:
        run, add = editing.automatic, self._archive.add
        result, sweep = run.result, run.result.sweep
        return RunEntry(
            **_look(state),
            image=self._image_of(run.source),
            recipe=Recipe.of(result, run.names).content(),
            from_recipe=run.recipe is not None,
            clusters=add("clusters", result.cluster_labels()),
            labels=add("labels", labels),
            inputs={name: add(name, value) for name, value in run.inputs.items()},
            notes=list(result.notes),
            seconds=result.seconds,
            sweep=sweep and (sweep.criterion, {k: without_nan(score) for k, score in sweep.scores.items()}, sweep.best),
        )

    def _smear(self, run: SmearRun) -> SmearEntry:
        run.review.notice()
        automatic, (labels, verdicts), add = run.review.automatic, run.review.state(), self._archive.add
        return SmearEntry(
            image=self._image_of(run.source),
            analysis=run.analysis.name,
            settings=plain(run.settings),
            automatic={name: add(f"automatic-{name}", getattr(automatic, name)) for name in labels},
            tables={name: Table.of(getattr(automatic, name)) for name in run.analysis.tables.values()},
            summary={name: without_nan(value) for name, value in plain(automatic.summary).items()},
            corrected={name: add(name, values) for name, values in labels.items()},
            verdicts=dict(verdicts),
            colour_by=run.colour_by,
            looks={},
        )


def _look(state: Mapping[str, Any]) -> dict[str, Any]:
    numbers: dict[str, Any] = {
        name: np.asarray(state[name], float).tolist() for name in ("scale", "translate", "rotate", "shear", "affine")
    }
    placement = Placement(**numbers, units=list(map(str, state["units"])), axis_labels=list(state["axis_labels"]))
    return {"name": state["name"], "visible": state["visible"], "opacity": state["opacity"], "placement": placement}
