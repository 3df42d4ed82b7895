"""Score the cervical analysis at its default settings: as shipped, or with networks that have not seen each image."""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.draw import polygon2mask
from sklearn.metrics import roc_auc_score

import napari_pixelclust as pc
from benchmarks.common import table_row
from napari_pixelclust.smears.cervical.analysis import CERVICAL
from napari_pixelclust.smears.cervical.classes import FRACTION, GUESSED
from napari_pixelclust.smears.cervical.detection.detect import detect
from napari_pixelclust.smears.cervical.detection.networks import SHIPPED
from napari_pixelclust.smears.imaging.outlines import mask_of
from training.cervical.data import NORMAL_GRADES, read_index

MARK_REACH = 10.5 / 896  # of a CRIC field's width
MISSED_DICE = 0.7
Figures = dict[str, float]


def _dice(found: np.ndarray, true: np.ndarray) -> float:
    return 2 * (found & true).sum() / max(found.sum() + true.sum(), 1)


def _epithelial(smear) -> pd.DataFrame:
    return smear.table[smear.table["kind"] == "epithelial"]


def crop_rows(smear, row: dict, truth: Path) -> Iterator[dict]:
    true = pc.read_image(f"{truth}.png").data
    nucleus, cytoplasm = ((smear.classes == kind) & (true != 255) for kind in (2, 1))
    error = abs(nucleus.sum() / max(nucleus.sum() + cytoplasm.sum(), 1) - row["nucleus_fraction"])
    yield {
        "class": row["class"],
        "nucleus": _dice(nucleus, true == 2),
        "cytoplasm": _dice(cytoplasm, true == 1),
        "error": error,
    }


def crop_figures(rows: pd.DataFrame) -> Figures:
    return {
        "nucleus Dice": rows["nucleus"].mean(),
        "nucleus Dice in the worst class": rows.groupby("class")["nucleus"].mean().min(),
        "cytoplasm Dice": rows["cytoplasm"].mean(),
        "error of N/(N+C)": rows["error"].mean(),
    }


def mask_rows(smear, row: dict, truth: Path, every_kind: bool = False) -> Iterator[dict]:
    """A hit has over half of its union with a true nucleus."""
    true, count = ndimage.label(pc.read_image(f"{truth}.png").data == 2)
    labels = (smear.table if every_kind else _epithelial(smear))["label"]
    shared = coo_array((np.ones(true.size), (smear.nuclei.ravel(), true.ravel()))).toarray()
    unions = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    yield {"hits": (2 * shared > unions)[labels, 1:].sum(), "all": len(labels) + count}


def mask_figures(rows: pd.DataFrame) -> Figures:
    return {"nucleus F1": 2 * rows["hits"].sum() / rows["all"].sum()}


def mark_rows(smear, row: dict, truth: Path) -> Iterator[dict]:
    marks, found = pd.read_csv(f"{truth}.csv"), _epithelial(smear)
    near = cdist(marks[["y", "x"]], found[["y", "x"]].to_numpy(float)) <= MARK_REACH * row["width"]
    for grade, match in zip(marks["class"], maximum_bipartite_matching(csr_array(near), "column"), strict=True):
        hit = {"atypia": found["atypia"].iloc[match], "counts": not found[GUESSED].iloc[match]} if match >= 0 else {}
        yield {"grade": grade, "found": len(found) / len(marks), "atypia": np.nan, "counts": False} | hit


def mark_figures(rows: pd.DataFrame) -> Figures:
    is_hit = rows["atypia"].notna()
    return {
        "recall": is_hit.mean(),
        "recall of HSIL and SCC": is_hit[rows["grade"].isin(["HSIL", "SCC"])].mean(),
        "precision": is_hit.sum() / rows["found"].sum(),
        "AUC of atypia": roc_auc_score(~rows["grade"][is_hit].isin(NORMAL_GRADES), rows["atypia"][is_hit]),
        "cells whose ratio counts": rows["counts"].mean(),
    }


def outline_rows(smear, row: dict, truth: Path) -> Iterator[dict]:
    """Each true cell is held against the best of those whose nucleus lies in it. A missed one scores 0."""
    found, shape = _epithelial(smear), smear.cells.shape
    y, x = found[["y", "x"]].to_numpy(float).round().astype(int).T
    for cell in json.loads(Path(f"{truth}.json").read_bytes())["cells"]:
        true = polygon2mask(shape, cell["cytoplasm"])
        inside = found[true[y, x]]
        fits = [_dice(mask_of(smear.outlines[label], shape), true) for label in inside["label"]]
        best, error = inside.iloc[np.argmax(fits)] if fits else {GUESSED: True}, np.nan
        if not best[GUESSED] and cell["nucleus"] and not cell["nucleus_shared"]:
            error = abs(best[FRACTION] * true.sum() / polygon2mask(shape, cell["nucleus"]).sum() - 1)
        yield {"dice": max(fits, default=0), "counts": not best[GUESSED], "error": error}


def outline_figures(rows: pd.DataFrame) -> Figures:
    return {
        "whole-cell Dice": rows["dice"].mean(),
        f"cells at or below {MISSED_DICE}": (rows["dice"] <= MISSED_DICE).mean(),
        "cells whose ratio counts": rows["counts"].mean(),
        "median relative error of those": rows["error"].dropna().median(),
    }


def class_rows(smear, row: dict, truth: Path) -> Iterator[dict]:
    yield {"abnormal": row["category"] == "abnormal", "atypia": np.nan_to_num(smear.table["atypia"].max())}


def class_figures(rows: pd.DataFrame) -> Figures:
    return {"AUC of atypia": roc_auc_score(rows["abnormal"], rows["atypia"])}


SETS = {
    "herlev": (crop_rows, crop_figures),
    "isbi2014": (mask_rows, mask_figures),
    "isbi2015": (outline_rows, outline_figures),
    "bttfa": (partial(mask_rows, every_kind=True), mask_figures),
    "cric": (mark_rows, mark_figures),
    "cric_more": (mark_rows, mark_figures),
    "sipakmed_fields": (outline_rows, outline_figures),
    "sipakmed_cells": (class_rows, class_figures),
}


def scored(folder: Path, weights_of: Callable[[int], Path]) -> Figures:
    """Score a set, each image with the networks in the folder that `weights_of` gives for its fold."""
    rows_of, figures_of = SETS[folder.name]
    rows = []
    for row in read_index(folder).to_dict("records"):
        analysis = replace(CERVICAL, detect=partial(detect, weights=weights_of(row["fold"])))
        rows += rows_of(analysis.analyze(pc.read_image(folder / row["file"]).data), row, folder / "truth" / row["name"])
    return figures_of(pd.DataFrame(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("sets", nargs="*", help="only these sets")
    parser.add_argument("--folds", type=Path, help="the work folder of `fit`, for cross-validated figures")
    parser.add_argument("--weights", type=Path, default=SHIPPED, help="other networks, such as those without a set")
    arguments = parser.parse_args()
    table_row("Set", "Figure", "Value", header=True)
    for name in arguments.sets or SETS:
        figures = scored(
            arguments.data / name,
            lambda fold: arguments.folds / f"fold-{fold}" if arguments.folds else arguments.weights,
        )
        for figure, value in figures.items():
            table_row(name, figure, f"{value:.3f}")
