"""Train the network that looks again at what the finder proposes, and tells how abnormal a nucleus looks."""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import logit
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.cervical.detection.finder import DIAMETER, find_nuclei
from napari_pixelclust.smears.cervical.detection.judge import (
    FINDER_SHARE,
    JUDGE_CHANNELS,
    JUDGE_FEATURES,
    JUDGE_SIDE,
    JUDGE_SPAN,
    judge_input,
)
from napari_pixelclust.smears.cervical.detection.nucleus_shapes import outline_nuclei
from training.cervical.augment import as_batch, photographed, random_window, restained
from training.cervical.composite import Pools
from training.cervical.data import NORMAL_GRADES, Scene
from training.cervical.models import Encoder, Job, save, train
from training.common import forward

BATCH_SIZE = 48
MAX_PLAIN_LEUKOCYTES = 25  # of a field


class Judge(nn.Module):
    """Return the log odds of a nucleus, of an epithelial one and of an abnormal one, and the layer before them."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(JUDGE_CHANNELS, (16, 32, 48, 64), densities=1)
        self.summary = nn.Sequential(nn.Dropout(0.15), nn.Linear(128, JUDGE_FEATURES), nn.ReLU())
        self.head = nn.Linear(JUDGE_FEATURES, 3)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        deep = self.encoder(images)[-1]
        features = self.summary(torch.cat([deep.mean((2, 3)), deep[:, :, 1:3, 1:3].mean((2, 3))], 1))
        return self.head(features), features


def _proposals(scene: Scene, weights: Path, random: np.random.Generator) -> list[tuple]:
    """Return what the finder proposes, as scene, centre, diameter, true calls (3,) and the finder's log odds (3,)."""
    zoom = DIAMETER / scene.diameter * np.exp(random.normal(0, 0.12))
    peaks = find_nuclei(
        cv2.resize(scene.pyramid.levels[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), weights
    )
    peaks = peaks.where((peaks.epithelial > 0.05) | (random.permutation(len(peaks.centres)) < MAX_PLAIN_LEUKOCYTES))
    centres, found = (peaks.centres + 0.5) / zoom - 0.5, []
    shapes = outline_nuclei(scene.pyramid, centres, peaks.diameters / zoom, weights)
    priors = FINDER_SHARE * logit(np.column_stack([peaks.nucleus, peaks.epithelial]).clip(1e-3, 1 - 1e-3))
    apart = cdist(centres, scene.table[:, :2]) / np.maximum(scene.table[:, 2], 0.8 * scene.diameter)
    for shape, prior, row in zip(shapes, priors, apart, strict=True):
        calls = scene.table[row.argmin(), 3:] if row.min() < 0.5 else (np.nan if scene.set.startswith("cric") else 0, 0)
        found.append((scene, shape.centre, shape.diameter, (*calls, np.nan), (*prior, 0)))
    return found


def train_judge(scenes: list[Scene], job: Job, random: np.random.Generator) -> None:
    fields = [each for scene in scenes if scene.set != "herlev" for each in _proposals(scene, job.path.parent, random)]

    def proposed(name: str):
        return (each for each in fields if each[0].set.startswith(name))

    def graded(name: str, abnormal: bool):
        return (
            (scene, n.centre, n.diameter, (np.nan, np.nan, abnormal), (0, 0, 0))
            for scene in scenes
            if scene.set.startswith(name)
            for n in scene.nuclei
            if n.grade and (n.grade not in NORMAL_GRADES) == abnormal
        )

    # Each collection gives as many normal cells as abnormal ones, so that knowing the collection tells nothing.
    shares = {"cric": 0.13, "herlev": 0.06, "painted": 0.01}
    pools = Pools(
        *(
            (share, proposed(name))
            for name, share in {"cric": 0.32, "isbi": 0.11, "bttfa": 0.13, "painted": 0.04}.items()
        ),
        *((share, graded(name, abnormal)) for name, share in shares.items() for abnormal in (False, True)),
    )

    def example() -> tuple:
        scene, centre, diameter, calls, prior = pools.draw(random)
        diameter *= np.exp(random.normal(0, 0.06))
        window = random_window(
            random, centre + random.normal(0, 0.04 * diameter, 2), JUDGE_SPAN * diameter, JUDGE_SIDE, 0.04
        )
        density = photographed(random, restained(random, scene.pyramid.cut(window, extend=True), 0.35), 1.3)
        is_unknown = np.isfinite(calls[2]) and random.random() < (0.6 if scene.set == "herlev" else 0.3)
        size = None if is_unknown else diameter / scene.diameter * np.exp(random.normal(0, 0.1))
        return judge_input(density, size), calls, prior

    model = Judge()

    def batch_loss(step: int) -> torch.Tensor:
        inputs, calls, priors = zip(*(example() for _ in range(BATCH_SIZE)), strict=True)
        calls, priors = (torch.tensor(np.array(values), dtype=torch.float32) for values in (calls, priors))
        found, soft = forward(model, as_batch(inputs))[0] + priors, 0.02 + 0.96 * calls.nan_to_num()
        return functional.binary_cross_entropy_with_logits(found, soft, calls.isfinite().float()) * 3

    save(train(model, batch_loss, job), (JUDGE_CHANNELS, JUDGE_SIDE, JUDGE_SIDE), job.path, ["log_odds", "features"])
