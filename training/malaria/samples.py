"""Turn a labelled cell into a training window, perhaps with a painted parasite or an artefact added to it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from napari_pixelclust.smears.imaging.objects import erode
from napari_pixelclust.smears.malaria.detection.calls import GAMETOCYTE, RING, SCHIZONT, STAGE_CALLS, TROPHOZOITE
from napari_pixelclust.smears.malaria.detection.cut_out import TYPICAL_CELL, cut_out_density
from napari_pixelclust.smears.malaria.detection.field import CELL_AREA
from napari_pixelclust.smears.malaria.detection.judge import WINDOW, judge_input

from . import bodies
from .bodies import RADIUS, SIDE, Body, log_uniform, towards
from .camera import photograph, restaining
from .data import DENSITY_UNIT, PLATELET_SIDE, Example
from .painting import Bank, pick

MAX_BLUR, MAX_COARSENING = 1.3, 2.3


@dataclass
class Window:
    """Optical density (WINDOW, WINDOW, 3), the cell's mask, and its parasite's if that is known."""

    density: np.ndarray
    host: np.ndarray
    own: np.ndarray
    parasite: np.ndarray | None
    calls: tuple[int, ...]

    def planes(self) -> np.ndarray:
        """Return the judge's input, as (WINDOW, WINDOW, 4)."""
        return cv2.merge([judge_input(self.density, self.host), self.own.astype(np.float32)])


def cut(example: Example, angle: float = 0, zoom: float = 1, shift=(0.0, 0.0), flip: bool = False) -> Window:
    scene, middle = example.scene, (WINDOW - 1) / 2
    matrix = cv2.getRotationMatrix2D((0, 0), angle, 1 / zoom) * [-1 if flip else 1, 1, 0]
    matrix[:, 2] = np.round([example.x + shift[1], example.y + shift[0]]) + 0.5 - matrix[:, :2].sum(axis=1) * middle

    def warped(image: np.ndarray, kind: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.warpAffine(image, matrix, (WINDOW, WINDOW), flags=kind | cv2.WARP_INVERSE_MAP)

    density = warped(scene.density, cv2.INTER_CUBIC if angle else cv2.INTER_NEAREST) * np.float32(DENSITY_UNIT)
    own = warped(scene.cells) == example.label
    if not example.infected:
        parasite = np.zeros_like(own)
    elif scene.parasites is not None:
        parasite = warped(scene.parasites) == example.label
    else:  # the last stages all but fill their host
        parasite = erode(own, 4) if example.calls in ((SCHIZONT,), (GAMETOCYTE,)) else None
    return Window(density, scene.host, own, parasite, example.calls)


class Sampler:
    """Draws windows in random stains and through random cameras."""

    def __init__(self, random: np.random.Generator, bank: Bank, platelets: list[np.ndarray]) -> None:
        self.random, self.bank, self.platelets = random, bank, platelets

    def plain(self, example: Example) -> Window:
        window = self._cut(example)
        if self.random.random() < 0.08 and example.scene.source != "painted":  # so that an artefact proves nothing
            self._add_artefact(window, self.random.uniform(0.6, 1.5))
        return self._photographed(window)

    def cut_out(self, example: Example) -> Window:
        """Show the cell alone on black, at the standard size."""
        window = self._cut(example, float(np.clip(np.sqrt(CELL_AREA / example.area), 0.6, 1.4)), restain=0.15)
        inside = window.own if example.scene.source != "nih_crops" else np.abs(window.density).sum(axis=2) > 0.02
        inside = cv2.erode(inside.view(np.uint8), None).view(bool) if self.random.random() < 0.2 else inside
        if not inside.any():
            return window
        window.density[~window.own] = window.host  # or blur would bring the surround in
        window.density = cut_out_density(photograph(self.random, window.density, window.host, 0.8, 1.5)[0], inside)
        window.host = TYPICAL_CELL
        return window

    def piece(self, example: Example) -> Window:
        """Show a part of a white cell or of debris as if it were a cell, for the finder sometimes cuts them up."""
        random = self.random
        shift = towards(random, random.uniform(0.3, 0.8) * np.sqrt(example.area / np.pi))
        window = self._cut(replace(example, y=example.y + shift[0], x=example.x + shift[1]))
        around = slice((SIDE - WINDOW) // 2, (SIDE + WINDOW) // 2)
        window.own &= bodies.radial(random, random.uniform(0.6, 1.2), 0.15, 2)[around, around] < 1
        return self._photographed(window)

    def with_parasite(self, example: Example) -> Window:
        """Paint a parasite into a clean cell, which it may enlarge, bleach and stipple."""
        random, u = self.random, self.random.uniform
        stage = pick(random, [RING, RING, TROPHOZOITE, TROPHOZOITE, *STAGE_CALLS])
        while not (body := pick(random, self.bank.parasites[stage])).host_size:
            pass
        zoom = max(1, body.host_size * np.sqrt(CELL_AREA / example.area)) if body.reach > 0.5 else body.host_size
        window = self._cut(example, min(zoom, 1.6))
        stains, own = bodies.palette(random, window.host), cv2.blur(window.own.astype(np.float32), (5, 5))
        if body.host_size > 1 or body.reach > 0.5:
            window.density *= (1 - u(0, 0.75) * own)[..., None]
        if body.host_size > 1 and random.random() < 0.7:
            stipple = cv2.blur(bodies.stippling(random)[:WINDOW, :WINDOW], (2, 2)) * own
            window.density += stipple[..., None] * stains[bodies.CHROMATIN]
        room = max(0, zoom * np.sqrt(example.area / CELL_AREA) - 0.7 * body.reach)
        window.parasite = (
            self._lay(window, body, room * random.random() ** 0.5 * (1 if stage == RING else 0.6), stains) > 0.3
        )
        if stage == RING and random.random() < 0.15:
            window.parasite |= self._lay(window, pick(random, self.bank.parasites[RING]), u(0.4, 0.7), stains) > 0.3
        window.own |= window.parasite
        window.calls = (stage,)
        return self._photographed(window)

    def with_artefact(self, example: Example) -> Window:
        """Lay something that is no parasite on a clean cell, or a parasite beside it."""
        random, window = self.random, self._cut(example)
        if random.random() < 0.15:
            body = pick(random, self.bank.parasites[pick(random, STAGE_CALLS)])
            distance = min(np.sqrt(example.area / CELL_AREA) + body.reach * random.uniform(0.75, 1.2), 2.5)
            window.own &= self._lay(window, body, distance, bodies.palette(random, window.host)) < 0.3
        elif random.random() < 0.12:  # large, pale or bluish, as a host can be, but empty
            window = self._cut(example, random.uniform(1, 1.35))
            own = cv2.blur(window.own.astype(np.float32), (5, 5))[..., None]
            tint = bodies.palette(random, window.host)[random.integers(2)] * random.uniform(0, 0.3)
            window.density = window.density * (1 - random.uniform(0, 0.7) * own) + own * tint
        elif random.random() < 0.15:  # crenated: shrunken, dense and knobbly
            window = self._cut(example, random.uniform(0.75, 1.05))
            own = cv2.blur(window.own.astype(np.float32), (3, 3))
            extra = own * (random.uniform(0, 0.7) + bodies.spicules(random)[:WINDOW, :WINDOW])
            window.density += extra[..., None] * (window.host * random.normal(1, 0.1, 3)).astype(np.float32)
        else:
            self._add_artefact(window, 1.2 * random.random() ** 0.5)
        return self._photographed(window)

    def _cut(self, example: Example, zoom: float = 1, restain: float = 0.5) -> Window:
        random = self.random
        zoom *= log_uniform(random, 0.87, 1.15)
        window = cut(example, random.uniform(0, 360), zoom, random.normal(0, 1.2, 2), random.random() < 0.5)
        stain = restaining(random, window.host, restain)
        window.density, window.host = cv2.transform(window.density, stain), stain @ window.host
        window.host += max(0, 0.02 - window.host.mean())
        return window

    def _lay(self, window: Window, body: Body, distance: float, palette: np.ndarray) -> np.ndarray:
        """Add a body at this distance from the middle, in radii, and return its extent."""
        shift = towards(self.random, distance * RADIUS) + (WINDOW - SIDE) / 2
        layers = cv2.merge([*np.tensordot(palette, body.stains, (0, 0)), body.extent])
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), self.random.uniform(0, 360), 1)
        matrix[:, 2] += shift
        layers = cv2.GaussianBlur(
            cv2.warpAffine(layers, matrix, (WINDOW, WINDOW)), (5, 5), self.random.uniform(0.4, 1.1)
        )
        window.density = window.density * (1 - body.clearing * layers[..., 3:]) + layers[..., :3]
        return layers[..., 3]

    def _add_artefact(self, window: Window, distance: float) -> None:
        random = self.random
        if self.platelets and random.random() < 0.3:
            turn = cv2.getRotationMatrix2D((PLATELET_SIDE / 2,) * 2, random.uniform(0, 360), random.uniform(0.85, 1.4))
            platelet = cv2.warpAffine(pick(random, self.platelets), turn, (PLATELET_SIDE,) * 2)
            corner = towards(random, distance * RADIUS) + (WINDOW - PLATELET_SIDE) / 2
            top, left = np.clip(corner, 0, WINDOW - PLATELET_SIDE).astype(int)
            part = window.density[top : top + PLATELET_SIDE, left : left + PLATELET_SIDE]
            grey = platelet.mean(axis=2, keepdims=True)
            part *= 1 - random.uniform(0, 0.7) * np.clip(2.5 * grey / max(grey.max(), 0.01), 0, 1)
            part += platelet * np.float32(log_uniform(random, 0.7, 2.2))
        else:
            self._lay(window, pick(random, self.bank.artefacts), distance, bodies.palette(random, window.host))

    def _photographed(self, window: Window) -> Window:
        random = self.random
        if random.random() < 0.12:  # no neighbours, as with the cut-out cells
            window.density *= cv2.blur(cv2.dilate(window.own.astype(np.float32), None), (3, 3))[..., None]
        density, host = photograph(random, window.density, window.host, MAX_BLUR, MAX_COARSENING)
        if random.random() < 0.25 and window.own.any():  # as in a field whose every cell is like this one
            host = host + random.uniform(0.3, 1) * (np.median(density[window.own][::5], axis=0) - host)
        host = host * log_uniform(random, 0.85, 1.18) * random.normal(1, 0.04, 3)
        window.density, window.host = density, host + max(0, 0.02 - host.mean())
        return window
