"""Review each slide of a labelled malaria set with its labels as the reader, with and without learning."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import napari_pixelclust as pc
from benchmarks.common import table_row

VERDICTS, AT_A_TIME = (0, 20, 40, 80), 5


def within(cells: pd.DataFrame, boxes: pd.DataFrame) -> np.ndarray:
    """Tell which of the boxes each cell's centre lies in, as (cells, boxes)."""
    y, x = (cells[axis].to_numpy()[:, None] for axis in "yx")
    y0, x0, y1, x1 = boxes[["y0", "x0", "y1", "x1"]].to_numpy().T
    same_field = np.array([Path(file).stem for file in cells["file"]])[:, None] == boxes["name"].to_numpy(str)
    return same_field & (y0 <= y) & (y < y1) & (x0 <= x) & (x < x1)


def tally(case: pc.Case, boxes: pd.DataFrame) -> list[int]:
    """Count the hits, the calls and the labels. A wrong call on a cut cell or an ignored one is excused."""
    called = case.cells.query("infected")
    inside = within(called, boxes[boxes["class"] == "infected"])
    hits = maximum_bipartite_matching(csr_array(inside), perm_type="column") >= 0  # boxes can overlap
    excused = within(called, boxes[boxes["class"] == "ignore"]).any(axis=1) | called["touches_border"]
    return [hits.sum(), (hits | ~excused).sum(), inside.shape[1]]


def review(case: pc.Case, boxes: pd.DataFrame, learns: bool) -> list[list[int]]:
    boxes = boxes[boxes["name"].isin([Path(file).stem for file in case.fields["file"]])]
    tallies = []
    for given in range(0, VERDICTS[-1] + 1, AT_A_TIME):
        tallies += [tally(case, boxes)] if given in VERDICTS else []
        cells = case.next_cells(AT_A_TIME)
        answers = within(cells, boxes[boxes["class"].isin(["infected", "ignore"])]).any(axis=1)
        case.set_many(zip(cells["file"], cells["label"], ({"infected": each} for each in answers), strict=True))
        if learns:
            case.learn()
    return tallies


def f1(tallies: np.ndarray) -> list[str]:
    return [f"{2 * hits / (calls + labels):.3f}" for hits, calls, labels in tallies]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with index.csv and cells.csv")
    folder = parser.parse_args().set
    labelled = pd.read_csv(folder / "cells.csv", dtype={"name": str})
    with tempfile.TemporaryDirectory() as scratch:
        for row in pd.read_csv(folder / "index.csv").itertuples():
            (slide := Path(scratch, "slides", str(row.slide))).mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / row.file, slide)
        pc.run_batch(Path(scratch, "slides"), pc.Recipe("malaria"), out := Path(scratch, "out"))
        table_row("F1 after so many verdicts a slide", *VERDICTS, header=True)
        for way in ("verdicts only", "with learning"):
            shutil.rmtree(out / "review", ignore_errors=True)
            slides = {name: review(case, labelled, way == "with learning") for name, case in pc.open_cases(out).items()}
            for name, own in (slides | {"All": np.sum(list(slides.values()), axis=0)}).items():
                table_row(f"{name}, {way}", *f1(own))
