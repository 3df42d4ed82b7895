"""Tell whether an image has another bit depth than the one that a model was fitted to."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..numerics.distances import nearest
from ..pixels.features import FEATURES
from ..pixels.source import Pixels

if TYPE_CHECKING:
    from .model import Model

_PROBE_COUNT = 512
_MAX_MISFIT = 0.25  # in the measure of `_misfit`


def has_other_bit_depth(model: "Model", pixels: Pixels) -> bool:
    """Tell whether the pixels are on another scale of values than the model.

    White is judged from the values, so it differs between dim and bright images of one camera too.
    """
    dtypes = {model.dtype, pixels.dtype_name}
    if len(dtypes) > 1 and dtypes & {"uint8", "int8"}:
        return bool(dtypes & {"uint16", "int16"}) or model.white != pixels.white
    if model.white == pixels.white:
        return False
    if len(dtypes) > 1 and 1 in (model.white, pixels.white):
        return True
    if model.white == 1 and np.abs(model.centers).max() <= 2 and "float" in model.dtype:
        return True
    if model.features == "ab":  # there a dark image passes for glass, so only its level can tell
        channels = replace(pixels, features="native").pilot(_PROBE_COUNT)
        return not (channels.size and model.white < np.percentile(channels, 99.9) < 2 * model.white)
    return _fits_only_rescaled(model, pixels)


def _fits_only_rescaled(model: "Model", pixels: Pixels) -> bool:
    """Tell whether the model fits these pixels poorly, and far better once they are rescaled to its white.

    Another bit depth moves the background too, which more signal does not.
    """
    values = pixels.pilot(_PROBE_COUNT).astype(np.float64)
    values = values[values.any(axis=1)]  # black is black on any scale
    if not len(values):
        return False
    with np.errstate(all="ignore"):
        return _misfit(model, values) > max(_MAX_MISFIT, 2 * _misfit(model, values * (model.white / pixels.white)))


def _misfit(model: "Model", values: Floats) -> float:
    """Measure how far nearly all `values` (n, channels) lie from a centre, for their size.

    The measure is 0 on a centre, and 1/3 at twice or half of it.
    """
    points = np.array(FEATURES[model.features].convert(values, model.white).T, np.float64, order="C")
    clusters, errors = nearest(points, model.centers)
    sizes = np.linalg.norm(points, axis=0) + np.linalg.norm(model.centers, axis=1)[clusters]
    if model.features not in ("native", "gray"):  # glass lies near 0 in these, where its noise would count as far
        sizes += np.linalg.norm(np.ptp(model.centers, axis=0)) / 4
    return float(np.quantile(np.sqrt(errors) / sizes, 0.95))
