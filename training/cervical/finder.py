"""Train the network that finds nuclei and their kind, and the one that finds the magnification."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.cervical.detection.finder import DIAMETER, FINDER_FEATURES
from napari_pixelclust.smears.cervical.detection.scale import SCALE_SIDE
from training.cervical.augment import as_batch, photographed, random_window, restained
from training.cervical.composite import Pools, free_cells, laid_at, nuclei_in, seen_through
from training.cervical.data import Scene
from training.cervical.models import Encoder, Job, UNet, save, train
from training.common import forward

BATCH_SIZE, SIDE = 16, 96
HIGH_GRADES = ("ASC-H", "HSIL", "SCC")
_ROWS, _COLUMNS = (2 * axis.astype(np.float32) + 0.5 for axis in np.ogrid[: SIDE // 2, : SIDE // 2])


def _places(scenes: list[Scene]) -> Pools:
    def nuclei(*sets: str):
        return [(scene, n) for scene in scenes if scene.set.startswith(sets) for n in scene.nuclei if n.is_nucleus == 1]

    cric = nuclei("cric")
    return Pools(
        (0.3, (pair for pair in cric if pair[1].grade)),
        (0.08, (pair for pair in cric if pair[1].grade not in ("", "NILM"))),
        (0.09, (pair for pair in cric if pair[1].grade in HIGH_GRADES)),
        (0.1, cric),
        (0.17, nuclei("isbi")),
        (0.19, nuclei("bttfa")),
        (0.09, nuclei("painted")),
    )


def _field(random: np.random.Generator, places: Pools, free: Pools, diameter: float, side: int) -> tuple:
    """Return a window in which a usual nucleus has `diameter`, the table of its nuclei, and its scene."""
    scene, nucleus = places.draw(random)
    width = side * scene.diameter / diameter
    centre = nucleus.centre + random.uniform(-0.45, 0.45, 2) * width
    if random.random() < 0.15:  # dirt and mucus lie far from any nucleus too
        centre = random.random(2) * scene.pyramid.shape
    window = random_window(random, centre.clip(0, scene.pyramid.shape), width, side, 0.07)
    density, tables = seen_through(random, scene, window), [nuclei_in(scene, window)]
    for _ in range(random.choice([0, 0, 0, 0, 0, 1, 2, 3])):
        added, row = laid_at(random, free.draw(random), random.uniform(0, side, 2), diameter, side)
        if all((np.hypot(*(t[:, :2] - row[:, :2]).T) > 0.4 * (t[:, 2] + row[:, 2])).all() for t in tables):
            density = density + added
            tables.append(row)
    return photographed(random, restained(random, density)), np.concatenate(tables), scene


def _targets(table: np.ndarray, is_complete: bool) -> np.ndarray:
    """Return six maps at half size: a peak on each nucleus and on each epithelial one, log size, and their weights."""
    near = (np.abs(table[:, :2] - SIDE / 2) < SIDE / 2 + 8).all(axis=1)
    table = np.vstack([table[near], [-99, -99, DIAMETER, 0, 0]]).astype(np.float32)
    y, x, diameter = table[:, :3].T[..., None, None]
    squares = ((_ROWS - y) ** 2 + (_COLUMNS - x) ** 2) / (1 + 0.12 * diameter) ** 2
    nearest, squares = table[squares.argmin(axis=0)], squares.min(axis=0)
    peak, calls = np.exp(-squares / 2), np.moveaxis(nearest[..., 3:], 2, 0)
    peaks = np.minimum(1.15 * peak, 1) * np.nan_to_num(calls)
    weights = np.where(np.isnan(calls) & (squares < 9), np.float32(0), 1 + 2 * peaks)
    if not is_complete:  # an unmarked nucleus may well be epithelial
        weights[1] *= np.where(peaks[1] > 0.02, 1, 0.6)
    return np.stack([*peaks, np.log(nearest[..., 2] / DIAMETER), *weights, peaks[0] * (1 + 2 * (calls[1] == 1))])


class Finder(UNet):
    """Return the log odds of the two peaks and the log size. Once trained, its last layer follows them."""

    def __init__(self) -> None:
        super().__init__(3, (FINDER_FEATURES, 48, 64, 80), 3, full_size=False)
        self.head.bias.data = torch.tensor([-3.0, -3, 0])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.features(images)
        return self.head(features) if self.training else torch.cat([self.head(features), features], 1)


def train_finder(scenes: list[Scene], job: Job, random: np.random.Generator) -> None:
    places, free = _places(scenes), free_cells(scenes)
    model = Finder()

    def batch_loss(step: int) -> torch.Tensor:
        drawn = [
            _field(random, places, free, DIAMETER * np.exp(random.normal(0, 0.18)), SIDE) for _ in range(BATCH_SIZE)
        ]
        found = forward(model, as_batch([density for density, _, _ in drawn]))
        truth = np.stack([_targets(table, not scene.set.startswith("cric")) for _, table, scene in drawn])
        truth, weights = torch.from_numpy(truth).float().split(3, dim=1)
        peaks = functional.binary_cross_entropy_with_logits(
            found[:, :2], truth[:, :2], weights[:, :2], reduction="none"
        )
        sizes = ((found[:, 2] - truth[:, 2]).abs() * weights[:, 2]).mean()
        return 10 * (0.6 * peaks[:, 0].mean() + 1.4 * peaks[:, 1].mean() + 0.5 * sizes)

    save(train(model, batch_loss, job), (3, SIDE, SIDE), job.path, ["nuclei"], any_size=True)


class ScaleNetwork(nn.Module):
    """Return the log of a window's usual diameter over `DIAMETER`, and the log of that guess's mean error."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.head = (
            Encoder(3, (16, 32, 48, 64)),
            nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 2)),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        deep = self.encoder(images)[-1]
        return self.head(torch.cat([deep.mean((2, 3)), deep.amax((2, 3))], 1))


def train_scale(scenes: list[Scene], job: Job, random: np.random.Generator) -> None:
    places, free, model = _places(scenes), free_cells(scenes), ScaleNetwork()

    def batch_loss(step: int) -> torch.Tensor:
        count = 2 * BATCH_SIZE
        truth = np.where(random.random(count) < 0.5, random.uniform(-2, 2.2, count), random.normal(-0.3, 0.5, count))
        windows = [_field(random, places, free, DIAMETER * np.exp(log), SCALE_SIDE)[0] for log in truth]
        guess, log_error = forward(model, as_batch(windows)).T
        return ((guess - torch.from_numpy(truth).float()).abs() * torch.exp(-log_error) + log_error).mean()

    save(train(model, batch_loss, job), (3, SCALE_SIDE, SCALE_SIDE), job.path, ["scale"])
