"""Read the labelled sets, find their cells, and say what is known of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from napari_pixelclust.algorithms.registry import DEFAULT_METHOD
from napari_pixelclust.smears.imaging.objects import dilate, label_components, sizes_and_centres
from napari_pixelclust.smears.imaging.photograph import Photograph
from napari_pixelclust.smears.malaria.classes import STAGES
from napari_pixelclust.smears.malaria.detection.calls import CLEAN, DEBRIS, STAGE_CALLS, WHITE_CELL
from napari_pixelclust.smears.malaria.detection.cut_out import TYPICAL_CELL, cut_out_field
from napari_pixelclust.smears.malaria.detection.field import CELL_AREA, DIAMETER, Field, field_at
from napari_pixelclust.smears.malaria.detection.finder import find_objects
from napari_pixelclust.smears.malaria.detection.judge import host_colour
from napari_pixelclust.smears.malaria.detection.size import find_diameter

from .painting import PaintedFilm

INFECTED_SETS, CLEAN_SETS = ("abbas", "mpidb", "iml", "nih_fields"), ("chula", "txl", "bccd")  # never bbbc041
BOXES_ON_PARASITES = ("abbas", "mpidb")  # elsewhere a box surrounds the host cell
DENSITY_UNIT = 1 / 8192  # scenes are kept as int16
NOT_INFECTED = (CLEAN, WHITE_CELL, DEBRIS)
PLATELET_SIDE = 32


@dataclass(eq=False)
class Scene:
    """An image at the standard size. `parasites` holds each pixel's host, where outlines are known."""

    source: str
    slide: str
    name: str
    density: np.ndarray
    host: np.ndarray
    cells: np.ndarray
    parasites: np.ndarray | None = None
    platelets: list[np.ndarray] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Example:
    """A cell, and the calls that its labels allow."""

    scene: Scene
    label: int
    y: float
    x: float
    area: float
    calls: tuple[int, ...]

    @property
    def infected(self) -> bool:
        return self.calls[0] in STAGE_CALLS


def read_image(path: Path) -> np.ndarray:
    return np.array(Image.open(path))


def read_index(folder: Path) -> pd.DataFrame:
    """Read a set's fields. Where no slide is named, each field stands for one."""
    index = pd.read_csv(folder / "index.csv", dtype={"name": str, "slide": str})
    return index.assign(slide=index["slide"].fillna(index["name"]))


def stage_of(name: object) -> str:
    """Return our name for a set's stage, or "" if it gives none. One between two stages counts as the later."""
    return next((stage for stage in STAGES[::-1] if stage in str(name).replace("segmenter", "schizont")), "")


def _stage_calls(name: object) -> tuple[int, ...]:
    return (STAGE_CALLS[STAGES.index(stage_of(name))],) if stage_of(name) else tuple(STAGE_CALLS)


def _scene(source: str, slide: str, name: str, density: np.ndarray, host: np.ndarray, cells: np.ndarray) -> Scene:
    stored = (density / DENSITY_UNIT).clip(-32000, 32000).astype(np.int16)
    return Scene(source, slide, name, stored, host, cells.astype(np.uint16))


def _examples(scene: Scene, calls: dict[int, tuple[int, ...]]) -> list[Example]:
    areas, y, x = sizes_and_centres(scene.cells.astype(np.int32), int(scene.cells.max()))
    return [
        Example(scene, n, y[n], x[n], areas[n], own)
        for n, own in calls.items()
        if own and 0 < n < len(areas) and areas[n]
    ]


def painted_examples(film: PaintedFilm) -> list[Example]:
    scene = _scene("painted", "", "", film.density.astype(np.float32), film.host, film.cells)
    scene.parasites = film.parasites
    outlined, areas = (np.bincount(each.ravel(), minlength=len(film.classes)) for each in (film.parasites, film.cells))
    shows = (areas > 0.15 * CELL_AREA) & (np.isin(film.classes, NOT_INFECTED) | (outlined > 25))
    return _examples(scene, {label: (int(film.classes[label]),) for label in np.flatnonzero(shows)})


def field_examples(folder: Path) -> Iterator[Example]:
    """Yield the cells that the finder finds in a set's fields, but not those that the labels leave in doubt."""
    all_boxes = pd.read_csv(folder / "cells.csv", dtype={"name": str})
    for row in read_index(folder).itertuples():
        photograph = Photograph.of(read_image(folder / row.file))
        diameter = find_diameter(photograph, DEFAULT_METHOD) or row.rbc_diameter_px
        found = field_at(photograph, DIAMETER / diameter, DEFAULT_METHOD)
        cells, platelets = find_objects(found)
        if not cells.any():
            continue
        density = found.colour * np.float32(found.typical)
        scene = _scene(folder.name, row.slide, row.name, density, host_colour(density, cells), cells)
        boxes = all_boxes[all_boxes["name"] == row.name].copy()
        zoom, corners = np.divide(cells.shape, photograph.shape), ["y0", "x0", "y1", "x1"]
        boxes[corners] = (
            ((boxes[corners] - np.tile(photograph.corner, 2)) * np.tile(zoom, 2)).round().clip(0).astype(int)
        )
        outlines = None
        if row.has_mask:
            truth = (read_image(folder / "truth" / f"{row.name}.png")[photograph.box] == 2).astype(np.float32)
            outlines = cv2.resize(truth, cells.shape[::-1], interpolation=cv2.INTER_AREA) > 0.5
        if folder.name not in BOXES_ON_PARASITES:  # where free parasites are rare
            scene.platelets = list(_platelets(density, platelets, cells))
        yield from _examples(scene, _calls(scene, boxes, outlines, found.lit))


def _calls(scene: Scene, boxes: pd.DataFrame, outlines: np.ndarray | None, lit: np.ndarray) -> dict:
    """Match boxes to cells. An empty tuple leaves a cell out."""
    cells, on_parasites = scene.cells, scene.source in BOXES_ON_PARASITES
    areas = np.bincount(cells.ravel())
    calls = dict.fromkeys(range(1, len(areas)), NOT_INFECTED)
    if on_parasites:
        scene.parasites = np.zeros_like(cells)
    elif scene.source in INFECTED_SETS:  # cut cells were not labelled
        calls |= dict.fromkeys(np.unique(cells[dilate(np.pad(~lit, 1, constant_values=True), 2)[1:-1, 1:-1]]), ())
    infected = {}
    order = boxes["class"].map({"uninfected": 0, "platelet": 1, "leukocyte": 2, "ignore": 3, "infected": 4})
    for box in boxes.rename(columns={"class": "kind"}).iloc[np.argsort(order, kind="stable")].itertuples():
        window = np.s_[box.y0 : box.y1, box.x0 : box.x1]
        if not cells[window].size:
            continue
        y, x = (np.linspace(-1, 1, side) for side in cells[window].shape)
        region = np.hypot(y[:, None], x) <= 1
        if on_parasites and box.kind == "infected" and outlines is not None and outlines[window].any():
            region = outlines[window]
        shared = np.bincount(cells[window][region], minlength=len(areas))
        shared[0] = 0
        best, within = int(shared.argmax()), np.flatnonzero(shared > 0.6 * areas)
        if box.kind == "uninfected":
            calls |= {best: (CLEAN,)} if best in within else {}
        elif box.kind == "platelet":
            calls |= dict.fromkeys(within, (DEBRIS,))
        elif box.kind == "leukocyte":
            calls |= dict.fromkeys(within, NOT_INFECTED) | {best: (WHITE_CELL,)}
        else:
            touched = np.flatnonzero(shared > 0.15 * region.sum()) if on_parasites else within
            calls |= dict.fromkeys([*touched, best], ())
            if box.kind == "infected" and (not on_parasites or shared[best] > 0.3 * region.sum()):
                infected[best] = _stage_calls(box.stage)
                if on_parasites:
                    scene.parasites[window][region] = best
    return calls | infected


def _platelets(density: np.ndarray, platelets: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the optical density of each platelet that lies alone on the glass."""
    labels, sizes = label_components(platelets)
    _, y, x = sizes_and_centres(labels, len(sizes) - 1)
    for label in np.flatnonzero(sizes[1:] > 25) + 1:
        top, left = int(y[label]) - PLATELET_SIDE // 2, int(x[label]) - PLATELET_SIDE // 2
        window = np.s_[max(top, 0) : top + PLATELET_SIDE, max(left, 0) : left + PLATELET_SIDE]
        own = dilate(labels[window] == label, 3)
        if own.shape == (PLATELET_SIDE, PLATELET_SIDE) and not cells[window][own].any():
            yield density[window] * cv2.GaussianBlur(own.astype(np.float32), (0, 0), 1)[..., None]


def _crops(folder: Path, crops: pd.DataFrame, side: int) -> Iterator[tuple]:
    for name, rows in crops.groupby("sheet"):
        sheet = read_image(folder / name)
        for row in rows.itertuples():
            yield row, sheet[row.row * side : (row.row + 1) * side, row.col * side : (row.col + 1) * side]


def cut_out_examples(folder: Path) -> Iterator[Example]:
    """Yield NIH's cut-out cells, less those whose label is disputed."""
    crops = pd.read_csv(folder / "crops.csv")
    for row, crop in _crops(folder, crops[crops["disputed"] == 0], 64):
        if cut_out := cut_out_field(Photograph.of(np.pad(crop, ((2, 2), (2, 2), (0, 0))))):
            found = cut_out[0]
            scene = _scene(folder.name, row.patient, row.name, found.colour * found.typical, TYPICAL_CELL, found.lit)
            yield from _examples(scene, {1: tuple(STAGE_CALLS) if row.label == "infected" else (CLEAN,)})


def stage_examples(folder: Path, scenes: list[Scene]) -> Iterator[Example]:
    """Yield the staged crops that come from further fields of the slides of these scenes."""
    hosts = pd.DataFrame([scene.host for scene in scenes]).groupby([f"{s.source} {s.slide}" for s in scenes]).median()
    crops = pd.read_csv(folder / "crops.csv", dtype={"name": str, "slide": str})
    wanted = (crops["set"] + " " + crops["slide"]).isin(hosts.index) & crops["label"].isin(["infected", "uninfected"])
    for row, crop in _crops(folder, crops[wanted & ~crops["name"].isin({scene.name for scene in scenes})], 96):
        light = cv2.resize(crop.astype(np.float32), (66, 66), interpolation=cv2.INTER_AREA)
        light = cv2.copyMakeBorder(light, *[15] * 4, cv2.BORDER_REFLECT)
        grey = light.mean(axis=2)
        density = np.log10(light[grey >= np.percentile(grey, 98)].mean(axis=0) / np.maximum(light, 2))
        host = hosts.loc[f"{row.set} {row.slide}"].to_numpy(np.float32)
        colour, lit = density / host.mean(), np.ones(grey.shape, bool)
        cells = find_objects(Field(colour, colour.mean(axis=2), lit, 0.5, float(host.mean()))).labels
        middle = int(np.bincount(cells[40:56, 40:56].ravel()).argmax())
        calls = {middle: _stage_calls(row.stage) if row.label == "infected" else (CLEAN,)}
        yield from _examples(_scene(row.set, row.slide, row.name, density, host, cells), calls)


def real_examples(data: Path) -> list[Example]:
    """Read every set that may be trained on."""
    examples = [example for name in INFECTED_SETS + CLEAN_SETS for example in field_examples(data / name)]
    scenes = list(dict.fromkeys(example.scene for example in examples))
    return [*examples, *stage_examples(data / "stage_crops", scenes), *cut_out_examples(data / "nih_crops")]
