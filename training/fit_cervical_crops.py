"""Fit the three scorers that outline one cropped cell. `fit_cervical.py` runs this."""

import cv2
import numpy as np
import pandas as pd

from napari_pixelclust.smears.cervical.detection.crop_cytoplasm import cytoplasm_measures
from napari_pixelclust.smears.cervical.detection.crop_nucleus import close_up, crop_candidates, nucleus_mask
from napari_pixelclust.smears.cervical.detection.field import Field
from napari_pixelclust.smears.cervical.detection.outlines import pixels_in
from training.cervical_data import CELL_SET, FOLDS, another_laboratory
from training.networks import fit_network
from training.painted_smears import painted_crop

PAINTED = 200
PIXELS_A_CROP = 150


def crop_examples(images):
    """Each real cell as it is and varied, and generated ones: its truth, its field and its candidates."""
    real, random = [each for each in images if each.set == CELL_SET], np.random.default_rng(0)
    by_fold = [[each for each in real if each.fold == fold] for fold in range(FOLDS)]
    crops = [*real, *(painted_crop(seed, seed % FOLDS, by_fold[seed % FOLDS]) for seed in range(PAINTED))]
    examples = []
    for labelled in [*crops, *(another_laboratory(each, random, 15) for each in crops)]:
        field = Field.of(labelled.image, single_cell=True)
        if len((candidates := crop_candidates(field, "auto", None)).outlines):
            examples.append((labelled, labelled.classes[field.photograph.box], field, candidates))
    return examples


def candidate_rows(classes, candidates):
    true = classes == 2
    covered = [true.take(pixels_in(outline, true.shape)) for outline in candidates.outlines]
    overlaps = np.array([under.sum() / (len(under) + true.sum() - under.sum()) for under in covered])
    truth = ((overlaps - 0.4) / (overlaps.max(initial=0.7) - 0.4)).clip(0, 1) ** 2
    return pd.DataFrame(candidates.features).assign(
        truth=truth, weight=np.where(overlaps > 0.3, 1, 0.5) / len(truth) ** 0.5
    )


def pixel_rows(features, true, shape, interest, random):
    """A sample, drawn in proportion to `interest`."""
    truth = cv2.resize(true.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA).ravel().clip(0, 1)
    chances = interest.ravel().astype(float) + 1e-9
    drawn = random.choice(len(truth), PIXELS_A_CROP, p=chances / chances.sum())
    return pd.DataFrame({name: column[drawn] for name, column in features.items()}).assign(
        truth=truth[drawn], weight=1.0
    )


def fitted(rows, hidden, decay):
    rows = pd.concat(rows)
    return fit_network(rows, list(rows.columns.drop(["truth", "weight"])), hidden, decay)


def fit_crop_scorers(examples):
    random = np.random.default_rng(0)
    outline = fitted([candidate_rows(classes, candidates) for _, classes, _, candidates in examples], 8, 3e-4)
    closes = [close_up(field, found.outlines, outline(found.features)) for _, _, field, found in examples]
    rows = [
        pixel_rows(
            close.features, classes[close.window] == 2, close.votes.shape, np.exp(-close.features["gap"]), random
        )
        for (_, classes, _, _), close in zip(examples, closes, strict=True)
    ]
    nucleus, rows = fitted(rows, 10, 2e-4), []
    for (_, classes, field, _), close in zip(examples, closes, strict=True):
        shape, features = cytoplasm_measures(field, nucleus_mask(classes.shape, close, nucleus(close.features)))
        rows.append(pixel_rows(features, np.isin(classes, (1, 2)), shape, features["from the nucleus"] > 0, random))
    return outline, nucleus, fitted(rows, 12, 2e-4)
