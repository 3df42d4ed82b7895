"""Write labels and overlays."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from ..core.arrays import Array
from ..core.atomic import replacing
from ..core.palette import label_colors
from ..pixels.features import luminance_weights
from ..pixels.source import Pixels

_OVERLAY_SIDE = 2048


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
