"""Score the cervical analysis on labelled sets: as shipped, cross-validated, and with each set of fields left out."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from benchmarks.common import table_row
from napari_pixelclust.smears.cervical.analysis import CERVICAL
from napari_pixelclust.smears.cervical.detection.classifiers import Classifiers, shipped_classifiers
from napari_pixelclust.smears.cervical.detection.detect import detect
from napari_pixelclust.smears.imaging.units import area_unit
from training.cervical_data import CELL_SET, FIELD_SETS, FOLDS, read_sets
from training.fit_cervical_crops import crop_examples, fit_crop_scorers
from training.fit_cervical_fields import field_examples, fit_field_scorers

GRADES = ("LSIL", "HSIL", "SCC")
MARK_REACH = 15


def cell_tallies(labelled, smear):
    true = labelled.classes
    ours = np.where(true == 255, 255, smear.classes)
    row = {
        name: 2 * ((ours == kind) & (true == kind)).sum() / ((ours == kind).sum() + (true == kind).sum())
        for name, kind in (("nucleus", 2), ("cytoplasm", 1))
    }
    fractions = [(classes == 2).sum() / max(np.isin(classes, (1, 2)).sum(), 1) for classes in (ours, true)]
    return row | {"error": abs(fractions[0] - fractions[1]), "grade": labelled.grade}


def field_tallies(labelled, smear):
    """A hit has over half of its union with a true nucleus, or pairs off with a mark. Only BTTFA has leukocytes."""
    table = smear.table if labelled.set == "bttfa" else smear.table[smear.table["kind"] == "epithelial"]
    if labelled.marks is None:
        pairs = coo_array((np.ones(smear.nuclei.size), (smear.nuclei.ravel(), labelled.nuclei.ravel()))).toarray()
        unions = pairs.sum(axis=0) + pairs.sum(axis=1, keepdims=True) - pairs
        return {
            "hits": (2 * pairs > unions)[table["label"], 1:].sum(),
            "found": len(table),
            "true": labelled.nuclei.max(),
        }
    offsets = labelled.marks[["y", "x"]].to_numpy()[:, None] - table[["y", "x"]].to_numpy()
    hit = maximum_bipartite_matching(csr_array(np.linalg.norm(offsets, axis=2) <= MARK_REACH), "column") >= 0
    row = {"hits": hit.sum(), "found": len(table), "true": len(hit)}
    for grade in GRADES:
        row |= {
            f"{grade} hits": hit[labelled.marks["class"] == grade].sum(),
            grade: (labelled.marks["class"] == grade).sum(),
        }
    return row


def scored(way, images, classifiers):
    rows = []
    for labelled in images:
        single = labelled.set == CELL_SET
        smear = CERVICAL.result_of(
            detect(labelled.image, CERVICAL.checked({"single_cell": single}), classifiers), area_unit(None, None)
        )
        rows.append({"way": way, "set": labelled.set, **(cell_tallies if single else field_tallies)(labelled, smear)})
    return rows


def figures(table):
    sets, found = dict(list(table.groupby("set"))), {}
    if (cells := sets.get(CELL_SET)) is not None:
        found["Herlev, nucleus Dice"] = cells["nucleus"].mean()
        found["Herlev, the same in the worst class"] = cells.groupby("grade")["nucleus"].mean().min()
        found["Herlev, cytoplasm Dice"], found["Herlev, error of N/(N+C)"] = cells[["cytoplasm", "error"]].mean()
    isbi, bttfa, cric = (sets[name].sum(numeric_only=True) for name in FIELD_SETS)
    for name, sums in (("ISBI", isbi), ("BTTFA", bttfa)):
        found[f"{name}, nucleus F1"] = 2 * sums["hits"] / (sums["found"] + sums["true"])
    found |= {"CRIC, recall": cric["hits"] / cric["true"], "CRIC, precision": cric["hits"] / cric["found"]}
    return found | {
        f"CRIC, recall of {cric[name]:.0f} {name} cells": cric[f"{name} hits"] / cric[name] for name in GRADES
    }


def held_out(images):
    fields, crops = field_examples(images), crop_examples(images)

    def without_fold(fold):
        classifiers = Classifiers(
            *fit_field_scorers([each for each in fields if each[0].labelled.fold != fold]),
            *fit_crop_scorers([each for each in crops if each[0].fold != fold]),
        )
        return scored("Cross-validated", [each for each in images if each.fold == fold], classifiers)

    def without_set(name):
        classifiers = Classifiers(
            *fit_field_scorers([each for each in fields if each[0].labelled.set != name]), *[None] * 3
        )
        return scored("Set left out", [each for each in images if each.set == name], classifiers)

    jobs = [*map(delayed(without_fold), range(FOLDS)), *map(delayed(without_set), FIELD_SETS)]
    return [row for rows in Parallel(n_jobs=-1, prefer="threads")(jobs) for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("--quick", action="store_true", help="only as shipped, which needs no fitting")
    arguments = parser.parse_args()
    images = read_sets(arguments.data, (CELL_SET, *FIELD_SETS))
    table = pd.DataFrame(
        scored("As shipped", images, shipped_classifiers()) + ([] if arguments.quick else held_out(images))
    )
    columns = pd.DataFrame({way: figures(rows) for way, rows in table.groupby("way")})
    table_row("Figure", *columns, header=True)
    for name, values in columns.iterrows():
        table_row(name, *(f"{value:.3f}" if value == value else "–" for value in values))
