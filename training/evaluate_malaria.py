"""Score the malaria analysis on labelled sets: as shipped, cross-validated by slide, and with each set left out."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import napari_pixelclust as pc
from benchmarks.common import table_row
from napari_pixelclust.smears.imaging.classifier import load_classifier
from napari_pixelclust.smears.imaging.photograph import Photograph
from napari_pixelclust.smears.imaging.units import area_unit
from napari_pixelclust.smears.malaria.analysis import MALARIA
from napari_pixelclust.smears.malaria.classes import PARASITE
from napari_pixelclust.smears.malaria.detection.detect import CUT_OUT_WEIGHTS, FIELD_WEIGHTS, judge
from napari_pixelclust.smears.malaria.detection.examination import examine
from training.fit_malaria import all_examples, fit_cut_out_scorer, fit_field_scorer
from training.malaria_data import BOXES_ON_PARASITES, CUT_OUT_SET, FIELD_SETS, read_sets, within


def tallies(labelled, film):
    """A detection is a hit if its centre pairs off with a box. Others are excused in "ignore" boxes or at the edge."""
    found = film.parasite_table if labelled.set in BOXES_ON_PARASITES else film.table[film.table["infected"]]
    points, true = found[["y", "x"]].to_numpy(float), labelled.corners("infected")
    hit = maximum_bipartite_matching(csr_array(within(points, true)), "column") >= 0
    excused = within(points, labelled.corners("ignore")).any(axis=1) | np.asarray(found.get("touches_border", False))
    row = {"hits": hit.sum(), "found and true": (hit | ~excused).sum() + len(true)}
    row["flagged"], row["infected"] = film.summary["infected_cells"] > 0, len(true) > 0
    row["count error"] = abs(film.summary["red_cells"] / labelled.red_cells - 1)
    if labelled.mask_path:
        ours, theirs = film.classes == PARASITE, pc.read_image(labelled.mask_path).data == PARASITE
        for top, left, bottom, right in labelled.corners("ignore").astype(int):
            ours[top:bottom, left:right] &= theirs[top:bottom, left:right]
        row["shared pixels"], row["all pixels"] = (ours & theirs).sum(), ours.sum() + theirs.sum()
    return row


def scored(labelled, classifiers):
    single = labelled.set == CUT_OUT_SET
    found = examine(Photograph.of(labelled.image()), single, None, "auto")
    films = {
        way: MALARIA.result_of(judge(found, classifier, single, "auto"), area_unit(None, None))
        for way, classifier in classifiers.items()
    }
    return [{"set": labelled.set, "way": way, **tallies(labelled, film)} for way, film in films.items()]


def figures(table):
    sets = dict(list(table.groupby("set")))
    found = {f"{name} F1": 2 * sets[name]["hits"].sum() / sets[name]["found and true"].sum() for name in FIELD_SETS[:4]}
    found["abbas parasite Dice"] = 2 * sets["abbas"]["shared pixels"].sum() / sets["abbas"]["all pixels"].sum()
    found |= {f"{name} median count error": sets[name]["count error"].median() for name in ("iml", "nih_fields")}
    found["bccd fields flagged"] = sets["bccd"]["flagged"].mean()
    if CUT_OUT_SET in sets:
        found["nih_cells accuracy"] = (sets[CUT_OUT_SET]["flagged"] == sets[CUT_OUT_SET]["infected"]).mean()
    return found


def held_out_scorers(images, rows):
    """For each image, scorers that never saw its slide, or its set. Each slide of a field set is left out in turn."""
    slides = list(dict.fromkeys((labelled.set, labelled.slide) for labelled in images))
    folds = {slide: number % 10 if slide[0] == CUT_OUT_SET else slide for number, slide in enumerate(slides)}

    def without(fold):
        left_out = [slide for slide in slides if folds[slide] == fold or slide[0] == fold]
        fit = fit_cut_out_scorer if left_out[0][0] == CUT_OUT_SET else fit_field_scorer
        return fit(rows[~pd.MultiIndex.from_frame(rows[["set", "slide"]]).isin(left_out)])

    keys = [*dict.fromkeys(folds.values()), *FIELD_SETS]
    fitted = dict(zip(keys, Parallel(n_jobs=-1)(delayed(without)(key) for key in keys), strict=True))
    return [
        {"Slide left out": fitted[folds[labelled.set, labelled.slide]]}
        | ({"Set left out": fitted[labelled.set]} if labelled.set in fitted else {})
        for labelled in images
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets, or its parent")
    parser.add_argument("--quick", action="store_true", help="only as shipped, which needs no fitting")
    arguments = parser.parse_args()
    folder = arguments.data / "malaria" if (arguments.data / "malaria").is_dir() else arguments.data
    images = read_sets(folder, (*FIELD_SETS, CUT_OUT_SET))
    held_out = [{}] * len(images) if arguments.quick else held_out_scorers(images, all_examples(images))
    jobs = (
        delayed(scored)(
            labelled,
            {
                "As shipped": load_classifier(CUT_OUT_WEIGHTS if labelled.set == CUT_OUT_SET else FIELD_WEIGHTS),
                **others,
            },
        )
        for labelled, others in zip(images, held_out, strict=True)
    )
    table = pd.DataFrame([row for rows in Parallel(n_jobs=-1)(jobs) for row in rows])
    columns = pd.DataFrame({way: figures(rows) for way, rows in table.groupby("way")})
    table_row("Figure", *columns, header=True)
    for name, values in columns.iterrows():
        table_row(name, *(f"{value:.3f}" if value == value else "–" for value in values))
