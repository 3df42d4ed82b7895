"""Lay real cells over each other and over real backgrounds. Densities add, so the true outlines stay known."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from napari_pixelclust.smears.cervical.detection.cell_shapes import in_window
from napari_pixelclust.smears.cervical.detection.windows import Window
from training.cervical.augment import coloured, pick, random_window, restained
from training.cervical.data import Nucleus, Scene

Cell = tuple[Scene, Nucleus]


class Pools:
    """Groups of things to draw from, each with its share of the draws. An empty group is passed over."""

    def __init__(self, *groups: tuple[float, Iterable]) -> None:
        filled = [(share, items) for share, group in groups if (items := list(group))]
        self.groups, self.limits = [items for _, items in filled], np.cumsum([share for share, _ in filled])

    def draw(self, random: np.random.Generator):
        return pick(random, self.groups[np.searchsorted(self.limits, random.random() * self.limits[-1])])


def outlined_cells(scenes: list[Scene], *sets: str) -> list[Cell]:
    return [(scene, n) for scene in scenes if scene.set.startswith(sets) for n in scene.nuclei if n.cell]


def free_cells(scenes: list[Scene], bare_share: float = 0) -> Pools:
    """Return the cells that can be cut out, since no other lies over them, and a share of bare nuclei."""

    def is_free(scene: Scene, nucleus: Nucleus) -> bool:
        window = Window.around(nucleus.cell.centre, max(nucleus.cell.pixels.shape), 32)
        own = nucleus.cell.cut(window)
        others = (n.cell.cut(window) for n in scene.nuclei if n.cell and n is not nucleus)
        return sum((own * other).sum() for other in others) < 0.1 * own.sum()

    def whole(scene: Scene, nucleus: Nucleus) -> bool:
        end = np.add(nucleus.cell.corner, nucleus.cell.pixels.shape)
        return min(nucleus.cell.corner) > 1 and (end < np.subtract(scene.pyramid.shape, 1)).all()

    herlev = outlined_cells(scenes, "herlev")
    bare = (
        (scene, replace(n, cell=n.mask))
        for scene in scenes
        if scene.set.startswith("cric")
        for n in scene.nuclei
        if n.mask and n.grade != "NILM"
    )
    return Pools(
        (bare_share, bare),
        (0.25, (cell for cell in herlev if cell[1].cell.diameter > 4 * cell[0].diameter)),
        (0.22, herlev),
        (0.33, outlined_cells(scenes, "cric", "bttfa")),
        (0.15, (cell for cell in outlined_cells(scenes, "isbi") if whole(*cell) and is_free(*cell))),
        (0.05, (cell for cell in outlined_cells(scenes, "painted") if whole(*cell) and is_free(*cell))),
    )


def nuclei_in(scene: Scene, window: Window) -> np.ndarray:
    """Return a scene's table in a window's pixels."""
    return np.column_stack([in_window(window, scene.table), scene.table[:, 3:]])


def seen_through(random: np.random.Generator, scene: Scene, window: Window) -> np.ndarray:
    """Return the density in a window. A grey field is given colour half of the time."""
    density = scene.pyramid.cut(window)
    return coloured(random, density) if scene.set == "isbi2014" and random.random() < 0.5 else density


def cut_out(random: np.random.Generator, cell: Cell, window: Window) -> np.ndarray:
    """Return the density of one cell alone."""
    scene, nucleus = cell
    density, mask = scene.pyramid.cut(window, extend=True), nucleus.cell.cut(window)
    if scene.set == "isbi2014":
        density = coloured(random, density)
    if scene.set == "herlev":  # its crops are flat, and most show no glass, so their density is too low
        density = density * np.float32(random.uniform(1, 2.2)) + np.float32(random.uniform(0.03, 0.2))
    soft = cv2.GaussianBlur(mask, (3, 3), random.uniform(0.3, 0.8))
    return restained(random, cv2.multiply(density, cv2.merge([soft] * 3)), 0.25, grey=0)


def window_at(random: np.random.Generator, cell: Cell, place: np.ndarray, diameter: float, side: int) -> Window:
    """Return a window that shows a cell's nucleus at `place`, at a scale where a usual nucleus has about `diameter`."""
    scene, nucleus = cell
    width = side * scene.diameter / diameter * np.exp(random.normal(0, 0.12))
    matrix = random_window(random, nucleus.centre, width, side).matrix
    matrix[:, 2] += matrix[:, :2] @ ((side - 1) / 2 - place[::-1])
    return Window(matrix, side)


def laid_at(
    random: np.random.Generator, cell: Cell, place: np.ndarray, diameter: float, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a cell's density in `window_at`, and its row of `nuclei_in`."""
    window = window_at(random, cell, place, diameter, side)
    return cut_out(random, cell, window), np.array([[*place, cell[1].diameter / window.step, 1, 1]])
