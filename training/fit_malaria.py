"""Fit the two scorers of the malaria analysis, and write their weights into the package. Needs scikit-learn."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from napari_pixelclust.smears.imaging.objects import gaussian_blur
from napari_pixelclust.smears.imaging.photograph import Photograph
from napari_pixelclust.smears.malaria.detection.detect import CUT_OUT_WEIGHTS, FIELD_WEIGHTS
from napari_pixelclust.smears.malaria.detection.examination import examine
from napari_pixelclust.smears.malaria.detection.field import DIAMETER
from training.malaria_data import BOXES_ON_PARASITES, CUT_OUT_SET, FIELD_SETS, read_sets, within
from training.networks import as_scorer, standardised
from training.painted_films import painted_film

PARASITE, OTHER, UNSURE = 1, 0, -1
VARIATIONS = 4
CUT_OUT_MEASURES = [
    "stain",
    "dot",
    "small tint",
    "wide tint",
    "darkness",
    "blue share",
    "purple share",
    "patch",
    "depth",
]
OTHERS_TO_A_PARASITE = 10
NETWORK_SHARE = 0.7
CAUTION = 0.4  # in log odds: real films have fewer parasites than the fit assumes


def another_laboratory(found, random):
    """The same cells with the stain's hue and strength, the focus and the noise all changed."""
    field = found.field
    red_cell = field.colour[found.cells > 0][::9].mean(axis=0)
    plain = field.density[..., None] * red_cell / red_cell.mean()
    turn = cv2.Rodrigues(np.full(3, random.normal(0, 0.45) / 3**0.5))[0] * random.lognormal(0, 0.3)
    colour, focus = cv2.transform(field.colour - plain, turn) + plain, random.uniform(-1, 1.2)
    soft = gaussian_blur(colour, max(abs(focus), 0.4))
    colour = soft if focus > 0 else colour + 0.8 * (colour - soft)
    colour += gaussian_blur(random.standard_normal(colour.shape, np.float32), 0.7) * np.float32(random.uniform(0, 0.06))
    typical = field.typical * random.lognormal(0, 0.25)
    return found.restained(replace(field, colour=colour, density=colour.mean(axis=2), typical=typical))


def truth_of_candidates(found, infected, ignored, boxes_on_parasites):
    """The strongest candidate of each box is a parasite; the box's others could be parts of it, or not."""
    candidates, zoom = found.candidates, DIAMETER / found.diameter
    origin = np.array([side.start for side in found.photograph.box])
    points = (np.column_stack(np.divmod(candidates.places, found.cells.shape[1])) + 0.5) / zoom + origin
    truth = np.where(within(points, ignored, 2 / zoom).any(axis=1), UNSURE, OTHER)
    if not boxes_on_parasites and not found.cut_out:  # these sets leave cells at the edge unlabelled
        outside = ndimage.binary_dilation(~found.field.lit, border_value=1)
        truth[
            np.bincount(found.cells[outside], minlength=found.cells.max() + 1)[candidates.hosts] > 0.64 * DIAMETER
        ] = UNSURE
    for box in infected:
        members = within(points, box[None], 2 / zoom)[:, 0]
        if not boxes_on_parasites:
            middle, reach = ((box[:2] + box[2:]) / 2 - origin) * zoom, 0.27 * (box[2] - box[0]) * zoom
            (top, left), (bottom, right) = (middle - reach).clip(0).astype(int), (middle + reach).astype(int)
            sizes = np.bincount(found.cells[top:bottom, left:right].ravel(), minlength=found.cells.max() + 1)
            members = sizes[candidates.hosts] > 0.3 * sizes[1:].max()
        truth[members & (truth == OTHER)] = UNSURE
        if members.any():
            truth[np.where(members, candidates.features["stain"], -np.inf).argmax()] = PARASITE
    return truth


def examples(image, seed, single_cell, *truth):
    """A row for each candidate, in the image as it is and in some variations of it."""
    found, random = examine(Photograph.of(image), single_cell, None, "auto"), np.random.default_rng(seed)
    versions = [found, *(another_laboratory(found, random) for _ in range(VARIATIONS))]
    return pd.concat(
        pd.DataFrame(each.candidates.features).assign(truth=truth_of_candidates(each, *truth)) for each in versions
    )


def real_examples(labelled, seed):
    truth = labelled.corners("infected"), labelled.corners("ignore"), labelled.set in BOXES_ON_PARASITES
    return examples(labelled.image(), seed, labelled.set == CUT_OUT_SET, *truth).assign(
        set=labelled.set, slide=labelled.slide
    )


def painted_examples(seed):
    image, parasites = painted_film(seed)
    rows = examples(image, seed, False, np.array(parasites), np.empty((0, 4)), True)
    return rows.assign(set="painted", slide=str(seed % 2))


def all_examples(images):
    jobs = [delayed(real_examples)(labelled, seed) for seed, labelled in enumerate(images)]
    rows = pd.concat(
        Parallel(n_jobs=-1)(jobs + [delayed(painted_examples)(seed) for seed in range(24)]), ignore_index=True
    )
    return rows[rows["truth"] != UNSURE]


def fit_field_scorer(rows):
    """The mean of a logistic regression, which carries over to new slides, and small networks, which fit odd ones."""
    rows = rows[rows["set"] != CUT_OUT_SET]
    # Each slide gets the same odds, or the model would learn to recognise slides with high parasitaemia.
    slides, is_parasite = [rows["set"], rows["slide"]], rows["truth"] == PARASITE
    parasites, others = (kind.groupby(slides).transform("sum") for kind in (is_parasite, ~is_parasite))
    weights = np.sqrt(parasites.clip(upper=300) + 60 * (parasites == 0)) * np.where(
        is_parasite, 1 / parasites, OTHERS_TO_A_PARASITE / others
    )
    dull = ~is_parasite & (rows[["stain, relative", "dot, relative", "cell's texture, relative"]] < 0.45).all(axis=1)
    used = ~dull | (np.random.default_rng(0).random(len(rows)) < 0.1)  # a tenth of the dull ones stand for all
    rows, weights = rows[used], (weights * np.where(dull, 10, 1))[used]

    # Absolute densities differ too much between laboratories, so only their relative forms are used.
    names = [name for name in rows.columns.drop(["truth", "set", "slide"]) if f"{name}, relative" not in rows]
    values, mean, spread = standardised(rows, names)
    data = values, rows["truth"], weights / weights.mean()
    linear = LogisticRegression(C=0.05, max_iter=500).fit(*data)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is the intent
        networks = [
            MLPClassifier((6,), alpha=0.03, max_iter=30, learning_rate_init=0.004, random_state=seed).fit(*data)
            for seed in range(3)
        ]
    share = NETWORK_SHARE
    bias = (1 - share) * linear.intercept_ + share * np.mean([net.intercepts_[1] for net in networks]) - CAUTION
    weights = np.hstack([(1 - share) * linear.coef_.T, *(net.coefs_[0] for net in networks)])
    biases = np.concatenate([bias, *(net.intercepts_[0] for net in networks)])
    outputs = share / len(networks) * np.concatenate([net.coefs_[1][:, 0] for net in networks])
    return as_scorer(names, mean, spread, weights, biases, outputs)


def fit_cut_out_scorer(rows):
    rows = rows[rows["set"] == CUT_OUT_SET]
    values, mean, spread = standardised(rows, CUT_OUT_MEASURES)
    linear = LogisticRegression(C=0.3).fit(values, rows["truth"])
    return as_scorer(CUT_OUT_MEASURES, mean, spread, linear.coef_.T, linear.intercept_, np.empty(0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    rows = all_examples(read_sets(parser.parse_args().data, (*FIELD_SETS, CUT_OUT_SET)))
    fit_field_scorer(rows).save(FIELD_WEIGHTS)
    fit_cut_out_scorer(rows).save(CUT_OUT_WEIGHTS)
