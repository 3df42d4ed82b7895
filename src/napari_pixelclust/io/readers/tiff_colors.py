"""From the samples that a TIFF stores to the pixels that it shows."""

from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...core.arrays import Array
from ...core.boxed_array import BoxedArray
from ...core.notes import Note, info, warning

_DECODED_TO_RGB = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


class ShownLevel(BoxedArray):
    """A level as grey, RGB or plain channels, with its samples last, and transparent where no tile was written.

    `stored` has the samples of tifffile's `level`, and `pyramid` all the image's levels. `axes` has tifffile's letters.
    """

    def __init__(self, stored: Any, level: Any, pyramid: list[Any]) -> None:
        self._stored, self._page = stored, level.keyframe
        self._is_imagej = level.parent.is_imagej  # there a colour map, or white as the least value, is for display
        self._sample_axis = level.axes.find("S")
        if self._page.photometric == PHOTOMETRIC.YCBCR and self._page.compression not in _DECODED_TO_RGB:
            raise ValueError("it holds YCbCr samples; save it as RGB")

        steps = getattr(stored, "chunks", level.shape)
        kept = [axis for axis in range(level.ndim) if axis != self._sample_axis]
        self.axes = "".join(level.axes[axis] for axis in kept)
        self.shape, self.chunks = tuple(level.shape[axis] for axis in kept), tuple(steps[axis] for axis in kept)
        self._where_count = len(kept)

        count = level.shape[self._sample_axis] if self._sample_axis >= 0 else 1
        probe = self._colors(np.zeros((1, count), level.dtype))
        self.dtype, samples = probe.dtype, probe.shape[-1]
        self._has_alpha = self._page.extrasamples[:1] in [(kind,) for kind in _ALPHAS] and samples in (2, 4)
        is_picture = samples == 1 + self._has_alpha or (
            self._page.photometric > PHOTOMETRIC.MINISBLACK and samples <= 4
        )

        self.notes: tuple[Note, ...] = ()
        if self._page.photometric == PHOTOMETRIC.RGB and count > samples:
            text = f"The file is RGB with {count - samples} more sample(s) of no stated meaning, which were not read."
            self.notes += (info("samples_not_read", text),)
        # Every level gets an alpha if one needs it, because a viewer wants them alike.
        self._written = None
        scattered = (one for one in pyramid if one.dataoffset is None)
        if any(not all(page.databytecounts) for one in scattered for page in one.pages if page):
            if is_picture and "C" not in self.axes and self._page.is_tiled and self._page.imagedepth == 1:
                self._written, samples = _written_tiles(level, self.shape), samples + (not self._has_alpha)
            else:
                self.notes += (warning("tiles_missing", "Parts of the file were never written, and are read as 0."),)
        if samples > 1:
            self.axes += "S" if is_picture else "C"
            self.shape, self.chunks = (*self.shape, samples), (*self.chunks, samples)

    def box(self, where: tuple[slice, ...]) -> Array:
        place, axis = where[: self._where_count], self._sample_axis
        if axis < 0:
            data = np.asarray(self._stored[place])[..., None]
        else:
            data = np.moveaxis(self._stored[(*place[:axis], slice(None), *place[axis:])], axis, -1)
        data = self._colors(data)
        if self._written is not None:
            sides = self._page.tilelength, self._page.tilewidth
            rows, columns = (np.arange(part.start, part.stop) // n for part, n in zip(place[-2:], sides, strict=True))
            written = self._written[place[:-2]].take(rows, -2).take(columns, -1)[..., None]
            colors, alpha = (data[..., :-1], data[..., -1:]) if self._has_alpha else (data, _white(self.dtype))
            data = np.concatenate([colors, written * alpha], axis=-1)
        return data[..., where[-1] if len(where) > len(place) else 0]

    def _colors(self, data: Array) -> Array:
        """Convert stored samples, of shape (..., samples), to shown ones."""
        page, count = self._page, data.shape[-1]
        kind, extra = page.photometric, next(iter(page.extrasamples), None)
        if kind == PHOTOMETRIC.PALETTE and page.colormap is not None and not self._is_imagej and count == 1:
            table = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
            return np.asarray(table[data[..., 0].astype(np.uint16)])
        if kind == PHOTOMETRIC.MINISWHITE and data.dtype.kind in "bu" and not self._is_imagej:
            return np.asarray(~data if data.dtype == bool else (1 << page.bitspersample) - 1 - data)
        white = _white(data.dtype)
        if kind == PHOTOMETRIC.SEPARATED and count >= 4 and data.dtype.kind == "u":
            light = (white - data[..., :3]).astype(np.float32) * ((white - data[..., 3:4]) / np.float32(white))
            return np.asarray(light.round().astype(data.dtype))
        if kind != PHOTOMETRIC.RGB or count <= 3:
            return data
        if extra == EXTRASAMPLE.ASSOCALPHA and data.dtype.kind == "u":  # the colours were multiplied by it
            colors = data[..., :3] * (np.float32(white) / np.maximum(data[..., 3:4], 1))
            return np.concatenate([np.minimum(colors.round(), white).astype(data.dtype), data[..., 3:4]], axis=-1)
        return np.ascontiguousarray(data[..., : 3 + (extra in _ALPHAS)])


def _white(dtype: np.dtype[Any]) -> Any:
    return dtype.type(np.iinfo(dtype).max if dtype.kind in "ui" else 1)


def _written_tiles(level: Any, shape: tuple[int, ...]) -> Array:
    """Return whether each tile was written, with the axes of `shape`, which end in rows and columns."""
    page = level.keyframe
    grid = -(-page.imagelength // page.tilelength), -(-page.imagewidth // page.tilewidth)
    sizes = np.array([one.databytecounts for one in level.pages]).reshape(*shape[:-2], -1, *grid)
    return np.asarray(sizes.all(axis=-3))  # planar samples have a tile each
