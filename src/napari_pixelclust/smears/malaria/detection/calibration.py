"""Turn the judge's scores into probabilities for a real field, which has fewer parasites than training had."""

import numpy as np
from scipy.special import expit, logit

from ....core.arrays import Array, Floats, Indices
from .calls import STAGE_CALLS

# Rounded from a logistic fit to cells of slides and of sets that the judge had not seen.
_SLOPE, _INTERCEPT, _BASELINE_WEIGHT = 1.1, -1.1, 1.3
_TYPICAL_SHARE, _PRIOR_CELLS, _SHIFT_RANGE = 0.01, 150, (-0.7, 2.2)
_CLEAR, _CLEAR_STEEPNESS = 2.5, 2.0  # this and the next line are in the judge's log odds
_TYPICAL_BASELINE, _MAX_BASELINE_CELL, _BASELINE_RANGE = -4.3, 1.5, (-0.6, 1.3)
_BASELINE_QUANTILE, _PRIOR_BASELINE_CELLS = 0.4, 3
_STAGE_PRIOR = np.array([0, 0, 0, -0.7])  # gametocytes are commoner among the training labels than in patients


def calibrated(log_odds: Floats) -> Floats:
    """Calibrate the judge's log odds (n,) of one field's cells."""
    return _SLOPE * log_odds + _INTERCEPT + _prevalence_shift(log_odds) - _BASELINE_WEIGHT * _baseline(log_odds)


def _prevalence_shift(log_odds: Floats) -> Floats:
    """Give credit to each cell where many others are infected (after Saerens, Latinne and Decaestecker 2002).

    Only clear cells are evidence of that, or a field full of precipitate would talk itself into an infection.
    """
    clear = expit(_CLEAR_STEEPNESS * (log_odds - _CLEAR))
    share = (clear.sum() - clear + _PRIOR_CELLS * _TYPICAL_SHARE) / (len(clear) + _PRIOR_CELLS)
    return np.asarray(np.clip(logit(share) - logit(_TYPICAL_SHARE), *_SHIFT_RANGE))


def _baseline(log_odds: Floats) -> float:
    """Measure how far a field's clean cells score above the usual. A dirty or strange film lifts every score."""
    if not len(clean := log_odds[log_odds < _MAX_BASELINE_CELL]):
        return 0.0
    excess = np.quantile(clean, _BASELINE_QUANTILE) - _TYPICAL_BASELINE
    return float(np.clip(excess * len(clean) / (len(clean) + _PRIOR_BASELINE_CELLS), *_BASELINE_RANGE))


def likeliest_stages(scores: Array) -> Indices:
    """Give the index in `STAGES` that each row of the judge's scores (n, 7) favours."""
    return np.asarray((scores[:, STAGE_CALLS] + _STAGE_PRIOR).argmax(axis=1))
