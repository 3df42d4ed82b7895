"""Turn the judge's scores into probabilities for a real field, which has fewer parasites than training had."""

import numpy as np
from scipy.special import expit, logit

from ....core.arrays import Array, Floats, Indices
from .calls import STAGE_CALLS

# From a logistic fit to cells of slides that the judge had not seen, for a field with the typical share of clear cells.
_SLOPE, _INTERCEPT = 1.2, -1.8
_TYPICAL_SHARE, _PRIOR_CELLS = 0.01, 150
_CLEAR, _CLEAR_STEEPNESS = 2.5, 2.0  # in the judge's log odds
_MIN_SHIFT, _MAX_SHIFT = -0.7, 2.2
_STAGE_PRIOR = np.array([0, 0, 0, -0.7])  # gametocytes are commoner among the training labels than in patients


def calibrated(log_odds: Floats) -> Floats:
    """Calibrate the judge's log odds (n,) of one field's cells.

    Where many other cells are infected, a doubtful one more likely is (after Saerens, Latinne and Decaestecker 2002).
    Only clear cells are evidence of that, or a field full of precipitate would talk itself into an infection.
    """
    clear = expit(_CLEAR_STEEPNESS * (log_odds - _CLEAR))
    share = (clear.sum() - clear + _PRIOR_CELLS * _TYPICAL_SHARE) / (len(clear) + _PRIOR_CELLS)
    shift = np.clip(logit(share) - logit(_TYPICAL_SHARE), _MIN_SHIFT, _MAX_SHIFT)
    return np.asarray(_SLOPE * log_odds + _INTERCEPT + shift)


def likeliest_stages(scores: Array) -> Indices:
    """Give the index in `STAGES` that each row of the judge's scores (n, 7) favours."""
    return np.asarray((scores[:, STAGE_CALLS] + _STAGE_PRIOR).argmax(axis=1))
