"""The nucleus of a cropped cell: candidates vote, and the pixels near their outline are then judged one by one."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from ....core.arrays import Array, Floats
from ...imaging.classifier import Features
from ...imaging.illumination import grey_of
from ...imaging.objects import distance_transform, fill_holes, gaussian_blur, label_components
from .candidates import Candidates, find_candidates
from .field import Field, darkness_of
from .outlines import pixels_in, rescaled, shapes_of

_SIDE = 150  # of a square with the working image's area
_SPANS = ((6, 24), (12, 40), (16, 48))
_FAINTEST_STEP = math.log(0.024)  # noise on glass stays below it
_DIAMETER = 36  # of the nucleus in its close-up
_VOTERS, _DECISIVENESS = 12, 4.0


def crop_candidates(field: Field, method: str, diameter: float | None) -> Candidates:
    """With outlines in pixels of the lit part. Given a diameter, those far from it are dropped."""
    shape = field.photograph.shape
    colour = darkness_of(field.transmitted(_SIDE / math.sqrt(math.prod(shape))))
    found = find_candidates(colour, method, _SPANS)
    outlines, features = found.where(found.features["step"] > _FAINTEST_STEP)
    shapes, grey, sides = shapes_of(outlines), grey_of(colour), np.array(colour.shape[:2])
    darkest, middle = np.percentile(grey[::2, ::2], [99.7, 50])
    share = shapes.area / grey.size
    features |= {
        "share of the crop": np.log(share),
        "large share": share,
        "off centre": np.hypot(shapes.y / sides[0] - 0.5, shapes.x / sides[1] - 0.5),
        "on the edge": ((outlines < 0.5) | (outlines > sides - 1.5)).any(axis=2).mean(axis=1),
        "darkness in the crop": (features["darkness"] - middle) / (darkest + 0.02),
        "paler than the darkest": (darkest - features["darkness"]) / (darkest + 0.02),
    }
    for name in ("step", "contrast", "least step", "weak edge"):
        features[f"{name}, behind the best"] = features[name].max(initial=-9) - features[name]
    found = Candidates(rescaled(outlines, shape / sides), features)
    if diameter is None or not len(outlines):
        return found
    misfits = np.abs(np.log(shapes_of(found.outlines).diameter / diameter))
    return found.where(misfits <= misfits.min() + 0.35)


class CloseUp(NamedTuple):
    """A window of the lit part around the nucleus, a small map of the votes in it, and its pixels' measures."""

    window: tuple[slice, slice]
    votes: Array
    features: Features


def close_up(field: Field, outlines: Array, scores: Floats) -> CloseUp:
    shapes, best = shapes_of(outlines), scores.argmax()
    nearby = np.hypot(shapes.y - shapes.y[best], shapes.x - shapes.x[best]) < 0.5 * shapes.diameter[best]
    voters = np.flatnonzero(nearby)[np.argsort(-scores[nearby], kind="stable")[:_VOTERS]]
    weights = softmax(_DECISIVENESS * scores[voters])
    diameter = float(weights @ shapes.diameter[voters])
    low = (outlines[best].min(axis=0) - 0.45 * diameter).clip(0, np.array(field.photograph.shape) - 2).astype(int)
    high = np.clip(outlines[best].max(axis=0) + 0.45 * diameter + 1, low + 2, field.photograph.shape).astype(int)
    window = slice(low[0], high[0]), slice(low[1], high[1])
    colour = darkness_of(field.transmitted(_DIAMETER / diameter, field.photograph.part(window)))
    votes = np.zeros(colour.shape[:2], np.float32)
    for outline, weight in zip(rescaled(outlines[voters] - low, votes.shape / (high - low)), weights, strict=True):
        votes.reshape(-1)[pixels_in(outline, votes.shape)] += weight
    return CloseUp(window, votes, _pixel_measures(colour, votes))


def _pixel_measures(colour: Array, votes: Array) -> Features:
    """Darkness is on a scale from the nucleus's surroundings, at 0, to its inside, at 1."""
    inside = votes >= 0.5 * votes.max()
    signed = (distance_transform(inside) - distance_transform(~inside)).clip(-20, 20)
    inner, outer = (gaussian_blur((np.abs(signed - ring) < 3).astype(np.float32), 0.5) + 1e-6 for ring in (5, -5))
    difference = np.average(colour, (0, 1), inner) - np.average(colour, (0, 1), outer)
    contrast = np.abs(difference).mean() + 0.01
    outward = [-cv2.Sobel(gaussian_blur(signed, 1.5), cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)]

    maps = {"votes": gaussian_blur(votes, 0.8), "wide votes": gaussian_blur(votes, 3), "depth": np.arcsinh(signed / 2)}
    maps |= {"gap": np.abs(maps["depth"]), "contrast": np.full(votes.shape, np.log(contrast))}
    tint = (difference - difference.mean()) / (np.linalg.norm(difference - difference.mean()) + 0.01)
    for name, plane in {"darkness": grey_of(colour), "tint": cv2.transform(colour, tint[None])}.items():
        plane = (plane - np.average(plane, weights=outer)) / np.float32(contrast)
        fine, medium, coarse = (gaussian_blur(plane, sigma) for sigma in (0.7, 1.6, 3.5))
        near_inside, near_outside = (gaussian_blur(plane * ring, 5) / gaussian_blur(ring, 5) for ring in (inner, outer))
        maps |= {
            name: np.arcsinh(fine),
            f"{name}, fine": np.arcsinh(4 * (fine - medium)),
            f"{name}, coarse": np.arcsinh(4 * (medium - coarse)),
            f"{name} inside": np.arcsinh(fine - near_inside),
            f"{name} outside": np.arcsinh(fine - near_outside),
        }
        if name == "darkness":
            down, across = (cv2.Sobel(fine, cv2.CV_32F, dx, 1 - dx, scale=1 / 2) for dx in (0, 1))
            fall = -(down * outward[0] + across * outward[1])
            maps |= {"fall": np.arcsinh(fall), "grain": np.sqrt(gaussian_blur(np.abs(plane - fine), 2) + 1e-4)}
            y, x = np.indices(votes.shape, np.float32)
            for step in (-5, -2, 2, 5):  # an edge further out speaks for the nucleus, and one further in against it
                there = x + step * outward[1], y + step * outward[0]
                maps[f"fall at {step}"] = cv2.remap(maps["fall"], *there, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return {name: values.reshape(-1) for name, values in maps.items()}


def one_body(scores: Array, core: Array) -> Array:
    """The area of positive score that has most of the `core`, without holes."""
    pieces, sizes = label_components(scores > 0)
    shares = np.bincount(pieces[core], minlength=len(sizes))
    shares[0] = 0
    return fill_holes(pieces == shares.argmax()) if shares.any() else core


def nucleus_mask(shape: tuple[int, ...], close: CloseUp, scores: Floats) -> Array:
    """On the pixels of the lit part."""
    mask = np.zeros(shape, bool)
    smooth, votes = (
        cv2.resize(small, mask[close.window].shape[::-1], interpolation=cv2.INTER_LINEAR)
        for small in (gaussian_blur(scores.reshape(close.votes.shape).astype(np.float32), 1), close.votes)
    )
    mask[close.window] = one_body(smooth, votes >= 0.5 * votes.max())
    return mask
