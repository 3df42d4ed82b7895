"""Show a film as another laboratory would: in its stain, through its lens and camera."""

import cv2
import numpy as np

from .bodies import host_colour, log_uniform, texture

_PARASITE = np.array([0.9, 1.0, 0.35])  # the usual hue of Giemsa's nuclear stain, as optical density
_NOISE = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
_LN_10 = float(np.log(10))


def restaining(random: np.random.Generator, host: np.ndarray, chance: float = 0.6) -> np.ndarray:
    """Draw a matrix (3, 3) on optical density. By this chance it gives red cells of colour `host` a new one."""
    matrix = np.eye(3)
    if random.random() < chance:
        new = host_colour(random)
        new *= np.clip(new.mean() / host.mean(), 0.5, 2.2) * host.mean() / new.mean()
        # The measure of haemoglobin that the parasite's stain disturbs least. The ridge keeps it from blowing up noise.
        dual = np.linalg.solve(np.outer(_PARASITE, _PARASITE) + 0.7 * np.eye(3), host)
        matrix += np.outer(new - host, dual / (dual @ host))
    grey = np.full((3, 3), 1 / 3)
    saturation = grey + log_uniform(random, 0.6, 1.5) * (np.eye(3) - grey)
    mixing = np.eye(3) + random.normal(0, 0.08, (3, 3))
    return (log_uniform(random, 0.75, 1.35) * mixing @ saturation @ matrix).astype(np.float32)


def photograph(random: np.random.Generator, density: np.ndarray, host: np.ndarray, blur: float, coarsest: float):
    """Return optical density (h, w, 3) as a camera would record it, and the `host` colour likewise.

    `blur` is the largest defocus in pixels, and `coarsest` the largest factor by which resolution is lost.
    """
    u, size = random.uniform, density.shape[1::-1]
    flare, lamp = u(0, 0.15) * (random.random() < 0.4), u(0.6, 0.95, 3).astype(np.float32) * 255
    light = cv2.exp(density * -_LN_10)
    if (sigma := blur * random.random() ** 1.5) > 0.35:
        light = cv2.GaussianBlur(light, (0, 0), sigma)
    if random.random() < 0.25:  # colour fringes: one channel is out of place and out of focus
        shift, channel = np.column_stack([np.eye(2), random.normal(0, 0.65 * blur, 2)]), random.integers(3)
        plane = cv2.warpAffine(light[..., channel], shift, size, borderMode=cv2.BORDER_REPLICATE)
        light[..., channel] = cv2.GaussianBlur(plane, (0, 0), u(0.2, 1.3 * blur))
    if random.random() < 0.25:
        factor = log_uniform(random, 1, coarsest)
        light = cv2.resize(light, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    top, left = random.integers(512 - max(light.shape), size=2)
    noise = _NOISE[top : top + light.shape[0], left : left + light.shape[1]]
    light = cv2.scaleAdd(noise, log_uniform(random, 0.01, 0.15) * min(float(host.mean()), 0.15), light)
    if random.random() < 0.25:  # sharpening
        amount = u(0.3, 1.5)
        light = cv2.addWeighted(light, 1 + amount, cv2.GaussianBlur(light, (0, 0), u(0.8, 2)), -amount, 0)
    exposure = np.column_stack([np.diag(lamp * (1 - flare)), lamp * flare])
    pixels = cv2.convertScaleAbs(cv2.max(cv2.transform(light, exposure), 0.0))
    if random.random() < 0.35:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(u(55, 95))])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    if pixels.shape[1::-1] != size:
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    table = -np.log10(np.maximum(np.arange(256, dtype=np.float32), 2.5)[:, None, None] / lamp)
    return cv2.LUT(pixels, table), -np.log10(10**-host * (1 - flare) + flare).astype(np.float32)


def uneven_glass(random: np.random.Generator, host: np.ndarray, side: int) -> np.ndarray:
    """Draw the error (side, side, 3) that is left when the glass's brightness is estimated."""
    tint = (random.normal(0, 0.03, 3) + random.normal(0, 0.06)) * host.mean()
    field = random.normal() + texture(random, 20, side)
    return cv2.merge([field * float(each) for each in tint])
