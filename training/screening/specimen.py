"""Train the network that names the specimen, tells a crop from a field and gauges the size of cells.

python -m training.screening.specimen DATA [--leave-out SET ...] [--out FILE]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.screening.specimen import SPECIMEN_NETWORK, Specimen, network_input
from napari_pixelclust.smears.screening.views import VIEW_SIDE

from ..common import conv_block, export_onnx, forward, seed_everything, train
from .augment import (
    add_noise,
    cut_window,
    log_uniform,
    recompress,
    refocus,
    restain,
    through_eyepiece,
    to_density,
)
from .pictures import clouds, load_collections

BATCH_SIZE = 48
SHARES = (0.3, 0.36, 0.11, 0.2, 0.03)  # of each Specimen in a batch
MIN_FIELD_SIDE = {Specimen.THIN_FILM: 2.4, Specimen.PAP_SMEAR: 9}  # in diameters; a smaller window may be either
MIN_WINDOW_SIDE = {Specimen.THIN_FILM: 1.8, Specimen.PAP_SMEAR: 4}
MAX_WINDOW_SIDE = {Specimen.THIN_FILM: 45, Specimen.PAP_SMEAR: 90}
MIN_DENSITY = 0.06  # a window of a real field with nothing darker is bare glass


class SpecimenNetwork(nn.Module):
    """From views (n, 3, 96, 96) to the logits of `Specimen`, that of a crop, and log2 diameter with its log spread."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 16, 4, 2, 1, bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(inplace=True),
            conv_block(16, 24, 2),
            conv_block(24, 24),
            conv_block(24, 48, 2),
            conv_block(48, 48),
            conv_block(48, 64, 2),
        )
        self.head = nn.Sequential(nn.Linear(192, 80), nn.ReLU(), nn.Linear(80, len(Specimen) + 3))

    def forward(self, images):
        white = functional.avg_pool2d(images, 4).amax((2, 3), keepdim=True)
        darkness = 1 - images / (white + 0.02)
        darkness = darkness - darkness.mean((2, 3), keepdim=True) / 2
        maps = self.features(darkness / (darkness.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.03))
        pooled = torch.cat([maps.mean((2, 3)), maps.amax((2, 3)), maps[:, :, 2:4, 2:4].mean((2, 3))], 1)
        return tuple(self.head(pooled).split([len(Specimen), 1, 2], 1))


def field_window(rng, collection, picture):
    """Return the density of a window of a field, and its side in the field's pixels."""
    specimen, room = collection.specimen, min(picture.levels[0].shape[:2])
    side = log_uniform(rng, *(limit[specimen] * picture.diameter for limit in (MIN_WINDOW_SIDE, MAX_WINDOW_SIDE)))
    if side > room and rng.random() < 0.6:
        side = room * rng.uniform(0.5, 1)
    aspect = log_uniform(rng, 1, 1.5) ** (rng.random() < 0.4)
    repeats = int(min(np.ceil(side / room), 4))  # smaller cells than any field has are shown in a mosaic
    sides = np.minimum(np.array([1 / aspect**0.5, aspect**0.5]) * side / repeats, picture.levels[0].shape[:2])
    parts = [cut_window(rng, picture.levels, sides, VIEW_SIDE // repeats) for _ in range(repeats**2)]
    window = np.vstack([np.hstack(parts[row::repeats]) for row in range(repeats)])
    return to_density(window), repeats * np.sqrt(sides.prod())


def draw_example(rng, collection):
    """Return a view, its specimen, whether it is a crop, and its cells' diameter. NaN stands for unknown."""
    picture, specimen = collection.pictures[rng.integers(len(collection.pictures))], collection.specimen
    shape, is_crop, diameter = np.array(picture.levels[0].shape[:2]), 0.0, np.nan
    if collection.single_cells:
        density = to_density(cut_window(rng, picture.levels, shape * rng.uniform(0.85, 1.1, 2), VIEW_SIDE))
        is_crop = np.nan if collection.name == "cdetector" and shape.max() > 130 else 1.0  # the larger ones are heaps
    elif len(picture.crops) and rng.random() < 0.14:
        *centre, side = picture.crops[rng.integers(len(picture.crops))]
        sides, centre = side * rng.uniform(0.9, 1.35, 2), np.array(centre) + rng.normal(0, 0.05 * side, 2)
        density, is_crop = to_density(cut_window(rng, picture.levels, sides, VIEW_SIDE, centre)), 1.0
    elif specimen in MIN_FIELD_SIDE:
        density, side = field_window(rng, collection, picture)
        diameter = picture.diameter * VIEW_SIDE / side
        is_crop = 0.0 if side >= MIN_FIELD_SIDE[specimen] * picture.diameter else np.nan
        if specimen == Specimen.PAP_SMEAR and rng.random() < 0.25:  # a thicker smear
            density = density + rng.uniform(0.3, 1) * to_density(
                cut_window(rng, picture.levels, np.full(2, side), VIEW_SIDE)
            )
        if diameter < 16 and rng.random() < 0.15:  # a sparse one
            gaps = clouds(rng, density.shape[:2], max(6, 2.5 * diameter)) - rng.uniform(0, 1)
            density = np.maximum(density - np.percentile(density[::4, ::4], 20), 0) * (6 * gaps).clip(0, 1)[..., None]
        if cv2.blur(density, (3, 3)).max() < MIN_DENSITY:
            specimen, is_crop, diameter = Specimen.BLANK, 0.0, np.nan
    else:
        sides = log_uniform(rng, max(85, shape.min() / 7), 1.3 * shape.min()) * rng.uniform(0.85, 1.15, 2)
        window = cut_window(rng, picture.levels, sides, VIEW_SIDE)
        density = to_density(window)
        if cv2.blur(density, (3, 3)).max() < MIN_DENSITY:
            specimen = Specimen.BLANK

    view = restain(rng, density, (0.7, 1.5) if collection.name == "nih_crops" else (0.45, 2.4))
    if is_crop == 1 and rng.random() < 0.5:  # crops are often tiny
        view = cv2.resize(cv2.resize(view, (int(rng.integers(28, 80)),) * 2), view.shape[:2])
    view = add_noise(rng, refocus(rng, view, np.fmin(3, diameter / 7)), 25 if specimen == Specimen.BLANK else 6)
    if rng.random() < 0.15:
        view = recompress(view, rng.uniform(40, 90))
    if rng.random() < 0.07:
        view = through_eyepiece(rng, view)
    return view, specimen, is_crop, diameter


def fit(collections, rng, steps):
    totals = np.bincount([own.specimen for own in collections], [own.weight for own in collections])
    chances = [SHARES[own.specimen] * own.weight / totals[own.specimen] for own in collections]
    model = SpecimenNetwork()

    def batch_loss(_):
        drawn = rng.choice(len(collections), BATCH_SIZE, p=chances)
        views, *truth = zip(*(draw_example(rng, collections[i]) for i in drawn), strict=True)
        specimens, crops, diameters = torch.tensor(np.array(truth, np.float32))
        logits, crop_logits, sizes = forward(model, torch.from_numpy(network_input(np.stack(views))))
        known, sized = ~crops.isnan(), ~diameters.isnan()
        errors, log_spreads = sizes[sized, 0] - diameters[sized].log2(), sizes[sized, 1].clamp(min=-2.5)
        return (
            functional.cross_entropy(logits, specimens.long(), label_smoothing=0.02)
            + functional.binary_cross_entropy_with_logits(crop_logits[known, 0], crops[known])
            + 0.25 * (errors.abs() / log_spreads.exp() + log_spreads).sum() / BATCH_SIZE
        )

    return train(model, batch_loss, steps, learning_rate=5e-3, weight_decay=0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--leave-out", nargs="*", default=(), metavar="SET")
    parser.add_argument("--out", type=Path, default=SPECIMEN_NETWORK)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = seed_everything(args.seed)
    model = fit(load_collections(args.data, rng, args.leave_out), rng, args.steps)
    export_onnx(model, torch.rand(1, 3, VIEW_SIDE, VIEW_SIDE), args.out, ["specimen", "crop", "size"])


if __name__ == "__main__":
    main()
