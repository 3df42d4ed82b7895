"""Fit one model to all the images of a batch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..algorithms.registry import find_method
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.image_file import ImageFile
from ..io.images import read_image
from ..numerics.coreset import coreset
from ..numerics.samples import Samples
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from ..pixels.summary.summarize import Summary
from ..segmentation.fitting import DEFAULT_CLUSTERS, fit_scene, problem_of
from ..segmentation.model import Model
from ..segmentation.pipeline import scene_for
from ..workspace.recipe import Recipe

_MAX_SAMPLES = 1 << 16
_MAX_WINDOWS, _WINDOW_PIXELS = 64, 1 << 22


class ImageSummary(NamedTuple):
    """One image's summary, and perhaps a window of its middle, (rows, columns, channels), with its valid pixels."""

    samples: Samples
    window: tuple[Array, Array] | None


@dataclass(frozen=True, eq=False)
class _Pooled(Scene):
    """Windows of some of the images, for methods that need neighbours, with the summary of all their pixels."""

    samples: Samples = field(kw_only=True)

    def summary(self, n_clusters: int, detail: float, exact: bool) -> tuple[Summary, float]:
        return Summary(self.samples, np.empty(0, np.int64)), 0.0


class SharedFit:
    """The first image that can be used sets the channels, the dtype and the value of white. Others are left out."""

    def __init__(self, recipe: Recipe, files: Sequence[Path]) -> None:
        self._recipe, self._settings = recipe, recipe.settings()
        self._method = find_method(recipe.task)
        if any(option.is_array and self._settings[name] is not None for name, option in self._method.options.items()):
            raise InputError("Constraints belong to one image, so they cannot steer a shared model.")
        self._windowed = set(files[:: -(-len(files) // _MAX_WINDOWS)])
        self._side = math.isqrt(_WINDOW_PIXELS // len(self._windowed))
        problems = []
        for file in files:
            try:
                scene = self._scene(read_image(file))
                break
            except InputError as error:
                problems.append(error)
        else:
            raise InputError(f"No input can be used to fit a shared model. {problems[0]}")
        first, self._steps = scene.clustered, scene.steps
        self._windowed.add(file)
        self._like = Pixels(
            np.empty((0, first.channels)), (0,), first.features, stated_white=first.white, stated_dtype=first.dtype
        )

    def summarise(self, file: Path, image: ImageFile) -> ImageSummary | None:
        """Summarise an image. One that cannot be used gives None, and will get its reason when it is labelled."""
        try:
            scene, like = self._scene(image), self._like
            if (scene.pixels.channels, scene.pixels.dtype_name) != (like.channels, like.dtype_name):
                return None
            pixels = replace(scene.clustered, features=like.features, stated_white=like.white)
            asked = self._settings["n_clusters"]
            count = self._settings["max_clusters"] if asked == "auto" else asked or DEFAULT_CLUSTERS
            samples = problem_of(Scene(pixels, pixels, scene.steps), count, self._settings)[1].samples
            return ImageSummary(samples, self._window(pixels) if file in self._windowed else None)
        except (InputError, MemoryError):
            return None

    def model(self, summaries: Iterable[ImageSummary | None]) -> Model:
        """Fit the model to the images' summaries, which must come in a fixed order."""
        parts, windows = list[Samples](), []
        for one in filter(None, summaries):
            parts.append(one.samples)
            windows += [one.window] if one.window else []
            if sum(map(len, parts)) > 4 * _MAX_SAMPLES:
                parts = [_merged(parts)]
        if not windows:
            raise InputError("No input has pixels to which a shared model can be fitted.")
        shape = (len(windows), *np.max([usable.shape for _, usable in windows], axis=0).tolist())
        array, keep = np.zeros((*shape, self._like.channels), windows[0][0].dtype), np.zeros(shape, bool)
        for number, (values, usable) in enumerate(windows):
            where = number, slice(usable.shape[0]), slice(usable.shape[1])
            array[where], keep[where] = values, usable
        pixels = replace(self._like, array=array, shape=shape, keep=(keep,), spacing=(math.inf, 1.0, 1.0))
        scene = _Pooled(pixels, pixels, self._steps, samples=_merged(parts))
        return fit_scene(scene, self._method, self._settings).model

    def _scene(self, image: ImageFile) -> Scene:
        settings = self._settings
        return scene_for(image, self._method, settings, settings["channel_axis"], None, None, in_tiles=True)

    def _window(self, pixels: Pixels) -> tuple[Array, Array]:
        """Read the image's middle, (rows, columns, channels), and which pixels are valid, (rows, columns)."""
        sides = [1] * (len(pixels.shape) - 2) + [min(side, self._side) for side in pixels.shape[-2:]]
        where = tuple(
            slice((whole - side) // 2, (whole + side) // 2) for whole, side in zip(pixels.shape, sides, strict=True)
        )
        values, valid = replace(pixels, features="native").shaped().read(where)
        plane = (1, *sides)[-2:]
        return values.reshape(*plane, -1).copy(), np.ones(plane, bool) if valid is None else valid.reshape(plane)


def _merged(parts: Sequence[Samples]) -> Samples:
    """Merge samples into one coreset. Equal values become one sample, so histograms add up exactly."""
    points, weights = np.hstack([part.points for part in parts]), np.hstack([part.weights for part in parts])
    order = np.lexsort(points[::-1])
    points, weights = points[:, order], weights[order]
    firsts = np.flatnonzero(np.append(True, (points[:, 1:] != points[:, :-1]).any(axis=0)))
    return coreset(
        Samples.from_rows(points.T[firsts], np.add.reduceat(weights, firsts), parts[0].eight_bit), _MAX_SAMPLES
    )
