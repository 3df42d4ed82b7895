"""Score the whole analysis on images that the judge has not seen, and print the tables of docs/malaria.md.

Run `python -m training.malaria.judge DATA_DIR --folds FOLDS_DIR` first.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

import napari_pixelclust as pc
from napari_pixelclust.smears.malaria.detection import judge

from .data import BOXES_ON_PARASITES, CLEAN_SETS, INFECTED_SETS, read_image, read_index, stage_of
from .folds import fold_of

UNSEEN_SET = "bbbc041"
SLIDE_TOLERANCE = 0.25  # of the labels' parasitaemia
PROBABILITY_BINS = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def _within(objects: pd.DataFrame, boxes: pd.DataFrame) -> np.ndarray:
    """Tell for each object (rows) whether its centre is in each box (columns)."""
    places = objects[["y", "x"]].to_numpy(float)[:, None]
    return ((places >= boxes[["y0", "x0"]].to_numpy(float)) & (places < boxes[["y1", "x1"]].to_numpy(float))).all(
        axis=2
    )


def score_field(film: pc.AnalysisResult, boxes: pd.DataFrame, on_parasites: bool) -> dict[str, float]:
    """Match calls to boxes one to one. Calls on what the labels mark as doubtful, or leave out, are not counted."""
    true, doubtful = (boxes[boxes["class"] == kind] for kind in ("infected", "ignore"))
    cells = film.table.set_index("label")
    called = film.parasite_table.join(cells["stage"], on="cell") if on_parasites else cells[cells["infected"]]
    fits = _within(called, true)
    rows, columns = linear_sum_assignment(fits, maximize=True)
    rows, columns = rows[fits[rows, columns]], columns[fits[rows, columns]]
    excused = _within(called, doubtful).any(axis=1) | (not on_parasites and called["touches_border"].to_numpy(bool))
    stages = np.array([stage_of(name) for name in true["stage"].iloc[columns]], object)
    return {
        "hits": len(rows),
        "false": np.delete(~excused, rows).sum(),
        "true": len(true),
        "staged": np.sum(stages != ""),
        "stage_right": np.sum(called["stage"].to_numpy()[rows] == stages),
        "red_cells": film.summary["red_cells"],
        "infected_cells": film.summary["infected_cells"],
    }


def labelled_cells(film: pc.AnalysisResult, boxes: pd.DataFrame, on_parasites: bool) -> pd.DataFrame:
    """Return the counted cells' log odds, and whether the labels call each infected or leave it in doubt."""
    counted = film.table[~film.table["touches_border"]]
    columns = {"log_odds": counted["infected_log_odds"]}
    for kind in ("infected", "ignore"):
        own = boxes[boxes["class"] == kind]
        middles = (own[["y0", "x0"]].to_numpy(int) + own[["y1", "x1"]].to_numpy(int)) // 2
        columns[kind] = counted["label"].isin(film.cells[tuple(middles.T)])
    return pd.DataFrame(columns)


def analyses(folder: Path, folds: Path, by_set: bool) -> Iterator[tuple]:
    """Yield each image's row of the index, and its result from the judge that has not seen it."""
    for row in read_index(folder).itertuples():
        network = judge.JUDGE
        if folder.name != UNSEEN_SET:
            network = folds / f"{fold_of(folder.name, row.slide)[by_set]}.onnx"
        with mock.patch.object(judge, "JUDGE", network):
            film = pc.analyze_malaria(read_image(folder / row.file))
        yield row, film


def score_set(folder: Path, folds: Path, by_set: bool) -> tuple[dict[str, float], pd.DataFrame]:
    """Return a set's figures, and its `labelled_cells`."""
    all_boxes, on_parasites = pd.read_csv(folder / "cells.csv", dtype={"name": str}), folder.name in BOXES_ON_PARASITES
    rows, cells, overlap = [], [], np.zeros(2)
    for row, film in analyses(folder, folds, by_set):
        boxes = all_boxes[all_boxes["name"] == row.name]
        cells.append(own := labelled_cells(film, boxes, on_parasites).assign(set=folder.name, name=row.name))
        # Where red cells were not counted, the labels' parasitaemia is taken among the cells that we count.
        labels = (row.n_infected, row.n_red_cells) if row.n_red_cells > 0 else (own["infected"].sum(), len(own))
        known = {"slide": row.slide, "counted": row.n_red_cells, "true_infected": labels[0], "true_cells": labels[1]}
        rows.append(score_field(film, boxes, on_parasites) | known)
        if folder.name == "abbas":
            true, found = read_image(folder / "truth" / f"{row.name}.png") == 2, film.parasites > 0
            for box in boxes[boxes["class"] == "ignore"].itertuples():
                found[box.y0 : box.y1, box.x0 : box.x1] &= true[box.y0 : box.y1, box.x0 : box.x1]
            overlap += 2 * (true & found).sum(), true.sum() + found.sum()
    fields = pd.DataFrame(rows)
    slides = fields.groupby("slide").sum()
    total, slides = slides.sum(), slides[slides["true_infected"] > 0]
    if folder.name in CLEAN_SETS:
        return {"false in 1,000": 1000 * total["infected_cells"] / total["red_cells"]}, pd.concat(cells)
    ratios = slides["infected_cells"] / slides["red_cells"] / (slides["true_infected"] / slides["true_cells"])
    figures = {
        "F1": 2 * total["hits"] / (total["hits"] + total["false"] + total["true"]),
        "recall": total["hits"] / total["true"],
        "precision": total["hits"] / (total["hits"] + total["false"]),
        "stage right": total["stage_right"] / (total["staged"] or np.nan),
        "Dice": overlap[0] / (overlap[1] or np.nan),
        "count error": (fields["red_cells"] / fields["counted"] - 1).abs().dropna().median(),
        "slides within 25 %": ((ratios - 1).abs() <= SLIDE_TOLERANCE).sum(),
        "slides": len(slides),
    }
    return figures, pd.concat(cells)


def single_cell_accuracy(folder: Path, folds: Path, by_set: bool) -> float:
    calls = [
        (film.summary["infected_cells"] > 0) == (row.n_infected > 0) for row, film in analyses(folder, folds, by_set)
    ]
    return float(np.mean(calls))


def reliability(cells: pd.DataFrame) -> pd.DataFrame:
    """Compare the stated probability of infection with the share of such cells that are labelled infected."""
    cells = cells[~cells["ignore"]].assign(stated=lambda table: expit(table["log_odds"]))
    bins = cells.groupby(pd.cut(cells["stated"], PROBABILITY_BINS), observed=False)
    return bins.agg(cells=("stated", "size"), stated=("stated", "mean"), infected=("infected", "mean"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("--sets", nargs="*", default=[*INFECTED_SETS, *CLEAN_SETS, "nih_cells", UNSEEN_SET])
    args = parser.parse_args()
    for by_set, title in enumerate(("Slide left out", "Set left out")):
        figures, cells = {}, []
        for name in args.sets:
            if name == "nih_cells":
                figures[name] = {"accuracy": single_cell_accuracy(args.data / name, args.folds, bool(by_set))}
            elif by_set or name in INFECTED_SETS:
                figures[name], own = score_set(args.data / name, args.folds, bool(by_set))
                cells.append(own)
        print(f"\n{title}\n{pd.DataFrame(figures).T.round(3).to_string(na_rep='')}", flush=True)
        if cells:
            pd.concat(cells).to_csv(args.folds / f"{title}.csv", index=False)
            print(reliability(pd.concat(cells)).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
