"""Paint whole thin films, whose every cell and parasite is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_pixelclust.smears.malaria.detection.calls import (
    CLEAN,
    DEBRIS,
    RING,
    SCHIZONT,
    STAGE_CALLS,
    TROPHOZOITE,
    WHITE_CELL,
)

from . import bodies
from .bodies import RADIUS, SIDE, Body, X, Y, inside, log_uniform, radial, texture, towards

FILM_SIDE = 352
_CANVAS = FILM_SIDE + SIDE
_ANGLES = np.arctan2(Y, X)


@dataclass(frozen=True)
class PaintedFilm:
    """Optical density (h, w, 3) and a red cell's (3,); labels, and each one's class; parasites by host; platelets."""

    density: np.ndarray
    host: np.ndarray
    cells: np.ndarray
    classes: np.ndarray
    parasites: np.ndarray
    platelets: np.ndarray


class Bank:
    """Bodies that are painted once and used many times."""

    def __init__(self, random: np.random.Generator, count: int = 900) -> None:
        self.parasites = {stage: [bodies.parasite(random, stage) for _ in range(count)] for stage in STAGE_CALLS}
        self.artefacts = [bodies.artefact(random) for _ in range(2 * count)]
        self.white_cells, self.clumps, self.platelets = (
            [paint(random) for _ in range(count // 2)] for paint in (bodies.white_cell, bodies.clump, bodies.platelet)
        )


def pick(random: np.random.Generator, items):
    return items[random.integers(len(items))]


def _places(random: np.random.Generator) -> np.ndarray:
    """Draw cells' centres (n, 2), from a few lone cells to a sheet, some in rouleaux or rafts."""
    u = random.uniform
    count = int(log_uniform(random, 2, 20) if random.random() < 0.15 else u(20, 95))
    apart, chained = RADIUS * u(1.05, 2.1), u(0, 0.8) * (random.random() < 0.6)
    places, step, rafted = np.empty((0, 2)), np.zeros(2), u(0.85, 1) * (random.random() < 0.25)
    for _ in range(8 * count):
        if len(places) and random.random() < chained:
            step = step + towards(random, 0.8)
            step /= np.hypot(*step)
            place, gap = places[-1] + step * RADIUS * u(0.95, 1.9), 0.93 * RADIUS
        elif len(places) and random.random() < rafted:
            place, gap = pick(random, places) + towards(random, 1.02 * apart), apart
        else:
            place, gap = u(0, FILM_SIDE, 2), apart
        if place.min() >= 0 and place.max() < FILM_SIDE and (np.hypot(*(places - place).T) > gap).all():
            places = np.vstack([places, place])
            if len(places) == count:
                break
    return places.astype(int)


class _RedCells:
    """The look that one film's red cells share."""

    def __init__(self, random: np.random.Generator) -> None:
        u, self.random = random.uniform, random
        self.pallor, self.pallor_size = u(0, 1.15) * (random.random() < 0.85), u(0.3, 0.7)
        self.pallor_edge, self.dome = u(0.4, 1.6), u(-0.3, 0.5)
        self.spread, self.roughness = log_uniform(random, 0.04, 0.16), log_uniform(random, 0.015, 0.07)
        self.odd, self.burrs = u(0, 0.6) * (random.random() < 0.3), u(0, 1) * (random.random() < 0.2)
        self.grain, self.unevenness = log_uniform(random, 0.01, 0.1), u(0.03, 0.18)

    def paint(self, size: float, infected: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the distance from the middle, with 1 on the outline, and the haemoglobin."""
        random, u = self.random, self.random.uniform
        limp = size > 1  # an enlarged host is soft, and is drawn out of shape
        size, odd = size * float(np.exp(self.spread * np.clip(random.normal(), -2.2, 2))), random.random() < self.odd
        burred, limp = random.random() < self.burrs, limp and random.random() < 0.4
        size *= u(0.75, 1) if burred and not infected else 0.9 if odd else 1
        distance = radial(random, size, 0.11 if odd or limp else self.roughness, 3.2 if odd else 2 if limp else 1.3)
        if burred:
            distance *= 1 + u(0.03, 0.09) * np.cos(int(random.integers(9, 18)) * _ANGLES + texture(random, 7))
        middle = 0.5 * distance + 0.5 * radial(
            random, size, 0.1, 4 if random.random() < 0.15 else 1.4, towards(random, 0.15)
        )
        pallor = inside(middle / (self.pallor_size * u(0.7, 1.2)), self.pallor_edge)
        if odd and random.random() < 0.4:  # a target cell
            pallor = inside(middle / 0.65, 0.4) - inside(middle / 0.3, 0.8)
        depth = min(1, self.pallor * u(0.4, 1.2)) * (u(0, 0.5) if infected or burred or random.random() < 0.1 else 1)
        amount = (1 - depth * pallor) * (1 + self.dome * (0.6 - np.minimum(distance, 1) ** 2))
        amount *= float(np.exp(self.unevenness * random.normal())) + self.grain * texture(random, 2)
        if burred and random.random() < 0.7:
            amount = amount * u(1, 1.5) + bodies.spicules(random)
        return distance, amount * inside(distance, 0.07)


def paint_film(random: np.random.Generator, bank: Bank) -> PaintedFilm:
    """Paint a film of `FILM_SIDE` pixels, with red cells of the standard size."""
    u, red_cells = random.uniform, _RedCells(random)
    total, thickest, stacked, parasites, platelets = np.zeros((5, _CANVAS, _CANVAS), np.float32)
    nearest, second = np.full((2, _CANVAS, _CANVAS), 9, np.float32)
    stains, kept = np.zeros((4, _CANVAS, _CANVAS), np.float32), np.ones((_CANVAS, _CANVAS), np.float32)
    cells, classes = np.zeros((_CANVAS, _CANVAS), np.uint8), [CLEAN]

    def square(place: np.ndarray) -> tuple[slice, slice]:
        top, left = np.clip(place, 0, FILM_SIDE).astype(int)
        return np.s_[top : top + SIDE, left : left + SIDE]

    def lay(body: Body, place: np.ndarray) -> None:
        stains[(slice(None), *square(place))] += body.stains
        kept[square(place)] *= 1 - body.clearing * body.extent

    def claim(distance: np.ndarray, place: np.ndarray, kind: int) -> None:
        window = square(place)
        classes.append(kind)
        cells[window][(distance < nearest[window]) & (distance < 1)] = len(classes) - 1
        second[window] = np.minimum(second[window], np.maximum(nearest[window], distance))
        nearest[window] = np.minimum(nearest[window], distance)

    def claim_body(body: Body, place: np.ndarray, kind: int) -> None:
        lay(body, place)
        claim(np.where(body.extent > 0.3, np.float32(0), np.float32(9)), place, kind)

    places, infected = _places(random), u(0, 0.5) * (random.random() < 0.7)
    for kind, choices, chance in ((WHITE_CELL, bank.white_cells, 0.55), (DEBRIS, bank.clumps, 0.5)):
        if random.random() < chance:
            body, place = pick(random, choices), u(30, FILM_SIDE - 30, 2)
            places = places[np.hypot(*(places - place).T) > (body.reach + 0.55) * RADIUS]
            claim_body(body, place, kind)
    while len(places):
        place, places = places[0], places[1:]
        stage = pick(random, [RING, TROPHOZOITE, *STAGE_CALLS]) if random.random() < infected else CLEAN
        body = pick(random, bank.parasites[stage]) if stage else Body()
        if body.reach > 0.6:
            places = places[np.hypot(*(places - place).T) > (max(body.reach, body.host_size) + 0.45) * RADIUS]
        if body.host_size and not (stage == SCHIZONT and random.random() < 0.3):  # or nothing is left of the host
            distance, amount = red_cells.paint(body.host_size, infected=stage != CLEAN)
            window, shape = square(place), inside(distance, 0.07)
            if body.host_size > 1 or body.reach > 0.5:
                amount *= u(0.22, 1.05)
            if body.host_size > 1 and random.random() < 0.7:
                stains[bodies.CHROMATIN][window] += shape * bodies.stippling(random)
            elif random.random() < 0.02:  # a ghost, which has lost its haemoglobin
                amount *= u(0.25, 0.6)
            elif random.random() < 0.03:  # a young, bluish cell
                stains[bodies.AZURE][window] += shape * u(0.05, 0.3)
            total[window] += amount
            stacked[window] += shape
            thickest[window] = np.maximum(thickest[window], amount)
            claim(distance, place, stage)
        else:
            classes.append(stage)
        for _ in range(0 if not stage else 1 + (stage == RING and random.random() < 0.2)):
            at = place + towards(random, max(0, body.host_size - body.reach) * RADIUS * random.random() ** 0.5)
            lay(body, at)
            own = cv2.morphologyEx(body.extent, cv2.MORPH_CLOSE, np.ones((3, 3))) > 0.3
            parasites[square(at)][own] = cells[square(at)][own] = len(classes) - 1
            nearest[square(at)][own] = 0
            body = pick(random, bank.parasites[RING])
    for _ in range(random.integers(9)):
        body, place = pick(random, bank.platelets), u(0, FILM_SIDE, 2)
        lay(body, place)
        platelets[square(place)] += body.stains[: bodies.PIGMENT].any(axis=0) * body.extent
    for _ in range(int(log_uniform(random, 0.5, 25))):
        lay(pick(random, bank.artefacts), u(0, FILM_SIDE, 2))

    if random.random() < 0.3:  # cells press each other flat, with a seam between them
        haemoglobin = thickest * (
            1 - u(0.2, 1) * np.exp(-(((second - nearest) / u(0.06, 0.2)) ** 2).clip(0, 20)) * (nearest > 0.5)
        )
    else:
        haemoglobin = thickest + u(0.15, 1) * (total - thickest)
    haemoglobin *= kept
    if random.random() < 0.15:  # a camera that tints thin haemoglobin and thick unlike each other
        stains[random.integers(3)] += haemoglobin * (haemoglobin - 1) * u(-0.3, 0.3)
    host = bodies.host_colour(random)
    if random.random() < 0.6:  # refraction: a dark rim and a bright halo
        edges = stacked if random.random() < 0.6 else haemoglobin
        rims = cv2.GaussianBlur(edges, (0, 0), 0.7) - cv2.GaussianBlur(edges, (0, 0), u(1.2, 2.8))
        stains[bodies.GREY] += rims * u(-0.5, 2.5) * host.mean() / 0.25
    stains[random.integers(2)] += (
        (cells == 0) * (u(0, 0.35) ** 2) * (1 + u(0, 1) * texture(random, 7, _CANVAS))
    )  # plasma
    for _ in range(random.integers(6) * (random.random() < 0.4)):  # smudges, which are too faint to count as cells
        smudge = inside(radial(random, u(0.5, 1.6), u(0.05, 0.25), 2), u(0.1, 0.6)) * (1 + 0.3 * texture(random, 3))
        stains[random.choice([bodies.CHROMATIN, bodies.GREY])][square(u(0, FILM_SIDE, 2))] += (
            smudge * u(0.15, 0.8) * host.mean()
        )
    density = haemoglobin[..., None] * host + np.tensordot(stains, bodies.palette(random, host), (0, 0))
    film = np.s_[SIDE // 2 : -SIDE // 2, SIDE // 2 : -SIDE // 2]
    return PaintedFilm(
        density[film].astype(np.float16),
        host,
        cells[film].copy(),
        np.array(classes),
        parasites[film].astype(np.uint8),
        (platelets[film] > 0.4) & (cells[film] == 0),
    )
