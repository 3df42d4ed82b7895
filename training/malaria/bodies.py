"""Paint what lies on a thin film: parasites, white cells, platelets and dirt.

A body is painted as amounts of stain, which a `palette` turns into optical density. Lengths are in red-cell radii.
"""

import functools
from dataclasses import dataclass, field

import cv2
import numpy as np

from napari_pixelclust.smears.malaria.detection.calls import GAMETOCYTE, RING, SCHIZONT, TROPHOZOITE
from napari_pixelclust.smears.malaria.detection.field import DIAMETER

RADIUS = DIAMETER / 2
SIDE = 112  # of the square that a body is painted on, in pixels
CHROMATIN, AZURE, PIGMENT, GREY = range(4)
Y, X = (np.indices((SIDE, SIDE), np.float32) - SIDE // 2) / np.float32(RADIUS)


@dataclass
class Body:
    """Stain amounts (4, SIDE, SIDE), the body's extent from 0 to 1, and the share of haemoglobin that it displaces."""

    stains: np.ndarray = field(default_factory=lambda: np.zeros((4, SIDE, SIDE), np.float32))
    extent: np.ndarray = field(default_factory=lambda: np.zeros((SIDE, SIDE), np.float32))
    clearing: float = 0.0
    reach: float = 0.0  # its radius
    host_size: float = 1.0  # by which a parasite enlarges its host

    def add(self, stain: int, shape: np.ndarray, amount: float | np.ndarray) -> None:
        self.stains[stain] += shape * np.maximum(amount, 0)
        np.maximum(self.extent, shape, out=self.extent)


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def host_colour(random: np.random.Generator) -> np.ndarray:
    """Draw a red cell's optical density (3,): pale to dark, and salmon, pink, magenta, grey, violet or blue."""
    hue = np.array([random.uniform(0.1, 1.25), 1, random.uniform(0.25, 1.15)], np.float32)
    return hue / hue.mean() * log_uniform(random, 0.05, 0.5)


def palette(random: np.random.Generator, host: np.ndarray) -> np.ndarray:
    """Draw the optical density (4, 3) of a unit of each stain, strong enough to show on this host."""
    u = random.uniform
    hues = np.array(
        [[u(0.2, 1.1), 1, u(0.15, 0.7)], [1, u(0.55, 1.25), u(0, 0.55)], [u(0.35, 0.85), u(0.6, 0.95), 1], [1, 1, 1]]
    )
    if random.random() < 0.25:  # a stain that gives the parasite much the hue of its host
        hues[:PIGMENT] += u(0, 0.8) * (host / host.max() - hues[:PIGMENT])
    strength = log_uniform(random, 0.4, 1.6) * (0.17 + u(0, 0.7) * host.mean())
    amounts = strength * np.array([1, u(0.3, 0.9), u(0.6, 1.2), 1])
    return (hues / hues.mean(axis=1, keepdims=True) * amounts[:, None]).astype(np.float32)


@functools.cache
def _noise(grain: float) -> np.ndarray:
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((768, 768), np.float32), (0, 0), grain)
    return noise / noise.std()


def texture(random: np.random.Generator, grain: float, side: int = SIDE) -> np.ndarray:
    """Draw smooth noise (side, side) of unit spread. `grain` is in pixels."""
    top, left = random.integers(768 - side, size=2)
    return _noise(grain)[top : top + side, left : left + side]


def radial(random, radius: float, roughness: float = 0.08, aspect: float = 1.2, at=(0.0, 0.0)) -> np.ndarray:
    """Draw a rough ellipse, as each pixel's distance from its middle with 1 on the outline."""
    angle, stretch = random.uniform(0, np.pi), random.uniform(1, aspect) ** 0.5
    cos, sin, y, x = float(np.cos(angle)), float(np.sin(angle)), Y - float(at[0]), X - float(at[1])
    distance = cv2.magnitude((y * cos + x * sin) / (radius * stretch), (x * cos - y * sin) * (stretch / radius))
    return distance * (1 + roughness * texture(random, 3 if radius < 0.5 else 7).clip(-2, 2))


def inside(distance: np.ndarray, softness: float = 0.15) -> np.ndarray:
    return ((1 - distance) / softness + 0.5).clip(0, 1)


def towards(random: np.random.Generator, distance: float) -> np.ndarray:
    angle = random.uniform(0, 2 * np.pi)
    return distance * np.array([np.sin(angle), np.cos(angle)])


def dots(random: np.random.Generator, count: int, spread: float, size: float, at=(0.0, 0.0)) -> np.ndarray:
    """Draw round granules of about this radius, scattered over a disc."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(count):
        place = (towards(random, spread * random.random() ** 0.5) + at) * RADIUS + SIDE // 2
        radius, level = size * RADIUS * random.uniform(0.65, 1.2), int(random.uniform(150, 255))
        cv2.circle(canvas, (int(16 * place[1]), int(16 * place[0])), int(16 * radius), level, -1, cv2.LINE_AA, 4)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (3, 3), 0.5)


def parasite(random: np.random.Generator, stage: int) -> Body:
    """Paint a parasite of this stage. Most of the later ones enlarge and stipple their host, as P. vivax does."""
    enlarges = random.random() < {RING: 0.2, TROPHOZOITE: 0.7}.get(stage, 0.5)
    body = {RING: _ring, TROPHOZOITE: _trophozoite, SCHIZONT: _schizont, GAMETOCYTE: _gametocyte}[stage](
        random, enlarges
    )
    if enlarges and stage != RING and random.random() < 0.4:  # an acid stain leaves the cytoplasm almost bare
        body.stains[AZURE] *= random.uniform(0.1, 0.5)
        body.stains[CHROMATIN] += (
            body.extent
            * random.uniform(0.1, 0.6)
            * (1 + random.uniform(0.2, 0.6) * texture(random, random.choice([1.2, 2])))
        )
    if enlarges:
        body.host_size = max(random.uniform(1.05, 1.2 if stage == RING else 1.5), body.reach * 1.05)
    return body


def _ring(random: np.random.Generator, enlarges: bool) -> Body:
    u = random.uniform
    radius = u(0.27, 0.45) if enlarges else u(0.16, 0.38)
    body, distance, dot = Body(clearing=u(0, 0.6), reach=radius), radial(random, radius, 0.08, 1.7), towards(random, 1)
    if not enlarges and random.random() < 0.1:  # a compact form, whose vacuole does not show
        body.reach = u(0.18, 0.3)
        solid = inside(radial(random, body.reach, u(0, 0.06), 1.3), 0.2)
        body.add(CHROMATIN, solid, u(0.5, 1.8))
        body.add(AZURE, solid, u(0.3, 2))
        return body
    far_side = (-(Y * float(dot[0]) + X * float(dot[1])) / radius).clip(-1, 1)  # cytoplasm gathers opposite the dot
    width = u(0.035, 0.075) / radius * (1 + u(0, 0.7) * far_side)
    band = np.exp(-(((distance - 0.85) / width) ** 2).clip(0, 20))
    body.add(
        AZURE, inside(distance / 1.02), u(0.6, 1.7) * band * (1 + u(0, 0.6) * far_side + 0.25 * texture(random, 2))
    )
    body.add(CHROMATIN, inside(radial(random, u(0.08, 0.15), 0.1, 1.8, dot * radius * u(0.5, 1)), 0.4), u(0.8, 1.7))
    if random.random() < 0.25:
        body.add(CHROMATIN, inside(radial(random, u(0.06, 0.11), at=towards(random, 0.85 * radius)), 0.4), u(0.7, 1.5))
    return body


def _trophozoite(random: np.random.Generator, enlarges: bool) -> Body:
    u = random.uniform
    radius = u(0.38, 1.05) if enlarges else u(0.24, 0.55)
    body = Body(clearing=u(0.1, 0.9), reach=radius)
    shape = inside(radial(random, radius, u(0.12, 0.3) if enlarges else 0.1, 3 if random.random() < 0.1 else 1.6))
    if enlarges and random.random() < radius + 0.1:  # amoeboid: strands of cytoplasm around vacuoles
        strands = np.exp(-((texture(random, 3) / u(0.5, 1.5)) ** 2))
        shape = shape * (0.35 + 0.65 * strands)
    vacuole = inside(radial(random, radius * u(0.2, 0.6), at=towards(random, 0.35 * radius)), 0.5) * u(0, 1)
    body.add(AZURE, shape, u(0.7, 2.2 if enlarges else 3) * (1 - vacuole) * (1 + u(0.1, 0.35) * texture(random, 1.5)))
    nucleus = radial(random, u(0.1, 0.22), 0.15, 2, towards(random, radius * u(0.2, 0.8)))
    body.add(CHROMATIN, inside(nucleus, 0.5), u(0.6, 1.5) if enlarges else u(0.2, 1.3))
    if enlarges:
        body.stains[PIGMENT] += dots(random, random.integers(25), radius, u(0.03, 0.06)) * shape**0.5 * u(0.3, 2)
    else:
        _add_pigment(random, body, dots(random, random.integers(1, 6), 0.1, 0.09, towards(random, 0.45 * radius)))
    return body


def _schizont(random: np.random.Generator, enlarges: bool) -> Body:
    u = random.uniform
    radius = u(0.85, 1.4) if enlarges else u(0.45, 0.9)
    body = Body(clearing=u(0.5, 1), reach=radius)
    body.add(AZURE, inside(radial(random, radius, 0.08, 1.4)), u(0, 2.2) * (1 + 0.25 * texture(random, 2)))
    nuclei = dots(random, int(u(10, 32) * radius), 0.85 * radius, u(0.09, 0.15))
    body.add(CHROMATIN, nuclei, u(0.7, 2.2))
    body.add(AZURE, nuclei, u(0, 2.5))
    pigment = dots(random, random.integers(3, 10), u(0.08, 0.25), 0.09, towards(random, u(0, 0.6) * radius))
    _add_pigment(random, body, pigment)
    return body


def _add_pigment(random: np.random.Generator, body: Body, clump: np.ndarray) -> None:
    """Add golden to black haemozoin, which takes the place of stained matter. It tells a parasite from a platelet."""
    body.stains *= 1 - random.uniform(0.3, 1) * clump
    body.add(PIGMENT, clump, random.uniform(0.8, 3.5))


def _gametocyte(random: np.random.Generator, enlarges: bool) -> Body:
    u = random.uniform
    if crescent := not enlarges and random.random() < 0.65:  # P. falciparum
        length, width, bend = u(1.15, 1.65), u(0.3, 0.48), u(0, 0.35)
        cos, sin = map(float, towards(random, 1))
        along, across = Y * cos + X * sin, X * cos - Y * sin
        distance = (np.abs(along / length) ** 3 + ((across - bend * (along**2 - 0.5)) / width) ** 2) ** 0.5
        body, spread, middle = (
            Body(clearing=1, reach=length, host_size=0.0),
            u(0.25, 0.5),
            (-bend / 2) * np.array([-sin, cos]),
        )
    else:
        spread = u(0.9, 1.5) if enlarges else u(0.65, 0.9)
        distance, middle = radial(random, spread, 0.05, 1.4), np.zeros(2)
        body = Body(clearing=u(0.5, 1), reach=spread)
    shape = inside(distance)
    body.add(AZURE, shape, u(0.5, 1.8) * (1 + u(0.08, 0.25) * texture(random, 1.5)))
    body.add(CHROMATIN, shape, u(0, 0.7 if crescent else 0.35))
    nucleus = radial(random, u(0.2, 0.42), 0.15, 1.8, middle if crescent else towards(random, u(0, 0.7) * spread))
    body.stains[CHROMATIN] += inside(nucleus, 0.6) * shape * u(0.05, 1.1)
    body.stains[PIGMENT] += dots(random, random.integers(12, 55), spread, u(0.03, 0.05), middle) * shape * u(0.6, 1.8)
    return body


def stippling(random: np.random.Generator) -> np.ndarray:
    """Draw fine dots (SIDE, SIDE), such as Schüffner's."""
    return (texture(random, 0.8) - random.uniform(-0.5, 0.8)).clip(0, 2) * random.uniform(0.05, 0.3)


def spicules(random: np.random.Generator) -> np.ndarray:
    """Draw the extra thickness (SIDE, SIDE) of a crenated cell, whose spikes show as dark knobs from above."""
    knobs = (texture(random, random.choice([1.5, 2, 3])) - random.uniform(-0.3, 0.8)).clip(0, 1.5)
    return knobs * random.uniform(0.15, 0.9)


def white_cell(random: np.random.Generator) -> Body:
    """Paint a lymphocyte, a monocyte, a granulocyte or a smudged nucleus."""
    u, kind = (
        random.uniform,
        random.choice(["lymphocyte", "monocyte", "granulocyte", "smudge"], p=[0.3, 0.15, 0.45, 0.1]),
    )
    radius = u(0.95, 1.5) if kind == "lymphocyte" else u(1.3, 2.05)
    body, shape = Body(clearing=1, reach=radius), inside(radial(random, radius, 0.05, 1.25), 0.06)
    if kind == "granulocyte":
        nucleus, angle = np.zeros_like(Y), u(0, 7)
        for _ in range(random.integers(2, 7)):
            angle += u(0.6, 1.5)
            place = u(0.35, 0.55) * radius * np.array([np.sin(angle), np.cos(angle)])
            nucleus = np.maximum(nucleus, inside(radial(random, u(0.22, 0.36) * radius, 0.1, 1.8, place)))
        body.add(CHROMATIN, shape, u(0.05, 0.5) * (1 + u(0.1, 0.7) * texture(random, 0.8)))
        body.add(random.choice([AZURE, PIGMENT]), shape, u(0, 0.3) * (1 + 0.5 * texture(random, 0.8)))
    else:
        share = {"lymphocyte": u(0.72, 1), "monocyte": u(0.55, 0.8), "smudge": 1}[kind]
        place = towards(random, (1 - share) * radius * u(0, 0.9))
        nucleus = inside(radial(random, share * radius, 0.04 if kind == "lymphocyte" else 0.14, 1.4, place), 0.08)
        body.add(AZURE, shape * (kind != "smudge"), u(0.2, 1.6) * (1 + u(0.05, 0.3) * texture(random, 1.5)))
        body.add(CHROMATIN, shape, u(0, 0.35) * (1 + u(0, 0.8) * texture(random, 0.8)))
    grain = 1 + u(0.04, 0.18) * texture(random, random.choice([1.5, 2, 3]))
    strength = u(0.5, 1.2) if kind == "smudge" else log_uniform(random, 0.7, 3)
    body.add(CHROMATIN, nucleus, strength * grain)
    body.add(AZURE, nucleus, strength * u(0, 0.8) * grain)
    return body


def platelet(random: np.random.Generator, radius: float | None = None) -> Body:
    """Paint a platelet: granules in a pale body, with no vacuole and no pigment."""
    u, radius = random.uniform, radius or random.uniform(0.14, 0.48)
    body, distance = Body(clearing=u(0, 0.7), reach=radius), radial(random, radius, u(0.02, 0.16), u(1, 2))
    body.add(AZURE, inside(distance, u(0.15, 0.5)), u(0.1, 0.9))
    granules = log_uniform(random, 0.3, 2) * (1 + u(0.2, 0.6) * texture(random, random.choice([0.8, 1.2, 1.5])))
    middle = inside(distance / u(0.65, 1), u(0.2, 0.7))
    body.add(CHROMATIN, middle, granules)
    body.add(AZURE, middle, granules * u(0, 1) ** 2)
    if random.random() < 0.5:  # on a red cell it presses a pale halo into the haemoglobin
        body.extent = inside(distance / u(1.1, 1.5), 0.4)
    return body


def clump(random: np.random.Generator) -> Body:
    """Paint debris as large as a cell: a giant platelet, a heap of platelets, or a blot."""
    u, kind = random.uniform, random.integers(-1, 3)
    if kind <= 0:
        return platelet(random, u(0.42, 0.85))
    body = Body(clearing=u(0, 1), reach=u(0.6, 1.3))
    if kind == 1:
        heap = cv2.GaussianBlur(dots(random, int(14 * body.reach**2) + 2, 0.8 * body.reach, 0.27), (0, 0), 1)
        body.add(AZURE, heap, u(0.1, 0.7))
        body.add(CHROMATIN, heap, u(0.4, 1.8) * (1 + 0.45 * texture(random, 1.2)))
    else:
        shape = inside(radial(random, body.reach, 0.25, 3), u(0.1, 0.8))
        body.add(random.integers(4), shape, u(0.5, 3) * (1 + u(0, 0.4) * texture(random, random.choice([1.2, 3]))))
    return body


def artefact(random: np.random.Generator) -> Body:
    """Paint something small that can lie on a clean cell and pass for a parasite."""
    u, body, kind = random.uniform, Body(reach=0.2), random.integers(-1, 13)
    if kind < 2:
        return platelet(random)
    if kind == 2:  # precipitate
        grains = dots(random, random.integers(2, 30), u(0.15, 1.8), u(0.03, 0.07))
        body.add(CHROMATIN, grains, u(0.3, 1.5))
        body.add(random.choice([AZURE, GREY]), grains, u(0, 1.5))
    elif kind == 3:  # a Howell-Jolly or Pappenheimer body: a dot with no cytoplasm
        dot = dots(random, random.choice([1, 1, 2, 3]), 0.2, u(0.04, 0.11))
        body.add(CHROMATIN, dot, u(0.1, 1.5))
        body.add(random.choice([AZURE, GREY]), dot, u(0, 1.5))
    elif kind == 4:  # dirt
        shape = inside(radial(random, log_uniform(random, 0.06, 0.4), 0.25, 3), u(0.2, 1))
        body.add(GREY, shape, u(0.3, 2))
        body.add(random.choice([AZURE, PIGMENT]), shape, u(0, 0.7))
    elif kind == 5:  # dust out of focus, with its diffraction ring
        distance = radial(random, u(0.15, 0.6), 0.02)
        body.stains[GREY] += u(0.1, 0.7) * np.exp(-(distance**2).clip(0, 20)) * np.cos(u(0, 5) * distance + u(0, 2))
    elif kind == 6:  # water spots: bright, with a dark rim
        spots = dots(random, random.integers(1, 7), u(0, 0.6), u(0.08, 0.3))
        body.extent, body.clearing = spots, u(0.3, 1)
        body.stains[GREY] += (cv2.GaussianBlur(spots, (0, 0), u(1, 2)) - np.roll(spots, random.integers(2), 0)) * u(
            0.5, 3
        )
    elif kind == 7:  # a fibre or a scratch
        cos, sin = map(float, towards(random, 1))
        line = np.abs(Y * cos + X * sin + 0.06 * texture(random, 7)) / u(0.03, 0.12)
        body.add(
            random.choice([GREY, AZURE, CHROMATIN]), inside(line, 0.8) * inside(radial(random, u(0.4, 2))), u(0.2, 1.3)
        )
    elif kind == 8:  # a haze of stain
        shape = inside(radial(random, u(0.3, 1.3), 0.25, 2), 1.2)
        body.add(random.choice([AZURE, CHROMATIN]), shape, u(0.1, 0.5) * (1 + u(0, 0.4) * texture(random, 2)))
    elif kind in (9, 10):  # a refractile pit, ring or arc. Lenses colour its fringes purple and yellow
        distance = radial(random, u(0.12, 0.45), 0.08, 2.2)
        pit = inside(distance) if random.random() < 0.5 else np.exp(-(((distance - 1) / u(0.2, 0.5)) ** 2).clip(0, 20))
        pit = pit * (1 + u(0, 1) * texture(random, 7)).clip(0, 1.5)
        fringes = (cv2.GaussianBlur(pit, (0, 0), u(1.3, 2.5)) - pit) * random.choice([-1, 1, 1])
        body.stains[GREY] += fringes * u(0.3, 2)
        body.stains[random.choice([CHROMATIN, PIGMENT])] += np.roll(fringes, random.integers(2), 1) * u(-1.5, 2)
        body.extent, body.clearing = pit.clip(0, 1), u(0, 0.8)
    elif kind == 11:  # a ragged crumb of precipitate
        crumb = inside(radial(random, u(0.15, 0.5), 0.2, 2.5), 0.5) * (texture(random, 1.2) - u(-0.2, 0.7)).clip(0, 1)
        body.add(CHROMATIN, crumb, u(0.6, 2))
    else:  # basophilic stippling
        body.add(AZURE, inside(radial(random, 0.7)), 2 * stippling(random))
    return body
