"""From scored candidates to outlined parasites."""

import numpy as np
from scipy.special import expit, logit

from ....core.arrays import Array, Floats, Indices
from ....segmentation.pipeline import segment
from ...imaging.objects import dilate, erode, fill_holes, gaussian_blur, label_components, label_maximum
from .field import DIAMETER
from .stain import Stain

_TYPICAL_SHARE = 0.03  # of infected cells, for which the scorer's threshold is set
_PRIOR_CELLS = 30
_MAX_SHIFT = 1.6
_REACH = int(0.75 * DIAMETER)


def with_prevalence(scores: Floats, hosts: Indices) -> Floats:
    """Where many cells are clearly infected, a doubtful spot is more likely a parasite (Saerens et al. 2002).

    Scores only ever rise, and not at all in a field with few infected cells.
    """
    best = label_maximum(hosts, scores, hosts.max(initial=0))
    best, shift = best[np.isfinite(best)], 0.0
    for _ in range(6):
        share = (expit(best + shift).sum() + _PRIOR_CELLS * _TYPICAL_SHARE) / (len(best) + _PRIOR_CELLS)
        shift = float(np.clip(logit(share) - logit(_TYPICAL_SHARE), 0, _MAX_SHIFT))
    return scores + shift


def outline_parasites(stain: Stain, places: Indices, allowed: Array, method: str) -> Array:
    """Labels. Around each place, two clusters of stain part the parasite from its host. Those that touch are one."""
    mask, amount = np.zeros(allowed.shape, bool), gaussian_blur(stain.amount, 0.8)
    for y, x in zip(*np.divmod(places, allowed.shape[1]), strict=True):
        top, left = max(y - _REACH, 0), max(x - _REACH, 0)
        window, here = np.s_[top : y + _REACH + 1, left : x + _REACH + 1], (int(y - top), int(x - left))
        distances = np.hypot(*(np.indices(amount[window].shape) - np.reshape(here, (2, 1, 1))))
        # Capping the stain keeps pigment from taking the cluster for itself. It rises if the outline leaks away.
        for cap in (0.42, 0.8, 1.3):
            values = np.minimum(amount[window], cap * amount[y, x])
            stained = (values >= segment(values, method, 2, outliers="keep").centers.mean()) & allowed[window]
            pieces, _ = label_components(erode(dilate(stained | (distances <= 1.5), 2), 2))
            outline = fill_holes(pieces == pieces[here])
            if distances[outline].max() < _REACH:
                break
        mask[window] |= dilate(outline, 1) & allowed[window]
    return label_components(mask)[0]
