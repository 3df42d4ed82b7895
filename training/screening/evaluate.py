"""Count, for each collection, the pictures that screening refuses or lets through, and those it takes for crops.

python -m training.screening.evaluate DATA [SET ...] [--network FILE] [--analyse]
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import skimage.data

from napari_pixelclust.smears.registry import ANALYSES
from napari_pixelclust.smears.screening import specimen
from napari_pixelclust.smears.screening.cleaning import clean
from napari_pixelclust.smears.screening.refusal import find_refusal

from .pictures import image_paths, read

UNSEEN_PICTURES = ("astronaut", "coffee", "ihc", "logo", "horse", "phantom", "color", "chessboard_RGB")


def collections(data):
    """Yield the name of each, the analysis that it is meant for, and its files."""
    for folder in sorted(images.parent for images in data.glob("*/*/images")):
        yield folder.name, None if "thick" in folder.name else folder.parent.name, image_paths(folder)
    others = [Path(skimage.data.__file__).with_name(f"{name}.png") for name in UNSEEN_PICTURES]
    for pattern in ("reference/bsds500/*.jpg", "reference/classic/*.png", "reference/brainweb/*_t[12].bmp"):
        others += sorted(data.glob(pattern))
    yield "other", None, others


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", help="only these")
    parser.add_argument(
        "--network", type=Path, default=specimen.SPECIMEN_NETWORK, help="such as one with sets left out"
    )
    parser.add_argument("--analyse", action="store_true", help="also judge size and focus by the cells that are found")
    args = parser.parse_args()
    specimen.SPECIMEN_NETWORK = args.network
    for name, meant_for, paths in collections(args.data):
        if args.sets and name not in args.sets:
            continue
        counts, seconds = Counter(), []
        for path in paths:
            image, start = read(path), time.process_time()
            cleaned = clean(image)
            seen = specimen.recognize(cleaned.pyramid)
            for analysis in ANALYSES.values():
                refusal = find_refusal(cleaned.pyramid, seen, analysis.screening)
                if args.analyse and analysis.name == meant_for and not (refusal or seen.single_cell):
                    refusal = analysis.function(image).findings.refusal
                if analysis.name == meant_for and refusal:
                    counts[f"falsely refused ({refusal.code})"] += 1
                elif analysis.name != meant_for and not refusal:
                    counts[f"let through to {analysis.name}"] += 1
                elif analysis.name == "malaria" and refusal and refusal.code == "thick_film":
                    counts["named a thick film"] += 1
            seconds.append(time.process_time() - start)
            counts.update(["crops"] * seen.single_cell + [note.code for note in cleaned.notes])
        print(f"{name:17}{len(paths):5} pictures {1000 * np.median(seconds):5.1f} ms  {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
