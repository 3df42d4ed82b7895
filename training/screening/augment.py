"""Cut windows from pictures, and show them as another laboratory's stain and camera would."""

import cv2
import numpy as np

DENSITY_OF = -np.log((np.arange(256, dtype=np.float32) + 3) / 258)
GREY = np.full((3, 3), 1 / 3)


def log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def cut_window(rng, levels, sides, out, centre=None):
    """Resize a window of a pyramid to `out` pixels a side, and turn it. `sides` and `centre` are (y, x) on level 0."""
    shape = np.array(levels[0].shape[:2])
    sides = np.minimum(sides, shape)
    corner = rng.random(2) * (shape - sides) if centre is None else np.clip(centre - sides / 2, 0, shape - sides)
    level = int(np.clip(np.log2(sides.min() / out), 0, len(levels) - 1))
    (top, left), (height, width) = (corner / 2**level).astype(int), np.maximum(sides / 2**level, 2).astype(int)
    interpolation = cv2.INTER_AREA if min(height, width) > 1.6 * out else cv2.INTER_LINEAR
    window = cv2.resize(levels[level][top : top + height, left : left + width], (out, out), interpolation=interpolation)
    window = cv2.flip(window, int(rng.integers(-1, 2))) if rng.random() < 0.75 else window
    return cv2.transpose(window) if rng.random() < 0.5 else window


def to_density(rgb):
    """Return the optical density (natural logarithm) of an 8-bit picture, from its own palest colour."""
    density = cv2.LUT(rgb, DENSITY_OF)
    return cv2.subtract(
        density, (*cv2.resize(density, (12, 12), interpolation=cv2.INTER_AREA).min(axis=(0, 1)).tolist(), 0)
    )


def restain(rng, density, gains=(0.45, 2.4)):
    """Turn densities into 8-bit light, with another hue, strength, lamp and exposure."""
    hue = cv2.Rodrigues(np.full(3, rng.normal(0, 0.4 if rng.random() < 0.65 else 2) / np.sqrt(3)))[0]
    grey = rng.random() < 0.1
    mixing = (GREY + (not grey) * log_uniform(rng, 0.4, 1.8) * (hue - GREY)) * log_uniform(rng, *gains)
    lamp = np.log(255 * rng.uniform(0.55, 1.15)) - (not grey) * np.abs(rng.normal(0, 0.16, 3))
    logs = cv2.transform(density, np.column_stack([-mixing, lamp]))
    if rng.random() < 0.4:
        shading = np.repeat(np.abs(rng.normal(0, 0.12, (3, 3, 1))), 3, axis=2).astype(np.float32)
        logs -= cv2.resize(shading, logs.shape[1::-1])
    return cv2.convertScaleAbs(cv2.exp(logs))


def recompress(rgb, quality):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, (cv2.IMWRITE_JPEG_QUALITY, int(quality)))[1], cv2.IMREAD_COLOR)


def refocus(rng, rgb, max_sigma):
    """Blur or sharpen some pictures."""
    draw = rng.random()
    if draw < 0.25:
        return cv2.GaussianBlur(rgb, (0, 0), log_uniform(rng, 0.4, max(0.41, max_sigma)))
    if draw < 0.4:
        amount = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (5, 5), 1), -amount, 0)
    return rgb


NOISE = np.random.default_rng(0).standard_normal((400, 400, 3), np.float32)


def add_noise(rng, rgb, max_sigma=6):
    top, left = rng.integers(0, len(NOISE) - len(rgb), 2)
    noise = NOISE[top : top + len(rgb), left : left + len(rgb)]
    return cv2.addWeighted(rgb, 1, noise, log_uniform(rng, 0.3, max_sigma), 0, dtype=cv2.CV_8U)


def through_eyepiece(rng, rgb):
    """Blacken what lies outside a circle."""
    side, lit = len(rgb), np.zeros(rgb.shape, np.uint8)
    cv2.circle(lit, (side * rng.normal(0.5, 0.03, 2)).astype(int), int(side * rng.uniform(0.49, 0.65)), (255,) * 3, -1)
    return cv2.multiply(rgb, cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.3, 2)), scale=1 / 255)
