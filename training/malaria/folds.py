"""Which images each held-out judge must not see."""

import zlib

SLIDE_FOLDS = ("slides-0", "slides-1", "slides-2")
_SET_FOLDS = {  # a parasite-free set is left out along with an infected one, to save training time
    "abbas": "without-abbas",
    "txl": "without-abbas",
    "mpidb": "without-mpidb",
    "bccd": "without-mpidb",
    "iml": "without-iml",
    "nih_fields": "without-nih",
    "nih_crops": "without-nih",
    "nih_cells": "without-nih",
    "chula": "without-nih",
}
FOLDS = (*SLIDE_FOLDS, *dict.fromkeys(_SET_FOLDS.values()))
_FIXED_FOLDS = {  # sets with so few slides that chance might put them all in one fold
    "A": 0,
    "B": 1,
    "C": 2,
    "D": 1,
    "1307210661": 0,
    "1405022890": 1,
    "1704282807": 2,
    "C39": 0,
    "C63": 1,
    "C201": 2,
}


def fold_of(source: str, slide: str) -> tuple[str, str]:
    """Return the fold that leaves this slide out, and the one that leaves out its whole set.

    NIH's three sets share their patients, whose names are their slides'.
    """
    slide = slide.split("P")[0] if source == "nih_fields" else slide  # C39P4 is patient C39
    number = _FIXED_FOLDS.get(slide, zlib.crc32(slide.encode()) % len(SLIDE_FOLDS))
    return SLIDE_FOLDS[number], _SET_FOLDS[source]
