"""The six small fitted models of the cervical analysis. `benchmarks/fit_cervical.py` writes them."""

from pathlib import Path
from typing import NamedTuple

from ...imaging.classifier import Scorer, load_scorer

WEIGHTS = Path(__file__).with_name("weights")


class Scorers(NamedTuple):
    """Each gives the log odds of one answer.

    Attributes
    ----------
    outline
        A candidate in a field outlines a nucleus well.
    nucleus, epithelial
        An outline on the shortlist is a nucleus, and an epithelial one.
    crop_outline
        A candidate in a crop is its cell's nucleus.
    crop_nucleus, crop_cell
        A pixel of a crop lies in that nucleus, and in that cell.
    """

    outline: Scorer
    nucleus: Scorer
    epithelial: Scorer
    crop_outline: Scorer
    crop_nucleus: Scorer
    crop_cell: Scorer


def shipped_scorers() -> Scorers:
    return Scorers(*(load_scorer(WEIGHTS / f"{name}.json") for name in Scorers._fields))
