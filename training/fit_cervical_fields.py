"""Fit the three scorers that find a field's nuclei. `fit_cervical.py` runs this."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from napari_pixelclust.smears.cervical.detection.field import Field
from napari_pixelclust.smears.cervical.detection.nuclei import (
    Examination,
    best_outlines,
    examine,
    in_context,
    standard_zoom,
    usual_nucleus,
)
from napari_pixelclust.smears.cervical.detection.outlines import drawn, pixels_in, rescaled, shapes_of
from training.cervical_data import CELL_SET, FOLDS, Labelled, another_laboratory
from training.networks import fit_network
from training.painted_smears import painted_smear

VARIATIONS = {"isbi2014": 8, "bttfa": 4, "cric": 4, "painted": 2}
PAINTED = 90
WRONG_SIZES = (0.4, 2.5, 5)  # so that granules and whole cells are known for what they are
CRIC_DIAMETERS = {"usual": 20, "normal": 24, "abnormal": 42}
OUTLINE_WEIGHTS = {"isbi2014": 1, "bttfa": 1, "cric": 1, "painted": 0.5}


@dataclass(frozen=True, eq=False)
class Example:
    """An image's candidates, with their outlines in its own pixels. `sized` says that it was at the right size."""

    labelled: Labelled
    found: Examination
    to_image: tuple
    sized: bool

    def overlaps(self, outlines):
        """For each outline, the true nucleus that it covers most, and their intersection over union."""
        nuclei = self.labelled.nuclei
        sizes, partners, overlaps = np.bincount(nuclei.ravel()), np.zeros(len(outlines), int), np.zeros(len(outlines))
        for i, outline in enumerate(rescaled(outlines, *self.to_image)):
            if (under := nuclei.take(pixels_in(outline, nuclei.shape))).any():
                shared = np.bincount(under)
                partners[i] = best = shared[1:].argmax() + 1
                overlaps[i] = shared[best] / (len(under) + sizes[best] - shared[best])
        return partners, overlaps


def usual_diameter(labelled):
    if labelled.nuclei is None:
        return CRIC_DIAMETERS["usual"]
    return 2 * np.sqrt(np.median(np.bincount(labelled.nuclei.ravel())[1:]) / np.pi)


def examples_of(labelled, seed):
    random, diameter, examples = np.random.default_rng(seed), usual_diameter(labelled), []
    sizes = [
        1,
        *random.lognormal(-0.05, 0.17, VARIATIONS[labelled.set] - 1),
        *(s for s in WRONG_SIZES if s * diameter > 6),
    ]
    for number, size in enumerate(sizes):
        image = another_laboratory(labelled, random, diameter).image if number else labelled.image
        field = Field.of(image)
        found = examine(field, diameter * size, "auto")
        placement, sized = (
            (1 / standard_zoom(diameter * size), field.photograph.corner),
            number < VARIATIONS[labelled.set],
        )
        examples.append(Example(labelled, found if sized else found._replace(colour=None), placement, sized))
    return examples


def field_examples(images):
    """Those of each real field and of generated ones. A generated one holds real cells of its own fold only."""
    cells = [[each for each in images if each.set == CELL_SET and each.fold == fold] for fold in range(FOLDS)]
    fields = [each for each in images if each.set != CELL_SET]
    fields += [painted_smear(seed, seed % FOLDS, cells[seed % FOLDS]) for seed in range(PAINTED)]
    jobs = (delayed(examples_of)(labelled, seed) for seed, labelled in enumerate(fields))
    return Parallel(n_jobs=-1, prefer="threads")(jobs)


def with_outlined_marks(examples, classifier):
    """CRIC has only points, so the likeliest candidate at each becomes its outline, which is model-labelled."""
    labelled, found = examples[0].labelled, examples[0].found.candidates
    outlines = rescaled(found.outlines, *examples[0].to_image)
    shapes, marks = shapes_of(outlines), labelled.marks
    offsets = np.hypot(shapes.y - marks[["y"]].to_numpy(), shapes.x - marks[["x"]].to_numpy())
    expected = np.where(marks[["class"]] == "NILM", CRIC_DIAMETERS["normal"], CRIC_DIAMETERS["abnormal"])
    merits = classifier(found.features) - 6 * np.log(shapes.diameter / expected) ** 2 - (offsets / 7) ** 2
    merits -= 6 * ((offsets < 0.4 * shapes.diameter).sum(axis=0) > 1)  # it holds two nuclei
    chosen = outlines[merits.argmax(axis=1)][merits.max(axis=1) > -9]
    labelled = replace(labelled, nuclei=drawn(chosen, labelled.image.shape[:2], 0.4))
    return [replace(example, labelled=labelled) for example in examples]


def outline_rows(example, random):
    outlines, features = example.found.candidates
    name, (_, overlaps) = example.labelled.set, example.overlaps(outlines)
    weight = np.full(len(outlines), OUTLINE_WEIGHTS[name], float)
    if name == "cric":  # what is unmarked may be a leukocyte, unless it is far too small or too large
        diameters = shapes_of(rescaled(outlines, *example.to_image)).diameter
        weight *= (overlaps > 0) | (diameters < 7) | (diameters > 70)
    if name == "isbi2014":  # and so may what lies on the glass here
        weight *= (
            (overlaps > 0)
            | (features["glass around"] < 0.5)
            | (shapes_of(rescaled(outlines, *example.to_image)).diameter > 40)
        )
    if name == "cric":
        weight *= np.where(overlaps > 0, np.where(diameters > 30, 5, 2), 1)
    dull = (overlaps < 0.3) & (features["least step"] < 0.1)  # a tenth of them stand for all
    weight *= np.where(dull, 10 * (random.random(len(dull)) < 0.1), 1)
    return pd.DataFrame(features).assign(truth=((overlaps - 0.42) / 0.4).clip(0, 1), weight=weight)[weight > 0]


def judged_rows(example, classifier):
    """The shortlist, with the truth and weight of being a nucleus, and of being an epithelial one."""
    best = best_outlines(example.found, classifier)
    outlines, features = in_context(example.found.colour, best, usual_nucleus(best))
    labelled, (partners, overlaps) = example.labelled, example.overlaps(outlines)
    rows, hit = pd.DataFrame(features), ((overlaps - 0.4) / 0.15).clip(0, 1)
    if not len(rows):
        return rows
    unmarked, chance = overlaps < 0.05, expit(rows["score"].to_numpy())
    if labelled.set == "painted":
        epithelial = labelled.epithelial[partners]
        return rows.assign(
            nucleus=hit, nucleus_weight=np.where(unmarked, 0.8, 0.3), kind=epithelial * 1.0, kind_weight=0.4 * ~unmarked
        )
    if labelled.set == "bttfa":  # it does not say which are leukocytes, so only the plain cases count, by a rule
        alone_in_a_cell = (rows["depth"] > 0.4) & (rows["nuclei within 2.5"] < 0.15)
        plain = alone_in_a_cell | (rows["glass around"] > 0.6)
        return rows.assign(nucleus=hit, nucleus_weight=1.0, kind=alone_in_a_cell * 1.0, kind_weight=0.4 * hit * plain)
    if labelled.set == "isbi2014":  # what is unmarked and lies free is mostly a leukocyte
        free = unmarked & (rows["glass around"] > 0.5) & (rows["size"] < 0.3)
        weight = np.where(free, 0.3, np.where(unmarked, 1 - chance, 1))
        return rows.assign(
            nucleus=np.where(free, 0.8, hit), nucleus_weight=weight, kind=1.0 * ~unmarked, kind_weight=1.0
        )
    hit = overlaps > 0.3  # CRIC leaves many epithelial nuclei unmarked too
    return rows.assign(
        nucleus=np.where(hit, 1, expit(rows["score"] + 2)),
        nucleus_weight=np.where(hit, 1, 0.05),
        kind=hit * 1.0,
        kind_weight=np.where(hit, 1, 0.15),
    )


def fit_outline_scorer(examples, hidden):
    random = np.random.default_rng(0)
    rows = pd.concat([outline_rows(example, random) for example in examples])
    return fit_network(rows, list(rows.columns.drop(["truth", "weight"])), hidden, 5e-5, steps=300)


def fit_field_scorers(by_image):
    examples = [example for each in by_image if each[0].labelled.nuclei is not None for example in each]
    first = fit_outline_scorer(examples, 6)
    examples += [
        example for each in by_image if each[0].labelled.nuclei is None for example in with_outlined_marks(each, first)
    ]
    outline = fit_outline_scorer(examples, 16)
    rows = pd.concat([judged_rows(example, outline) for example in examples if example.sized])
    names = list(rows.columns.drop(["nucleus", "nucleus_weight", "kind", "kind_weight"]))
    nucleus, kind = (
        fit_network(rows.assign(truth=rows[question], weight=rows[f"{question}_weight"]), names, 6, 1.5e-3)
        for question in ("nucleus", "kind")
    )
    return outline, nucleus, kind
