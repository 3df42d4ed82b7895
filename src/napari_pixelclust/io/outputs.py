"""Write labels, overlays and sheets of thumbnails."""

import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageDraw

from ..core.arrays import Array
from ..core.image_file import ImageFile
from ..pixels.features import luminance_weights
from ..pixels.middle_plane import middle_plane
from ..pixels.source import Pixels
from ..storage.atomic import replacing
from .palette import label_colors
from .readers.conventions import PLACEMENTS_KEY

PreviewPart = tuple[int, int, Array, Array]  # its first row and column, its luminance and its labels

_OVERLAY_SIDE = 2048
_CONTRAST_PERCENTILES = (0.1, 99.9)
_SHEET_COLUMNS, _TILE_SIDE, _CAPTION, _GAP = 5, 240, 20, 4


def write_labels(labels: Array, path: Path, axes: str, image: ImageFile) -> None:
    """Write labels, with an axis for each letter of `axes`, as a TIFF that lies on `image`.

    ImageJ's form is used where that says more and can hold them.
    """
    pixel_size = image.pixel_size
    described: dict[str, Any] = {"metadata": {"axes": axes.replace("I", "Q")}}
    if image.placements:
        described["metadata"][PLACEMENTS_KEY] = json.dumps(image.placements)
    if (pixel_size or len(axes) > 2) and axes in ("YX", "ZYX", "TYX", "TZYX") and labels.itemsize <= 2:
        described["imagej"] = True
        if pixel_size:
            described["resolution"] = 1 / pixel_size["X"], 1 / pixel_size["Y"]
            described["metadata"] |= {"unit": "um"} | ({"spacing": pixel_size["Z"]} if "Z" in pixel_size else {})
    elif pixel_size:
        described |= {"resolution": (1e4 / pixel_size["X"], 1e4 / pixel_size["Y"]), "resolutionunit": "centimeter"}
    with replacing(path) as temporary:
        packing: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
        tifffile.imwrite(temporary, labels, photometric="minisblack", **packing, **described)


class Preview:
    """The middle plane of an image and of its labels, subsampled if it is large. It is put together from windows."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = (1,) * (2 - len(shape)) + shape
        *self._middle, _, subsampled = middle_plane(self._shape, _OVERLAY_SIDE)
        self._step = subsampled.step

    def part_in(self, where: tuple[slice, ...], pixels: Pixels, labels: Array) -> PreviewPart | None:
        """Cut out what a window adds, if it meets the plane. `pixels` and `labels` have the window's shape."""
        labels, starts = np.atleast_2d(labels), [0] * (2 - len(where)) + [part.start for part in where]
        middle = [place - start for place, start in zip(self._middle, starts, strict=False)]
        if not all(0 <= place < side for place, side in zip(middle, labels.shape, strict=False)):
            return None
        plane: tuple[Any, ...] = (*middle, *(slice(-start % self._step, None, self._step) for start in starts[-2:]))
        channels = pixels.array.reshape(*labels.shape, -1)[plane]
        with np.errstate(all="ignore"):
            grey = channels.astype(np.float32) @ luminance_weights(channels.shape[-1]).astype(np.float32)
        top, left = (-(-start // self._step) for start in starts[-2:])
        return top, left, np.where(np.isfinite(grey), grey, np.nan), labels[plane].copy()

    def overlay(self, parts: Sequence[PreviewPart | None]) -> Image.Image:
        """Join the parts, and draw the labels' colours over the image in grey."""
        shape = [-(-side // self._step) for side in self._shape[-2:]]
        grey, labels = np.zeros(shape, np.float32), np.zeros(shape, np.uint16)
        for top, left, part, own in filter(None, parts):
            where = slice(top, top + own.shape[0]), slice(left, left + own.shape[1])
            grey[where], labels[where] = part, own
        return _blend(grey, labels)


def overlay_of(pixels: Pixels, labels: Array) -> Image.Image:
    """Draw labels, which have the image's shape without channels, over its middle plane."""
    preview = Preview(labels.shape)
    return preview.overlay([preview.part_in(tuple(slice(0, side) for side in labels.shape), pixels, labels)])


def write_overlay(overlay: Image.Image, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(imagecodecs.png_encode(np.asarray(overlay), level=1, filter=imagecodecs.PNG.FILTER.SUB))


def thumbnail_of(overlay: Image.Image) -> bytes:
    """Encode an overlay as a small JPEG."""
    small, content = overlay.copy(), io.BytesIO()
    small.thumbnail((_TILE_SIDE, _TILE_SIDE), Image.Resampling.BILINEAR)
    small.save(content, "JPEG", quality=70)
    return content.getvalue()


def _blend(grey: Array, labels: Array) -> Image.Image:
    """Blend the labels' colours half and half with contrast-stretched luminance. Both are (rows, columns)."""
    sample = grey[:: 1 + len(grey) // 256]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, _CONTRAST_PERCENTILES).tolist() if len(sample) else (0, 0)
    with np.errstate(all="ignore"):
        shade = np.nan_to_num((grey - low) * (127 / (high - low or 1))).clip(0, 127).astype(np.uint8)
    tints = (np.vstack([[0, 0, 0], label_colors(max(int(labels.max()), 1))]) * 128).astype(np.uint8)
    return Image.fromarray(tints.take(labels, axis=0) + shade[..., None])


def write_sheet(pictures: Sequence[tuple[str, Array]], path: Path) -> None:
    """Write (rows, columns, 3) uint8 pictures of one shape as a contact sheet, each under its caption."""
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
