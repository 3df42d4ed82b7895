"""Fit `atypia` and the reliability of ratios to cells that the networks were not trained on."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from napari_pixelclust.smears.cervical.detection.calibration import CALIBRATION, MAX_RATIO_ERROR, atypia_evidence
from napari_pixelclust.smears.cervical.detection.cell_shapes import outline_cells
from napari_pixelclust.smears.cervical.detection.detect import cells_of_field
from napari_pixelclust.smears.cervical.detection.field import Field
from napari_pixelclust.smears.cervical.detection.judge import judge_nuclei
from napari_pixelclust.smears.cervical.detection.nucleus_shapes import outline_nuclei, refine_nuclei
from napari_pixelclust.smears.cervical.detection.resampled import Resampled
from napari_pixelclust.smears.cervical.detection.shapes import places_of
from napari_pixelclust.smears.cervical.detection.windows import FLARE
from training.cervical.augment import pick, random_window
from training.cervical.composite import cut_out, free_cells, window_at
from training.cervical.data import NORMAL_GRADES, Mask, Nucleus, Scene

COMPOSITES, COMPOSITE_CELLS, COMPOSITE_SIDE, COMPOSITE_DIAMETER = 30, 7, 320, 16
MIN_DICE = 0.75  # below it, a ratio that is right is so by chance


def held_out_errors(scenes: list[Scene], weights: Path, random: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Return for each regression its evidence, with the `truth` and the `set` of each cell of these scenes."""
    fields = [
        (scene.pyramid.levels[0], scene.diameter, scene.nuclei, "isbi") for scene in scenes if scene.set == "isbi2014"
    ]
    fields += [(density, COMPOSITE_DIAMETER, cells, "composite") for density, cells in _composites(scenes, random)]
    graded = [scene for scene in scenes if scene.set.startswith(("cric", "herlev"))]
    return {
        "atypia": pd.concat(_graded(scene, scene.diameter, weights) for scene in graded if scene.set != "herlev"),
        "atypia without size": pd.concat(_graded(scene, None, weights) for scene in graded),
        "reliability": pd.concat(_ratios(*field, weights) for field in fields),
    }


def write_calibration(errors: list[dict[str, pd.DataFrame]], weights: Path) -> None:
    """Fit the regressions. For atypia, each set's normal and abnormal cells weigh the same."""
    fitted = {}
    for name in errors[0]:
        table = pd.concat([each[name] for each in errors], ignore_index=True)
        alike = table.groupby(["set", "truth"] if name != "reliability" else "set")["truth"].transform("size")
        evidence = table.drop(columns=["set", "truth"])
        model = LogisticRegression().fit(
            evidence, table["truth"].astype(bool), sample_weight=(1 / alike) / (1 / alike).mean()
        )
        values = np.round([*model.intercept_, *model.coef_[0]], 4).tolist()
        fitted[name] = dict(zip(["intercept", *evidence], values, strict=True))
    (weights / CALIBRATION).write_text(json.dumps(fitted, indent=2) + "\n")


def _graded(scene: Scene, usual: float | None, weights: Path) -> pd.DataFrame:
    pyramid, marks = scene.pyramid, scene.table
    rough = outline_nuclei(pyramid, marks[:, :2], marks[:, 2] * (1 if scene.set == "herlev" else 1.15), weights)
    nuclei = places_of(refine_nuclei(pyramid, rough, weights, 1))
    if scene.set == "herlev":
        cells = scene.nuclei[0].cell.diameter
    else:
        cells = places_of(outline_cells(pyramid, nuclei, scene.diameter, weights)[1])[:, 2]
    abnormal = judge_nuclei(pyramid, nuclei, usual, weights, 2).abnormal
    _, evidence = atypia_evidence(abnormal, (nuclei[:, 2] / cells) ** 2, nuclei[:, 2], usual)
    return pd.DataFrame(evidence).assign(set=scene.set[:4], truth=[n.grade not in NORMAL_GRADES for n in scene.nuclei])


def _ratios(density: np.ndarray, diameter: float, true: list[Nucleus], name: str, weights: Path) -> pd.DataFrame:
    light = ((np.exp(-density) * (1 + FLARE) - FLARE) * 240).clip(0, 255).astype(np.uint8)
    found = cells_of_field(Resampled.of(Field.of(light), diameter, weights), "kmeans")
    if not found:
        return pd.DataFrame()
    evidence, truth = pd.DataFrame(found.evidence()), {}
    for nucleus in true:
        row = int(found.labels[*nucleus.centre.round().astype(int).clip(0, np.subtract(found.labels.shape, 1))]) - 1
        if nucleus.cell and 0 <= row < len(evidence):
            cell, known = found.cells.shapes[row], nucleus.cell
            fraction = (found.nuclei.shapes[row].diameter / cell.diameter) ** 2
            shared = (known.cut(cell.window) * (cell.log_odds > 0)).sum() * cell.window.step**2
            dice = 8 / np.pi * shared / (cell.diameter**2 + known.diameter**2)
            truth[row] = (
                dice > MIN_DICE and abs(fraction / (nucleus.diameter / known.diameter) ** 2 - 1) <= MAX_RATIO_ERROR
            )
    return evidence.join(pd.Series(truth, name="truth", dtype=bool), how="inner").assign(set=name)


def _composites(scenes: list[Scene], random: np.random.Generator) -> Iterator[tuple[np.ndarray, list[Nucleus]]]:
    """Yield colour fields with known outlines: cut-out cells, laid over each other and over parts of real fields."""
    free, backgrounds = free_cells(scenes), [scene for scene in scenes if scene.set.startswith("cric")]
    for _ in range(COMPOSITES):
        scene, cells = pick(random, backgrounds), []
        width, centre = (
            COMPOSITE_SIDE * scene.diameter / COMPOSITE_DIAMETER,
            random.uniform(0.35, 0.65, 2) * scene.pyramid.shape,
        )
        density = scene.pyramid.cut(random_window(random, centre, width, COMPOSITE_SIDE)) * np.float32(
            random.uniform(0.4, 1)
        )
        for place in random.uniform(0.17, 0.83, (COMPOSITE_CELLS, 2)) * COMPOSITE_SIDE:
            cell = free.draw(random)
            window = window_at(random, cell, place, COMPOSITE_DIAMETER, COMPOSITE_SIDE)
            density += cut_out(random, cell, window)
            core, whole = (Mask.of(mask.cut(window) > 0.5) for mask in (cell[1].mask, cell[1].cell))
            cells.append(Nucleus.outlined(core, cell=whole))
        yield density, cells
