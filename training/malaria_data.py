"""Read the labelled malaria sets. docs/malaria.md describes their layout, and credits them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import napari_pixelclust as pc

FIELD_SETS = ("abbas", "mpidb", "iml", "nih_fields", "bccd")
CUT_OUT_SET = "nih_cells"
BOXES_ON_PARASITES = ("abbas", "mpidb")  # elsewhere a box surrounds the host cell


@dataclass(frozen=True, eq=False)
class Labelled:
    """One image and its truth."""

    set: str
    slide: str
    path: Path
    boxes: pd.DataFrame
    red_cells: float
    mask_path: Path | None

    def image(self):
        return pc.read_image(self.path).data[..., :3]

    def corners(self, kind):
        """Rows of y0, x0, y1, x1."""
        return self.boxes.loc[self.boxes["class"] == kind, ["y0", "x0", "y1", "x1"]].to_numpy(float)


def read_sets(folder, names):
    images = []
    for name in names:
        index, boxes = (
            pd.read_csv(folder / name / file, dtype={"name": str, "slide": str}) for file in ("index.csv", "cells.csv")
        )
        for number, row in enumerate(index.itertuples()):
            slide = row.slide if isinstance(row.slide, str) else f"part {5 * number // len(index)}"  # bccd names none
            mask = folder / name / "truth" / f"{row.name}.png" if row.has_mask else None
            own = boxes[boxes["name"] == row.name]
            images.append(Labelled(name, slide, folder / name / row.file, own, row.n_red_cells, mask))
    return images


def within(points, corners, margin=0.0):
    """(points, boxes): whether each (y, x) lies in each box."""
    return ((points[:, None] >= corners[:, :2] - margin) & (points[:, None] < corners[:, 2:] + margin)).all(axis=2)
