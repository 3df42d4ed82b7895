"""Train the sizer and the cell finder. Both see painted films alone, so every real set is new to them."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.malaria.detection import finder, size
from napari_pixelclust.smears.malaria.detection.field import DIAMETER

from ..common import conv_block, export_onnx, forward, seed_everything, train
from .bodies import log_uniform, texture
from .camera import photograph, restaining, uneven_glass
from .painting import FILM_SIDE, Bank, PaintedFilm, paint_film, pick

FILMS = 1200
CROP = 96  # in the finder's input pixels
CENTRE_SIGMA = 1.25  # in its maps' pixels


class Finder(nn.Module):
    """A U-Net whose maps have half the size of its input."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(3, 16, 4, 2, 1, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
        self.fine = nn.Sequential(stem, conv_block(16, 16))
        self.middle = nn.Sequential(conv_block(16, 32, 2), conv_block(32, 32))
        self.coarse = nn.Sequential(conv_block(32, 64, 2), conv_block(64, 64), conv_block(64, 32))
        self.middle_up = nn.Sequential(conv_block(32, 32), conv_block(32, 16))
        self.fine_up = nn.Sequential(conv_block(16, 16), nn.Conv2d(16, 5, 3, padding=1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        fine = self.fine(images)
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2))
        return self.fine_up(fine + functional.interpolate(middle, scale_factor=2))


class Sizer(nn.Module):
    """Gives a window's share of belief in each diameter, and in none. While training it gives their logarithms."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_block(3, 16, 2), conv_block(16, 32, 2), conv_block(32, 32), conv_block(32, 48, 2), conv_block(48, 48)
        )
        self.head = nn.Sequential(nn.Linear(96, 64), nn.ReLU(), nn.Linear(64, len(size.OCTAVES) + 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = self.body(images).flatten(2)
        scores = self.head(torch.cat([maps.mean(2), maps.amax(2)], 1)).float()
        return scores.log_softmax(1) if self.training else scores.softmax(1)


def _view(random: np.random.Generator, zoom: float, side: int, slack: float) -> np.ndarray:
    """Draw the affine map from a window's pixels to a film's, turned at random."""
    centre = FILM_SIDE / 2 + random.uniform(-slack, slack, 2)
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), random.uniform(0, 360), 1 / zoom)
    matrix[:, 2] += centre - side / 2
    return matrix


def _warped(plane: np.ndarray, matrix: np.ndarray, side: int, kind: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.warpAffine(plane, matrix, (side, side), flags=kind | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)


def finder_sample(random: np.random.Generator, film: PaintedFilm, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an input (3, CROP, CROP) and its target maps (5, CROP / 2, CROP / 2). `half` is the film at half size."""
    zoom = log_uniform(random, 0.8, 1.22)
    matrix = _view(random, zoom, 2 * CROP, max(0, FILM_SIDE / 2 - 1.35 * CROP / zoom))
    on_half = matrix / [1, 1, 2]
    on_half[:, 2] += matrix[:, :2].sum(axis=1) / 4 - 0.25  # pixel centres move when a grid is halved
    stain = restaining(random, film.host, 0.2)
    density = cv2.transform(_warped(half.astype(np.float32), on_half, CROP), stain)
    density, host = photograph(random, density, stain @ film.host, 1.8, 2.0)
    density += uneven_glass(random, host, CROP) - host * random.uniform(0, 0.4) * (random.random() < 0.15)
    cells, platelets = (
        _warped(plane, on_half * 2 + [0, 0, 0.5], CROP, cv2.INTER_NEAREST)
        for plane in (film.cells, film.platelets.view(np.uint8))
    )
    if random.random() < 0.15:  # the edge of an eyepiece
        y, x = np.indices((CROP, CROP)) - CROP / 2
        outside = y * np.sin(angle := random.uniform(0, 7)) + x * np.cos(angle) > random.uniform(10, 45)
        density[outside], cells[outside], platelets[outside] = 0, 0, 0
    typical = max(float(host.mean()), 0.02) * log_uniform(random, 0.5, 1.6 if random.random() < 0.9 else 4)
    return finder.finder_input(density / np.float32(typical)), _targets(cells, platelets)


def _targets(cells: np.ndarray, platelets: np.ndarray) -> np.ndarray:
    rows, columns = (np.indices(cells.shape, np.float32) - 0.5) / 2
    areas = np.bincount(cells.ravel())
    y, x = (np.bincount(cells.ravel(), axis.ravel()) / np.maximum(areas, 1) for axis in (rows, columns))
    marked = np.flatnonzero(areas[1:] >= 25) + 1
    along_y, along_x = (np.exp(-0.5 * ((np.arange(CROP // 2) - at[marked, None]) / CENTRE_SIGMA) ** 2) for at in (y, x))
    centres = np.minimum(along_y.T @ along_x, 1)
    radius, covered = DIAMETER / 2 / finder.MAP_STEP, cells > 0
    steps = [(at.take(cells) - axis) * covered / radius for at, axis in ((y, rows), (x, columns))]
    maps = [
        cv2.resize(plane.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for plane in (covered, platelets, *steps)
    ]
    return np.array([centres, *maps[:2], *(step / np.maximum(maps[0], 0.25) for step in maps[2:])], np.float32)


def finder_loss(maps: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    odds = functional.binary_cross_entropy_with_logits(maps[:, :3], targets[:, :3], reduction="none").mean((0, 2, 3))
    covered = targets[:, finder.COVER, None] > 0
    steps = (functional.smooth_l1_loss(maps[:, 3:], targets[:, 3:], reduction="none", beta=0.1) * covered).mean()
    return 6 * odds[finder.CENTRE] + odds[finder.COVER] + 3 * odds[finder.PLATELET] + 3 * steps


def sizer_sample(random: np.random.Generator, film: PaintedFilm, pyramid: list) -> tuple[np.ndarray, np.ndarray]:
    """Return a window of log light, and the shares of belief that it should get."""
    octave = random.uniform(2.4, 5.3) if random.random() < 0.65 else random.uniform(1, 8)
    zoom = 2**octave / DIAMETER
    level = int(np.clip(np.round(-np.log2(zoom)), 0, len(pyramid) - 1))
    matrix = _view(random, zoom, size.WINDOW, 130) / 2**level
    covered = _warped(film.cells, matrix * 2**level, size.WINDOW, cv2.INTER_NEAREST) > 0
    density = _warped(pyramid[level].astype(np.float32), matrix, size.WINDOW)
    if random.random() < 0.07:  # bare glass, or the grain within something large
        grain = texture(random, random.choice([0.8, 1.2, 2, 3]), size.WINDOW) * log_uniform(random, 0.005, 0.3)
        density, covered = (0.3 + grain[..., None]) * film.host, covered & False
    density = photograph(random, density, film.host, 0.5 + 4 * zoom, 1.5)[0]
    density += log_uniform(random, 0.3, 5) * uneven_glass(random, film.host, size.WINDOW)
    shares = np.exp(-0.5 * ((size.OCTAVES - octave) / 0.14) ** 2) / (0.14 * size.BINS_AN_OCTAVE * np.sqrt(2 * np.pi))
    shares *= min(1, covered.sum() / (0.6 * 4**octave)) / max(1, shares.sum())
    return -density, np.append(shares, max(0, 1 - shares.sum())).astype(np.float32)


def _pyramid(density: np.ndarray) -> list[np.ndarray]:
    levels = [density]
    for _ in range(4):
        half = cv2.resize(levels[-1].astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        levels.append(half.astype(np.float16))
    return levels


def train_finder(random: np.random.Generator, films: list, steps: int, path: Path) -> None:
    model = Finder()

    def batch_loss(_: int) -> torch.Tensor:
        samples = [
            finder_sample(random, film, pyramid[1]) for film, pyramid in (pick(random, films) for _ in range(12))
        ]
        images, targets = (torch.from_numpy(np.array(part)) for part in zip(*samples, strict=True))
        return finder_loss(forward(model, images), targets)

    export_onnx(train(model, batch_loss, steps, 6e-3), torch.zeros(1, 3, CROP, CROP), path, ["maps"], any_size=True)


def train_sizer(random: np.random.Generator, films: list, steps: int, path: Path) -> None:
    model = Sizer()

    def batch_loss(_: int) -> torch.Tensor:
        windows, shares = map(
            np.array, zip(*(sizer_sample(random, *pick(random, films)) for _ in range(32)), strict=True)
        )
        logs = forward(model, torch.from_numpy(size.sizer_input(windows)))
        return -(logs * torch.from_numpy(shares)).sum(1).mean()

    export_onnx(train(model, batch_loss, steps, 5e-3), torch.zeros(1, 3, size.WINDOW, size.WINDOW), path, ["shares"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--finder-steps", type=int, default=5000, help="0 leaves the finder as it is")
    parser.add_argument("--sizer-steps", type=int, default=2500, help="0 leaves the sizer as it is")
    args = parser.parse_args()
    random = seed_everything(args.seed)
    bank = Bank(random)
    films = [(film := paint_film(random, bank), _pyramid(film.density)) for _ in range(FILMS)]
    if args.finder_steps:
        train_finder(seed_everything(args.seed), films, args.finder_steps, finder.FINDER)
    if args.sizer_steps:
        train_sizer(seed_everything(args.seed), films, args.sizer_steps, size.SIZER)


if __name__ == "__main__":
    main()
