"""The six small fitted models of the cervical analysis. `benchmarks/fit_cervical.py` writes them."""

from pathlib import Path
from typing import NamedTuple

from ...imaging.classifier import Classifier, load_classifier

WEIGHTS = Path(__file__).with_name("weights")


class Classifiers(NamedTuple):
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

    outline: Classifier
    nucleus: Classifier
    epithelial: Classifier
    crop_outline: Classifier
    crop_nucleus: Classifier
    crop_cell: Classifier


def shipped_classifiers() -> Classifiers:
    return Classifiers(*(load_classifier(WEIGHTS / f"{name}.json") for name in Classifiers._fields))
