"""How the malaria counts change when a field is turned, rescaled, recompressed or given in 16 bits; and its speed."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import napari_pixelclust as pc
from benchmarks.common import fastest, table_row
from training.malaria.data import INFECTED_SETS, read_image, read_index

CHANGES = {
    "quarter turn": np.rot90,
    "× 0.5": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "× 1.5": lambda image: cv2.resize(image, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_CUBIC),
    "JPEG 85": lambda image: cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1)[
        ..., ::-1
    ],
    "16-bit": lambda image: image.astype(np.uint16) * 257,
}


def counts(image):
    summary = pc.analyze_malaria(image).summary
    return summary["red_cells"], summary["infected_cells"]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
data = parser.parse_args().data
chosen = {name: [data / name / file for file in read_index(data / name)["file"]] for name in INFECTED_SETS}
chosen = {name: own[:: max(1, len(own) // 14)] for name, own in chosen.items()}

rows = []
for image in (read_image(path) for own in chosen.values() for path in own):
    before = counts(image)
    rows += [(name, *before, *counts(change(image))) for name, change in CHANGES.items()]
table = pd.DataFrame(rows, columns=["change", "red", "infected", "red after", "infected after"])
table_row(
    "Change", "Red cells a field, median / worst", "Fields within 3 %", "All red cells", "All infected", header=True
)
for name, group in table.groupby("change", sort=False):
    shifts, sums = (group["red after"] / group["red"] - 1).abs(), group.sum(numeric_only=True)
    totals = (f"{sums[f'{kind} after'] / sums[kind] - 1:+.1%}" for kind in ("red", "infected"))
    table_row(name, f"{shifts.median():.1%} / {shifts.max():.1%}", f"{(shifts <= 0.03).sum()} of {len(group)}", *totals)

print()
table_row("Set", "Megapixels", "Analysis, ms", "One `KMeans(3)` fit, ms", header=True)
for name, own in chosen.items():
    fields = [read_image(path) for path in own[:3]]
    works = pc.analyze_malaria, lambda image: KMeans(3, random_state=0).fit(image.reshape(-1, 3).astype(np.float32))
    times = (np.median([fastest(work, image)[0] for image in fields]) for work in works)
    table_row(name, f"{fields[0].size / 3e6:.1f}", *(f"{seconds * 1e3:.0f}" for seconds in times))
