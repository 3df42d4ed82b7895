"""From a stack of focal planes, or colour that is stored as channels, to the one picture that an analysis reads."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import cv2
import numpy as np
from annotated_types import Ge

from ...core.arrays import Array
from ...core.boxed_array import BoxedArray
from ...core.errors import InputError
from ...core.image_file import ImageFile
from ...core.notes import Note, info
from ...pixels.chunked import Window, Windows, is_lazy, tiles_of
from ...pixels.inputs import outline_of
from ...runtime.threads import map_items

Plane = Annotated[
    int | None,
    Ge(0),
    "Of a stack, the one focal plane to analyse, counted from 0. By default the sharpest parts of all are fused.",
]

_NOTE_CODE = "focal_planes"
_LETTERS = {"c": "C", "ch": "C", "channel": "C", "channels": "C", "z": "Z", "t": "T", "time": "T", "frame": "T"}
_FOCUS_WINDOW = 15  # pixels, applied twice: about a nucleus, so that each comes whole from one plane
_MARGIN = _FOCUS_WINDOW + 4  # the reach of all the filters
_TILE_SIDE = 1024
_PROBE_SIDE, _PROBE_SHRINK = 512, 8
_MIN_CORRELATION = 0.5  # of neighbouring planes' coarse detail; different fields have about 0
_MIN_CONTRAST = 0.01  # of the brightness; with less, a plane is bare glass


def axes_of(shape: Sequence[int], is_rgb: bool, labels: Sequence[str] = ()) -> str:
    """Give an array's axes the letters of an `ImageFile`, by their labels if it has any. Unnamed ones are pages."""
    named = [_LETTERS.get(label.lower(), "I") for label in labels] or ["I"] * (len(shape) - is_rgb)
    return "".join(named[:-2]) + "YX" + "S" * is_rgb


def as_one_plane(image: Any, plane: int | None = None) -> Any:
    """Return an image as one plane with its colours last. A stack is fused, or gives its `plane`.

    `image` is an array or an `ImageFile`, and may be lazy. One that needs no change is returned as it is. Otherwise
    the result is an `ImageFile` with a note on what was done.
    """
    file = image
    if not isinstance(image, ImageFile):
        shape: tuple[int, ...] = getattr(image, "shape", ())
        if len(shape) < 2 or not all(shape):  # the analysis says what is wrong with it
            return image
        file = ImageFile(image, axes_of(shape, len(shape) > 2 and shape[-1] in (3, 4)))
    if file.axes in ("YX", "YXS") and (not plane or any(note.code == _NOTE_CODE for note in file.notes)):
        return image
    if len(file.axes) != len(file.data.shape) or not {"Y", "X"} <= set(file.axes):
        raise InputError(f"Axes {file.axes!r} do not describe a picture of shape {file.data.shape}.")

    stack, notes = _Stack(file, may_guess=plane is None), list[Note]()
    if stack.is_guessed:
        notes.append(info("planes_as_colours", "The three planes were taken as red, green and blue."))
    if plane is not None and plane >= stack.count:
        raise InputError(f"plane is {plane}, but the image has {stack.count} plane(s), counted from 0.")
    if stack.count > 1 and plane is None:
        stack.require_one_scene()
        notes.append(info(_NOTE_CODE, f"The sharpest parts of {stack.count} focal planes were fused."))
    elif stack.count > 1:
        notes.append(info(_NOTE_CODE, f"Of {stack.count} planes, counted from 0, plane {plane} was analysed."))
    picture = _Picture(stack, range(stack.count) if plane is None else [plane])
    axes = "YX" + stack.sample_letter
    size = file.pixel_size and {axis: file.pixel_size[axis] for axis in "YX"}
    placements = {axis: place for axis, place in file.placements.items() if axis in "YX"}
    data = picture.as_dask() if is_lazy(file.data) else picture.in_memory()
    return replace(
        file, data=data, axes=axes, pixel_size=size, coarser=(), notes=(*file.notes, *notes), placements=placements
    )


def fuse(planes: Sequence[Array], has_alpha: bool = False) -> Array:
    """Take each pixel of (rows, columns, samples) planes from the one that is sharpest around it.

    Sharpness is the local energy of the Laplacian, the usual focus measure.
    """
    fused, best = planes[0].copy(), _sharpness(planes[0], has_alpha)
    for plane in planes[1:]:
        sharpness = _sharpness(plane, has_alpha)
        np.copyto(fused, plane, where=(sharpness > best)[..., None])
        np.maximum(best, sharpness, out=best)
    return fused


def _grey(plane: Array, has_alpha: bool) -> Array:
    total = plane[..., 0].astype(np.float32)
    for sample in range(1, plane.shape[-1] - has_alpha):
        total += plane[..., sample]
    return np.nan_to_num(total, copy=False, posinf=0, neginf=0) if plane.dtype.kind == "f" else total


def _sharpness(plane: Array, has_alpha: bool) -> Array:
    # The blur keeps the sensor's noise, which is as sharp in every plane, from deciding.
    energy = cv2.Laplacian(cv2.GaussianBlur(_grey(plane, has_alpha), (5, 5), 1), cv2.CV_32F) ** 2
    energy = cv2.blur(cv2.blur(energy, (_FOCUS_WINDOW,) * 2), (_FOCUS_WINDOW,) * 2)
    return np.where(plane[..., -1] > 0, energy, np.float32(-1)) if has_alpha else np.asarray(energy)


class _Stack:
    """Reads windows of a file's planes as (rows, columns, samples). With `may_guess`, three pages may be colours."""

    def __init__(self, file: ImageFile, may_guess: bool) -> None:
        shape, letters = outline_of(file.data).shape, list(file.axes)
        long = [axis for axis, letter in enumerate(letters) if shape[axis] > 1 and letter not in "YX"]
        colours = [axis for axis in long if letters[axis] in "CS"]
        threes = [axis for axis in long if letters[axis] == "I" and shape[axis] == 3]
        self.is_guessed = not colours and len(threes) == 1 and (may_guess or len(long) > 1)
        colours = threes if self.is_guessed else colours
        depths = [axis for axis in long if axis not in colours]
        self._problem = f"The image is a stack of shape {shape}"
        if len(colours) > 1 or len(depths) > 1:
            raise InputError(f"{self._problem}, with axes {file.axes}. Give one field at a time.")

        self._kept = [letters.index("Y"), letters.index("X"), *colours]
        self._depth = depths[0] if depths else None
        self._letter = letters[depths[0]] if depths else ""
        self._windows, self._ndim = Windows(file.data), len(shape)
        self.count, self.dtype = shape[depths[0]] if depths else 1, np.dtype(file.data.dtype)
        self.shape = tuple(shape[axis] for axis in self._kept)
        self.has_alpha = bool(colours) and letters[colours[0]] == "S" and self.shape[2] in (2, 4)
        self.sample_letter = "" if not colours else "S" if self.has_alpha or self.shape[2] == 3 else "C"
        if self.dtype.kind not in "buif":
            raise InputError(f"The image must hold real numbers, but its dtype is {self.dtype}.")

    def read(self, plane: int, where: Window) -> Array:
        index = [slice(None) if axis in self._kept else slice(0, 1) for axis in range(self._ndim)]
        index[self._kept[0]], index[self._kept[1]] = where
        if self._depth is not None:
            index[self._depth] = slice(plane, plane + 1)
        part = np.moveaxis(np.asarray(self._windows[tuple(index)]), self._kept, range(len(self._kept)))
        return part.reshape(*part.shape[:2], -1)

    def require_one_scene(self) -> None:
        """Refuse to fuse what may be different fields. Programs such as ImageJ call any stack one of depth."""
        details = (self._coarse_detail(plane) for plane in range(self.count))
        for one, other in itertools.pairwise(details):
            spreads = float(one.std()), float(other.std())
            is_bare = self._letter == "Z" and min(spreads) < _MIN_CONTRAST
            is_alike = np.mean(one * other) > _MIN_CORRELATION * spreads[0] * spreads[1]
            if self._letter == "T" or not (is_bare or is_alike):
                raise InputError(
                    f"{self._problem}, whose planes are not one field at several depths of focus. "
                    "Give one field at a time, or choose one with plane."
                )

    def _coarse_detail(self, plane: int) -> Array:
        """Return what survives defocus, without the uneven light that all fields share, from up to nine windows."""
        counts = (min(3, -(-side // _PROBE_SIDE)) for side in self.shape[:2])
        middles = ((np.arange(count) + 0.5) * side / count for count, side in zip(counts, self.shape, strict=False))
        starts = (np.maximum(middle - _PROBE_SIDE / 2, 0).astype(int).tolist() for middle in middles)
        details = []
        for corner in itertools.product(*starts):
            where = tuple(slice(at, min(at + _PROBE_SIDE, side)) for at, side in zip(corner, self.shape, strict=False))
            grey = _grey(self.read(plane, where), self.has_alpha)
            small = cv2.resize(
                grey, [-(-side // _PROBE_SHRINK) for side in grey.shape[::-1]], interpolation=cv2.INTER_AREA
            )
            detail = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 4)
            details.append(detail.ravel() / (np.abs(small).mean() or 1))
        return np.concatenate(details)


class _Picture(BoxedArray):
    """Some planes of a stack as one. A window of it does not depend on where it was cut."""

    def __init__(self, stack: _Stack, planes: Sequence[int]) -> None:
        self._stack, self._planes = stack, planes
        self.shape, self.dtype, self.chunks = stack.shape, stack.dtype, (_TILE_SIDE, _TILE_SIDE, *stack.shape[2:])

    def box(self, where: Window) -> Array:
        margin, sides = _MARGIN * (len(self._planes) > 1), zip(where[:2], self.shape, strict=False)
        wide = tuple(slice(max(0, part.start - margin), min(side, part.stop + margin)) for part, side in sides)
        planes = [self._stack.read(plane, wide) for plane in self._planes]
        fused = fuse(planes, self._stack.has_alpha) if margin else planes[0]
        y, x = (slice(part.start - out.start, part.stop - out.start) for part, out in zip(where, wide, strict=False))
        return fused[y, x, where[2] if self.ndim == 3 else 0]

    def in_memory(self) -> Array:
        out = np.empty(self.shape, self.dtype)

        def fill(where: Window) -> None:
            out[where] = self.box(where)

        map_items(fill, [tile.where for tile in tiles_of(self.shape, self.chunks)], "Fusing planes")
        return out

    def as_dask(self) -> Any:
        import dask.array  # slow to import

        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(self, self.chunks, name=False, fancy=False, meta=meta)
