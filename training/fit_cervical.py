"""Fit the six scorers of the cervical analysis, and write their weights into the package."""

import argparse
from pathlib import Path

from napari_pixelclust.smears.cervical.detection.classifiers import WEIGHTS, Classifiers
from training.cervical_data import CELL_SET, FIELD_SETS, read_sets
from training.fit_cervical_crops import crop_examples, fit_crop_scorers
from training.fit_cervical_fields import field_examples, fit_field_scorers

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    images = read_sets(parser.parse_args().data, (CELL_SET, *FIELD_SETS))
    classifiers = Classifiers(*fit_field_scorers(field_examples(images)), *fit_crop_scorers(crop_examples(images)))
    for name, classifier in classifiers._asdict().items():
        classifier.save(WEIGHTS / f"{name}.json")
