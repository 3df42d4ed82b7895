"""Write labels, overlays and sheets of thumbnails."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw

from ..core.arrays import Array
from ..core.atomic import replacing
from ..core.palette import label_colors
from ..pixels.features import luminance_weights
from ..pixels.source import Pixels

_OVERLAY_SIDE = 2048
_SHEET_COLUMNS, _TILE_SIDE, _CAPTION, _GAP = 5, 240, 20, 4


def write_labels(labels: Array, path: Path) -> None:
    with replacing(path) as temporary:
        tifffile.imwrite(temporary, labels, photometric="minisblack", compression="zlib", compressionargs={"level": 1})


def write_overlay(pixels: Pixels, labels: Array, path: Path) -> None:
    """A picture of the labels' colours over the image in grey: the middle plane of a stack, thinned if it is large."""
    labels = np.atleast_2d(labels)
    step = -(-max(labels.shape[-2:]) // _OVERLAY_SIDE)
    plane = (*(side // 2 for side in labels.shape[:-2]), slice(None, None, step), slice(None, None, step))
    channels = pixels.array.reshape(*labels.shape, -1)[plane]
    labels = labels[plane]
    grey = np.where(labels[..., None] > 0, channels, 0) @ luminance_weights(channels.shape[-1])
    low, high = np.percentile(grey[:: 1 + len(grey) // 256], [0.1, 99.9])
    shade = ((grey - low) * (127 / (high - low or 1))).clip(0, 127).astype(np.uint8)
    tints = (np.vstack([[0, 0, 0], label_colors(max(int(labels.max()), 1))]) * 128).astype(np.uint8)
    with replacing(path) as temporary:
        Image.fromarray(tints.take(labels, axis=0) + shade[..., None]).save(temporary, compress_level=1)


def write_sheet(pictures: Sequence[tuple[str, Array]], path: Path) -> None:
    """RGB pictures of one shape in rows, each under its caption."""
    rows, columns, _ = pictures[0][1].shape
    size = [max(1, side * _TILE_SIDE // max(rows, columns)) for side in (columns, rows)]
    width, height, across = _TILE_SIDE + _GAP, size[1] + _CAPTION + _GAP, min(len(pictures), _SHEET_COLUMNS)
    sheet = Image.new("RGB", (across * width + _GAP, math.ceil(len(pictures) / across) * height), "white")
    for number, (caption, picture) in enumerate(pictures):
        left, top = number % across * width + _GAP, number // across * height
        ImageDraw.Draw(sheet).text((left, top + 2), caption, "black", font_size=14)
        sheet.paste(
            Image.fromarray(picture).resize((size[0], size[1]), Image.Resampling.NEAREST), (left, top + _CAPTION)
        )
    with replacing(path) as temporary:
        sheet.save(temporary, compress_level=1)
