"""Count cells in tiles and in one piece. Each field is mirrored out to a square, so that it takes several."""

import argparse
from pathlib import Path

import numpy as np

import napari_pixelclust as pc
from benchmarks.common import table_row

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("analysis", choices=["malaria", "cervical"])
parser.add_argument("images", nargs="+", type=Path)
parser.add_argument("--side", type=int, default=2800)
arguments = parser.parse_args()
recipe, counts = pc.Recipe(arguments.analysis), []
kind = "infected_cells" if arguments.analysis == "malaria" else "epithelial_cells"

table_row("Field", "Whole", "Tiled", "Whole, less three rows and columns", header=True)
for path in arguments.images:
    image = pc.read_image(path).data[..., :3]
    image = np.pad(image, [*((0, max(0, arguments.side - side)) for side in image.shape[:2]), (0, 0)], "symmetric")
    results = recipe.apply(image), recipe.apply(image, tiled=True), recipe.apply(image[3:, 3:])
    counts.append([(len(result.table), result.summary[kind]) for result in results])
    table_row(path.name, *(f"{every} ({some})" for every, some in counts[-1]))
for name, (whole, *others) in zip(("cells", kind), np.array(counts).T, strict=True):
    table_row(f"All {name}", whole.sum(), *(f"{100 * (other.sum() / whole.sum() - 1):+.2f} %" for other in others))
    table_row("Worst", "", *(f"{100 * (np.abs(other - whole) / whole.clip(1)).max():.1f} %" for other in others))
