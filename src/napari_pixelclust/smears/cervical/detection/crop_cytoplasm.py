"""The cytoplasm of a cropped cell, judged pixel by pixel once its nucleus is known."""

import math

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.classifier import Features
from ...imaging.illumination import grey_of
from ...imaging.objects import distance_transform, erode, fill_holes, gaussian_blur, label_components
from .crop_nucleus import one_body
from .field import Field, darkness_of
from .paths import distances_from

_SIDE = 64


def cytoplasm_measures(field: Field, nucleus: Array) -> tuple[tuple[int, ...], Features]:
    """The shape of a small copy of the crop, and its pixels' measures. `nucleus` is on the pixels of the lit part."""
    zoom = _SIDE / math.sqrt(nucleus.size)
    large = darkness_of(field.transmitted(2 * zoom))
    size = max(2, large.shape[1] // 2), max(2, large.shape[0] // 2)
    alignment = np.abs(grey_of(large) - gaussian_blur(grey_of(large), 1))
    colour, alignment, share = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (large, alignment, nucleus.astype(np.float32))
    )
    core, grey, colour = share >= 0.5 * share.max(), grey_of(colour), gaussian_blur(colour, 0.6)
    away, radius, everywhere = distance_transform(~core), math.sqrt(core.sum() / math.pi), np.ones(core.shape, bool)
    collar = np.exp(-(((away - 3.5) / 1.5) ** 2)) + 1e-6
    own = np.average(colour, (0, 1), collar).astype(np.float32)
    scale, tint = max(own.mean(), 0) + 0.03, colour - grey_of(colour)[..., None]
    rim = ~erode(np.pad(everywhere, 1), 1)[1:-1, 1:-1]
    corners = _places(everywhere)[0] > 1.25

    maps = {
        "darkness": np.log(grey.clip(0) + 0.01),
        "darkness, relative": np.arcsinh(grey / scale),
        "darkness around": np.arcsinh(gaussian_blur(grey, 4) / scale),
        "fine step": np.arcsinh(4 * (grey - gaussian_blur(grey, 1.5)) / scale),
        "palest nearby": np.arcsinh(cv2.erode(grey, np.ones((5, 5), np.uint8)) / scale),
        "other tint": np.log(np.abs(tint - (own - own.mean())).sum(axis=2) / scale + 0.05),
        "tint": np.log(np.abs(tint).sum(axis=2) + 0.01),
        "unlike the corners": np.log(
            np.abs(colour - np.median(colour[corners | ~corners.any()], axis=0)).sum(axis=2) + 0.01
        ),
        "grain": np.log(gaussian_blur(alignment, 1.2) + 5e-4),
        "from the nucleus": away / _SIDE,
        "from the nucleus, relative": np.log(away / radius + 0.1),
        "from the edge": np.log(distance_transform(~rim) + 1),
        "nucleus's size": np.full(core.shape, np.log(radius / _SIDE)),
        "collar's darkness": np.full(core.shape, np.log(scale)),
        "glass at the edge": np.full(core.shape, np.mean(grey[rim] < 0.25 * scale)),
    }
    paths = {"collar": away < 2.5, "corners": corners, "edge": rim, "glass": grey <= grey.min() + 0.15 * scale}
    for name, sources in paths.items():
        maps[f"path from the {name}"] = np.log(distances_from(sources, colour).clip(0, 2) / scale + 0.05)
    maps["off centre"], maps["off the axes"] = _places(everywhere)
    for level in (0.25, 0.55):
        pieces, _ = label_components((gaussian_blur(grey, 1) > level * scale) | core)
        body = fill_holes(pieces == pieces.take(share.argmax()))
        maps[f"depth at {level}"] = np.arcsinh((distance_transform(body) - distance_transform(~body)).clip(-30, 30) / 2)
        maps[f"off centre at {level}"] = _places(body)[0].clip(0, 2)
    return core.shape, {name: values.reshape(-1) for name, values in maps.items()}


def _places(mask: Array) -> tuple[Array, Array]:
    """Each pixel's distance from the middle of the mask's box, with 1 on its sides; and from its nearer axis."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    y, x = np.indices(mask.shape, np.float32) + 0.5
    y, x = np.abs(2 * (y - top) / height - 1), np.abs(2 * (x - left) / width - 1)
    return np.hypot(y, x), np.minimum(y, x)


def cell_mask(nucleus: Array, shape: tuple[int, ...], scores: Floats) -> Array:
    """Nucleus and cytoplasm together."""
    smooth = gaussian_blur(scores.reshape(shape).astype(np.float32).clip(-5, 5), 1.2)
    smooth = cv2.resize(smooth, nucleus.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return one_body(np.where(nucleus, 1, smooth), nucleus)
