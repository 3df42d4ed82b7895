"""Find the red cells' diameter: roughly with a network that looks at every octave, then from the cells themselves."""

import math
from pathlib import Path

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.illumination import greatest_channel, log_light
from ...imaging.network import run_network
from ...imaging.objects import sizes_and_centres
from ...imaging.photograph import Photograph, halved
from .field import CELL_AREA, DIAMETER, field_at
from .finder import find_objects

SIZER = Path(__file__).with_name("weights") / "sizer.onnx"
WINDOW = 64
BINS_AN_OCTAVE = 4
OCTAVES = (
    2.75 + np.arange(10) / BINS_AN_OCTAVE
)  # the diameters that the network knows, as log2. Its last output is none.
RED_CELL_MICROMETRES = 7.5

_MAX_WINDOWS = 9  # an octave
_MIN_SIDE = 12
_NOISE_FLOOR = 0.004  # in optical density: bare glass is not stretched into a pattern
_MIN_EVIDENCE = 0.08
_NOMINAL_SPREAD, _NOMINAL_TRUST = 0.4, 10.0  # in octaves; and as odds, for files often state a wrong pixel size
_MEASURED_SIDE = 11  # diameters
_CONTACT_PENALTY = 8.0
_SIZE_SPREAD = 0.2  # of the logarithm of a diameter
_ROUGH_WEIGHT = 0.5  # in free cells


def sizer_input(logs: Array) -> Array:
    """Standardise windows (n, WINDOW, WINDOW, 3) of log light. Returns (n, 3, WINDOW, WINDOW)."""
    planes = np.ascontiguousarray(logs.transpose(0, 3, 1, 2))
    planes -= planes.mean(axis=(2, 3), keepdims=True)
    return np.asarray(np.arcsinh(planes / (np.abs(planes).mean(axis=(1, 2, 3), keepdims=True) + _NOISE_FLOOR)))


def find_diameter(photograph: Photograph, method: str, pixel_size: float | None = None) -> float | None:
    """Return a red cell's diameter in the photograph's pixels, or None if it shows no cells.

    A `pixel_size`, in micrometres, decides between sizes that look alike.
    """
    if not (rough := rough_diameter(photograph, pixel_size)):
        return None
    field = field_at(photograph.window(round(_MEASURED_SIDE * rough)), DIAMETER / rough, method)
    return rough * _size_of_free_cells(find_objects(field).labels, field.lit)


def _size_of_free_cells(labels: Array, lit: Array) -> float:
    """Return the cells' usual diameter over the standard one. A cell that touches others has lost area to them."""
    count = int(labels.max())
    sizes = np.log(np.maximum(sizes_and_centres(labels, count)[0, 1:], 1) / CELL_AREA) / 2
    framed = np.pad(np.where(lit, labels, -1), 1, constant_values=-1)
    pairs = [(framed[1:], framed[:-1]), (framed[:, 1:], framed[:, :-1])]
    sides = np.hstack([np.array([one[differs := one != other], other[differs]]) for one, other in pairs])
    own, beside = np.hstack([sides, sides[::-1]])
    outline, contact = (np.bincount(own[which] + 1, minlength=count + 2)[2:] for which in (own > 0, beside != 0))
    weights, usual = np.exp(-_CONTACT_PENALTY * contact / np.maximum(outline, 1)), 0.0
    for _ in range(5):  # climb to the nearest mode, which leaves out fragments and white cells
        near = weights * np.exp(-(((sizes - usual) / _SIZE_SPREAD) ** 2) / 2)
        usual = float(near @ sizes / (near.sum() + _ROUGH_WEIGHT))
    return math.exp(usual)


def rough_diameter(photograph: Photograph, pixel_size: float | None = None) -> float | None:
    """Return the diameter, good to about a tenth, for which the windows of all octaves give most evidence."""
    levels = _pyramid(photograph)
    evidence = np.zeros(len(OCTAVES) + BINS_AN_OCTAVE * len(levels))
    for octave, level in enumerate(levels):
        if len(windows := _windows(level)):
            shares = run_network(SIZER, sizer_input(windows), "Finding cells")[0][:, :-1]
            evidence[BINS_AN_OCTAVE * octave :][: len(OCTAVES)] += shares.sum(axis=0) / (len(windows) + 1)
    octaves: Floats = OCTAVES[0] + np.arange(len(evidence)) / BINS_AN_OCTAVE
    score = np.convolve(evidence, [1, 1, 1], "same")
    if score.max() < _MIN_EVIDENCE:
        return None
    if pixel_size:
        misfit = (octaves - math.log2(RED_CELL_MICROMETRES / pixel_size)) / _NOMINAL_SPREAD
        is_peak = (score >= _MIN_EVIDENCE) & (
            score == np.maximum.reduce([score, np.roll(score, 1), np.roll(score, -1)])
        )
        score = is_peak * score * (1 + _NOMINAL_TRUST * np.exp(-(misfit**2) / 2))
    near = np.abs(np.arange(len(score)) - score.argmax()) <= 2
    return float(2 ** np.average(octaves[near], weights=evidence[near]))


def _pyramid(photograph: Photograph) -> list[Array]:
    """The lit part at full size and halved again and again, with the glass near 1."""
    levels, rgb = [], photograph.rgb[photograph.box]
    while min(rgb.shape[:2]) >= _MIN_SIDE:
        levels.append(rgb)
        rgb = halved(rgb)
    return levels


def _windows(level: Array) -> Array:
    """Log light (n, WINDOW, WINDOW, 3) of the busier of windows that are spread over a level, but not on black."""
    missing = [max(0, WINDOW - side) for side in level.shape[:2]]
    if any(missing):
        level = cv2.copyMakeBorder(level, 0, missing[0], 0, missing[1], cv2.BORDER_REFLECT)
    tops, lefts = (np.linspace(0, side - WINDOW, min(5, -(-side // WINDOW))).astype(int) for side in level.shape[:2])
    windows = np.array([level[top : top + WINDOW, left : left + WINDOW] for top in tops for left in lefts], np.float32)
    windows /= windows.max() or 1
    brightest = greatest_channel(windows[:, ::4, ::4].reshape(len(windows), -1, 3))
    spread = windows[:, ::4, ::4, 1].reshape(len(windows), -1).std(axis=1)
    on_black = (brightest < 0.15).mean(axis=1) > 0.1
    chosen = np.argsort(np.where(on_black, 1, -spread), kind="stable")[: min(_MAX_WINDOWS, np.sum(~on_black))]
    return np.array([log_light(window) for window in windows[chosen]])
