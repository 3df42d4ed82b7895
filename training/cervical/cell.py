"""Train the network that outlines a whole cell."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch

from napari_pixelclust.smears.cervical.detection.cell_shapes import (
    CELL_CHANNELS,
    CELL_SIDE,
    CELL_SPAN,
    CROP_SPAN,
    FIRST_SPAN,
    cell_input,
    in_window,
)
from napari_pixelclust.smears.cervical.detection.windows import Window
from training.cervical.augment import as_batch, photographed, pick, random_window, restained
from training.cervical.composite import (
    Cell,
    Pools,
    cut_out,
    free_cells,
    laid_at,
    nuclei_in,
    outlined_cells,
    seen_through,
)
from training.cervical.data import Scene
from training.cervical.model_labels import with_sure_cells
from training.cervical.models import Job, UNet, mask_loss, save, train
from training.common import forward

BATCH_SIZE = 16
SELF_LABELLING = 0.45  # the share of the steps after which the network labels the colour fields
BARE_NUCLEI = 0.08  # without them, the network makes up a cell on the glass around one
HERLEV_CROPS, FIELD_CROPS = 0.2, 0.09  # shares of the examples


class Examples:
    """Draws windows of cells where they lie, of cut-out cells on other fields, and of crops."""

    def __init__(self, scenes: list[Scene], random: np.random.Generator) -> None:
        self.random, self.free, self.herlev = random, free_cells(scenes, BARE_NUCLEI), outlined_cells(scenes, "herlev")
        self.backgrounds = [scene for scene in scenes if scene.set.startswith(("cric", "bttfa"))]
        self.use(scenes, 0.2)

    def use(self, scenes: list[Scene], colour_share: float) -> None:
        self.in_place = Pools(
            (0.45, outlined_cells(scenes, "isbi")),
            (0.1, outlined_cells(scenes, "painted")),
            (colour_share, outlined_cells(scenes, "cric", "bttfa")),
        )

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """Return an input, and (side, side, 4): the cell, its nucleus, and where each of the two is known."""
        random, kind = self.random, self.random.random()
        is_crop, is_pasted = kind < HERLEV_CROPS + FIELD_CROPS, kind >= HERLEV_CROPS and random.random() < 0.42
        cell = (
            pick(random, self.herlev)
            if kind < HERLEV_CROPS
            else (self.free if is_pasted else self.in_place).draw(random)
        )
        scene, nucleus = cell
        window, outside = self._crop(cell, kind < HERLEV_CROPS) if is_crop else self._look(cell, is_pasted)
        own = in_window(window, np.array([[*nucleus.centre, nucleus.diameter]]))[0]
        if kind < HERLEV_CROPS:
            density, others = scene.pyramid.cut(window) * np.float32(random.uniform(0.9, 1.7)), np.empty((0, 5))
        else:
            density, others = self.surroundings(cell, window, own, is_pasted)
        inside = 1 - outside
        density = photographed(random, restained(random, density, 0.25))
        if is_crop and kind >= HERLEV_CROPS:  # a crop's palest colour stands in for the glass
            density -= np.percentile(density[::3, ::3][inside[::3, ::3] > 0], 1, axis=0).astype(np.float32)
        listed = others[(others[:, 4] != 0) & (random.random(len(others)) < 0.9) | (random.random(len(others)) < 0.02)]
        listed = listed[np.hypot(*(listed[:, :2] - own[:2]).T) > 1][: 0 if is_crop else None]
        told = None if is_crop and random.random() < 0.55 else own + random.normal(0, 0.05 * own[2], 3)
        inputs = cell_input(cv2.multiply(density, cv2.merge([inside] * 3)), outside, told, listed[:, :3], is_crop)
        core = nucleus.mask.cut(window) if nucleus.mask else 0 * inside
        return inputs, np.stack([nucleus.cell.cut(window), core, inside, inside * bool(nucleus.mask)])

    def surroundings(
        self, cell: Cell, window: Window, own: np.ndarray, is_pasted: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the density of a cell among others, and the table of their nuclei."""
        random, (scene, nucleus) = self.random, cell
        diameter = scene.diameter / window.step
        if is_pasted:
            density, tables = (
                cut_out(random, cell, window) * np.float32(0.5 if random.random() < 0.15 else 1),
                [np.empty((0, 5))],
            )
        else:
            density, tables = seen_through(random, scene, window), [nuclei_in(scene, window)]
        if self.backgrounds and random.random() < (0.8 if is_pasted else 0.2):
            other = pick(random, self.backgrounds)
            place = random.uniform(0.15, 0.85, 2) * other.pyramid.shape
            behind = random_window(random, place, CELL_SIDE * other.diameter / diameter, CELL_SIDE)
            background = other.pyramid.cut(behind)
            under = background[CELL_SIDE // 3 : -CELL_SIDE // 3 : 4, CELL_SIDE // 3 : -CELL_SIDE // 3 : 4].mean()
            density = density + background * np.float32(random.uniform(0.5, 1) * min(1, 0.45 / max(under, 0.01)))
            tables.append(nuclei_in(other, behind))
        for _ in range(random.choice([0, 1, 1, 2, 3] if is_pasted else [0, 0, 0, 1, 2])):
            neighbour, angle = self.free.draw(random), random.uniform(0, 2 * np.pi)
            reach = (nucleus.cell.diameter / scene.diameter + neighbour[1].cell.diameter / neighbour[0].diameter) / 2
            place = own[:2] + random.uniform(0.35, 1.05) * reach * diameter * np.array([np.sin(angle), np.cos(angle)])
            added, row = laid_at(random, neighbour, place, diameter, CELL_SIDE)
            density = density + added
            tables.append(row)
        return density, np.concatenate(tables)

    def _look(self, cell: Cell, is_pasted: bool) -> tuple[Window, np.ndarray]:
        random, (scene, nucleus) = self.random, cell
        if random.random() < 0.45:
            centre, width = nucleus.centre, FIRST_SPAN * scene.diameter * np.exp(random.normal(0, 0.2))
        else:
            length = max(nucleus.cell.pixels.shape)
            centre = nucleus.cell.centre + random.normal(0, 0.08 * length, 2)
            width = CELL_SPAN * length * np.exp(np.clip(random.normal(0.03, 0.22), -0.4, 0.7))
        window = random_window(random, centre, width, CELL_SIDE)
        return window, np.zeros((CELL_SIDE,) * 2, np.float32) if is_pasted else window.outside(scene.pyramid.shape)

    def _crop(self, cell: Cell, is_whole: bool) -> tuple[Window, np.ndarray]:
        random, (scene, nucleus) = self.random, cell
        corner, shape = np.zeros(2), np.array(scene.pyramid.shape)
        if not is_whole:
            size = np.array(nucleus.cell.pixels.shape)
            before, after = random.uniform(0.4, 1, (2, 2)) * random.choice([0.02, 0.1, 0.25, 0.6]) * size
            corner, shape = nucleus.cell.corner - before, size + before + after
        width = CROP_SPAN * max(shape) * random.uniform(0.95, 1.15)
        angle, centre = random.integers(4) * np.pi / 2, corner + (shape - 1) / 2 + random.normal(0, 0.01 * width, 2)
        window = Window.around(centre, width, CELL_SIDE, angle, random.random() < 0.5)
        return window, window.outside(shape, corner)


def train_cell(scenes: list[Scene], job: Job, random: np.random.Generator) -> None:
    examples, shape = Examples(scenes, random), (CELL_CHANNELS, CELL_SIDE, CELL_SIDE)
    model = UNet(CELL_CHANNELS, (16, 32, 48, 64, 80), 2, full_size=True)

    def batch_loss(step: int) -> torch.Tensor:
        if step == int(SELF_LABELLING * job.steps):
            with tempfile.TemporaryDirectory() as folder:
                save(model, shape, Path(folder, job.path.name), ["cell"])
                labelled = [with_sure_cells(s, Path(folder)) if s in examples.backgrounds else s for s in scenes]
            print(len(outlined_cells(labelled, "cric", "bttfa")), "colour cells are model-labelled")
            examples.use(labelled, 0.45)
            model.train()
        inputs, targets = zip(*(examples.draw() for _ in range(BATCH_SIZE)), strict=True)
        found, truth = forward(model, as_batch(inputs)), torch.from_numpy(np.stack(targets))
        return (
            mask_loss(found[:, 0], truth[:, 0], truth[:, 2]) + 0.3 * mask_loss(found[:, 1], truth[:, 1], truth[:, 3])
        ).mean()

    save(train(model, batch_loss, job), shape, job.path, ["cell"])
