"""Turn what the networks say of a cell into its atypia, and into the chance that its ratio is right.

Both are logistic regressions, fitted to cells that the networks had not been trained on.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from ....core.arrays import Floats

CALIBRATION = "calibration.json"
MAX_RATIO_ERROR = 0.25  # a ratio is right if N/(N+C) is within this share of the truth
MIN_RELIABILITY = 0.5  # for a ratio to count

Evidence = Mapping[str, Floats]


def atypia_evidence(abnormal: Floats, fraction: Floats, diameters: Floats, usual: float | None) -> tuple[str, Evidence]:
    """Collect the judge's log odds, N/(N+C), and the nuclei's diameters over the `usual` one, which a crop may lack.

    Also returns the name of the regression that takes them.
    """
    evidence = {"appearance": abnormal, "ratio": logit(np.clip(fraction, 0.005, 0.8))}
    if usual is None:
        return "atypia without size", evidence
    return "atypia", evidence | {"size": np.log(diameters / usual).clip(-0.7, 0.7)}


def reliability_evidence(agreement: Floats, cell_doubt: Floats, nucleus_doubt: Floats, confidence: Floats) -> Evidence:
    """Collect the Dice overlap of the two looks at each cell, its shapes' doubts, and the confidence in its nucleus."""
    return {
        "disagreement": np.log(1.02 - agreement),
        "cell doubt": np.log(cell_doubt + 0.01),
        "nucleus doubt": np.log(nucleus_doubt + 0.01),
        "confidence": confidence,
    }


def calibrated(name: str, evidence: Evidence, weights: Path) -> Floats:
    """Apply the regression of this name, and return values from 0 to 1."""
    coefficients = _coefficients(weights)[name]
    return np.asarray(expit(coefficients["intercept"] + sum(coefficients[key] * evidence[key] for key in evidence)))


@functools.cache
def _coefficients(weights: Path) -> dict[str, dict[str, float]]:
    return dict(json.loads((weights / CALIBRATION).read_bytes()))
