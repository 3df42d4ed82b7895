"""Make a window look as another laboratory might have stained and photographed it."""

import math

import cv2
import numpy as np
import torch

from napari_pixelclust.smears.cervical.detection.windows import FLARE, Window
from training.cervical.painted import CYTOPLASMS, HAEMATOXYLIN

MAX_DENSITY = math.log(1 + 1 / FLARE)
_NOISE = np.random.default_rng(0).standard_normal((384, 384, 3), np.float32)
_GREY = np.full((3, 3), 1 / 3)
_HUE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def pick(random: np.random.Generator, items):
    return items[random.integers(len(items))]


def random_window(random: np.random.Generator, centre, width: float, side: int, stretch: float = 0.1) -> Window:
    """Return a window that is turned, mirrored and stretched at random."""
    matrix = Window.around(centre, width, side, random.uniform(0, 2 * math.pi), random.random() < 0.5).matrix
    factor = math.exp(random.normal(0, stretch))
    linear = matrix[:, :2] * (factor, 1 / factor)
    return Window(np.column_stack([linear, matrix[:, 2] + (matrix[:, :2] - linear).sum(1) * (side - 1) / 2]), side)


def coloured(random: np.random.Generator, density: np.ndarray) -> np.ndarray:
    """Give a grey window the colour of a cytoplasm, which turns to that of a nucleus where it is dark."""
    pale, dark = pick(random, CYTOPLASMS) + 0.03, HAEMATOXYLIN
    pale, dark = pale / pale.mean(), dark / dark.mean()
    excess = np.maximum(density - np.float32(random.uniform(0.4, 0.9)), 0)
    return cv2.transform(density, np.diag(pale)) + cv2.transform(excess, np.diag(dark - pale))


def restained(
    random: np.random.Generator, density: np.ndarray, strength: float = 0.3, grey: float = 0.12
) -> np.ndarray:
    """Change the hue, saturation and amount of stain in a window (side, side, 3). A share `grey` lose all colour."""
    angle = random.normal(0, 0.3) if random.random() < 0.85 else random.uniform(0, 2 * math.pi)
    saturation = 0 if random.random() < grey else math.exp(random.normal(0, 0.3))
    mixing = _GREY + saturation * (math.cos(angle) * (np.eye(3) - _GREY) + math.sin(angle) * _HUE)
    if saturation:
        mixing *= np.exp(random.normal(0, 0.1, (3, 1)))
    return cv2.transform(density, mixing * math.exp(random.normal(-0.05, strength)))


def photographed(random: np.random.Generator, density: np.ndarray, blur: float = 1.2) -> np.ndarray:
    """Change the focus, the level of the glass, the contrast and the noise. `blur` is the most, in pixels."""
    focus = random.random()
    if focus < 0.4:
        density = cv2.GaussianBlur(density, (0, 0), random.uniform(0.4, blur))
    elif focus < 0.55:
        amount = random.uniform(0.3, 1.2)
        density = cv2.addWeighted(density, 1 + amount, cv2.GaussianBlur(density, (5, 5), 1), -amount, 0)
    if random.random() < 0.3:  # stray light flattens the dark end
        density = density / (1 + np.float32(random.uniform(0, 0.5)) * np.abs(density))
    top, left = random.integers(0, len(_NOISE) - len(density), 2)
    noise = _NOISE[top : top + len(density), left : left + len(density)]
    glass = random.normal(0, 0.015) - (random.uniform(0, 0.15) if random.random() < 0.1 else 0)
    density = cv2.addWeighted(density, 1, noise, log_uniform(random, 0.002, 0.03), glass)
    return density.clip(-0.03, MAX_DENSITY, out=density)


def as_batch(windows) -> torch.Tensor:
    """Stack windows (side, side, channels) as (n, channels, side, side), with the channels last in memory."""
    return torch.from_numpy(np.stack(windows)).permute(0, 3, 1, 2)
