"""Train the network that finds what is drawn on a micrograph.

python -m training.screening.marks DATA [--leave-out SET ...] [--out FILE]
"""

import argparse
import string
from pathlib import Path

import cv2
import matplotlib as mpl
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.screening.marks import CELL, MARKS_NETWORK
from napari_pixelclust.smears.screening.specimen import Specimen

from ..common import conv_block, export_onnx, forward, seed_everything, train
from .augment import add_noise, cut_window, log_uniform, recompress, refocus, restain, through_eyepiece, to_density
from .pictures import load_collections

SIDE, BATCH_SIZE, STAMPS = 96, 40, 2500
FONTS = sorted(Path(mpl.get_data_path(), "fonts/ttf").glob("DejaVuS[ae]*[!y].ttf"))
LETTERS = list(string.ascii_letters + 3 * string.digits + "µ.,:-/()%     ")
BURNT_IN = 0.15  # of the height, at the bottom, where some collections have their own scale bars
MIN_COVER, MIN_CONTRAST = 0.2, 18  # fainter ink, in 8-bit levels, may be called either way


class MarksNetwork(nn.Module):
    """From light (n, 3, height, width), with the glass at 1, to logits (n, 1, height / 2, width / 2) of ink."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 32, 4, 4, bias=False), nn.BatchNorm2d(32), nn.ReLU(inplace=True))
        self.narrow = nn.Sequential(nn.Conv2d(32, 16, 1, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
        self.coarse = nn.Sequential(conv_block(16, 16, 2), conv_block(16, 16), conv_block(16, 16, dilation=3))
        self.join = nn.Sequential(conv_block(16, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))

    def forward(self, light):
        fine = self.narrow(self.fine(light - 0.7))
        return self.join(fine + functional.interpolate(self.coarse(fine), scale_factor=2))


def draw_stamp(rng):
    """Return the cover (2, SIDE, SIDE), from 0 to 1, of a mark's ink and of the outline or plate behind it."""
    zoom = int(rng.choice([1, 2, 2, 4]))  # it was drawn before the image was halved
    side, width = SIDE * zoom, max(1, round(log_uniform(rng, 0.7, 7) * zoom))
    ink, behind = np.zeros((2, side, side), np.uint8)
    line, kind = rng.choice([cv2.LINE_8, cv2.LINE_AA]), rng.integers(9)
    start, angle = rng.uniform(0.1, 0.7, 2) * side, rng.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)])
    end = start + along * rng.uniform(20, 90) * zoom
    a, b = start.astype(int), end.astype(int)
    if kind <= 2:
        text, size = "".join(rng.choice(LETTERS, rng.integers(2, 14))), log_uniform(rng, 8, 48) * zoom
        x = int(rng.uniform(-0.2, 0.4) * side)
        if kind:
            canvas = Image.fromarray(ink)
            ImageDraw.Draw(canvas).text((x, a[1]), text, 255, ImageFont.truetype(rng.choice(FONTS), size), "lm")
            ink = np.array(canvas)
        else:
            cv2.putText(
                ink,
                text,
                (x, a[1] + int(size / 3)),
                int(rng.integers(5)),
                size / 28,
                255,
                int(rng.integers(1, 4)),
                line,
            )
        if rng.random() < 0.15:
            cv2.rectangle(behind, np.add(cv2.boundingRect(ink), (-3, -3, 6, 6)).tolist(), 255, -1)
    elif kind == 3:
        cv2.arrowedLine(ink, a, b, 255, width, line, tipLength=rng.uniform(0.1, 0.35))
    elif kind == 4:
        head = (2 * width + rng.uniform(4, 12) * zoom) * along
        across = head[::-1] * (1, -1) * rng.uniform(0.35, 0.7)
        cv2.line(ink, b, (start + head).astype(int), 255, width, line)
        cv2.fillConvexPoly(ink, np.array([start, start + head + across, start + head - across], np.int32), 255, line)
    elif kind == 5:
        cv2.rectangle(ink, a - side // 8, a + (rng.uniform(8, 70, 2) * zoom).astype(int), 255, min(width, 4 * zoom))
    elif kind == 6:
        axes = (rng.uniform(18, 50) * zoom * rng.uniform(0.85, 1.2, 2)).astype(int)
        cv2.ellipse(ink, a, axes, np.degrees(angle), 0, 360, 255, min(width, 3 * zoom), line)
    else:
        b = a + np.array([rng.uniform(25, 120) * zoom, width * rng.uniform(1, 2) - 1], int)
        cv2.rectangle(ink, a, b, 255, -1)
        for x in (a[0], b[0]) if kind == 8 else ():
            cv2.line(ink, (x, a[1] - 4 * zoom), (x, b[1] + 4 * zoom), 255, max(1, width // 2))
    if rng.random() < 0.12:
        behind |= cv2.dilate(ink, np.ones((2 * zoom + 1,) * 2, np.uint8))
    covers = np.stack(
        [cv2.resize(own, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for own in (ink, behind)]
    ) / np.float32(255)
    return covers.transpose(0, 2, 1) if rng.random() < 0.15 else covers


def ink_colour(rng):
    draw = rng.random()
    if draw < 0.3:
        return np.full(3, rng.choice([0, 0, 255, 255, 40]), np.float32)
    return (rng.choice([0, 0, 255, 255, 128], 3) if draw < 0.7 else rng.uniform(0, 255, 3)).astype(np.float32)


def draw_background(rng, collection):
    """Return a window of a micrograph. Most are the darkest of a few, as those are what may pass for ink."""
    picture = collection.pictures[rng.integers(len(collection.pictures))]
    levels = [level[: int((1 - BURNT_IN * (not collection.single_cells)) * len(level))] for level in picture.levels]
    sides = np.full(2, SIDE * log_uniform(rng, 0.8, max(2, np.nan_to_num(picture.diameter) / 10)))
    window = min(
        (cut_window(rng, levels, sides, SIDE) for _ in range(rng.integers(1, 4))), key=lambda w: w[..., 1].min()
    )
    window = add_noise(rng, refocus(rng, restain(rng, to_density(window), (0.6, 3)), 1.5), 4)
    return through_eyepiece(rng, window) if rng.random() < 0.04 else window


def draw_example(rng, collection, stamps):
    """Return light (SIDE, SIDE, 3), and for each 2 x 2 pixels whether they hold ink and whether that counts."""
    image = draw_background(rng, collection).astype(np.float32)
    glass, clean, cover = max(image.max(), 30) * rng.uniform(0.92, 1.15), image, np.zeros((SIDE, SIDE), np.float32)
    if rng.random() < 0.55:
        for own in stamps[rng.integers(len(stamps))][::-1]:
            if own.any():
                image, cover = (
                    cv2.blendLinear(image, np.tile(ink_colour(rng), (SIDE, SIDE, 1)), 1 - own, own),
                    np.maximum(cover, own),
                )
    contrast = cv2.transform(cv2.absdiff(image, clean), np.full((1, 3), 0.5))
    image = cv2.convertScaleAbs(image)
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.3, 0.7))
    if rng.random() < 0.4:
        image = recompress(image, rng.uniform(60, 95))
    cover, contrast = (cv2.resize(own, (SIDE // CELL,) * 2, interpolation=cv2.INTER_AREA) for own in (cover, contrast))
    is_ink = (cover > MIN_COVER) & (contrast > MIN_CONTRAST)
    return image / np.float32(glass), is_ink, is_ink | (cover == 0)


def fit(collections, rng, steps):
    collections = [
        own for own in collections if own.specimen in (Specimen.THIN_FILM, Specimen.PAP_SMEAR, Specimen.THICK_FILM)
    ]
    chances = np.array([own.weight * (0.3 if own.specimen == Specimen.THICK_FILM else 1) for own in collections])
    stamps, model = [draw_stamp(rng) for _ in range(STAMPS)], MarksNetwork()

    def batch_loss(_):
        drawn = rng.choice(len(collections), BATCH_SIZE, p=chances / chances.sum())
        examples = zip(*(draw_example(rng, collections[i], stamps) for i in drawn), strict=True)
        light, is_ink, counts = (torch.from_numpy(np.stack(own)) for own in examples)
        logits = forward(model, light.permute(0, 3, 1, 2))[:, 0]
        losses = functional.binary_cross_entropy_with_logits(logits, is_ink.float(), counts.float(), reduction="none")
        worst_false = (losses * ~is_ink.any(2, True).any(1, True)).flatten(1).topk(6).values  # of clean windows
        return 10 * losses.mean() + 0.3 * worst_false.mean()

    return train(model, batch_loss, steps, learning_rate=1e-2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--leave-out", nargs="*", default=(), metavar="SET")
    parser.add_argument("--out", type=Path, default=MARKS_NETWORK)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = seed_everything(args.seed)
    model = fit(load_collections(args.data, rng, args.leave_out), rng, args.steps)
    export_onnx(model, torch.rand(1, 3, SIDE, SIDE), args.out, ["ink"], any_size=True)


if __name__ == "__main__":
    main()
