"""Train the cervical networks: without each fold in turn, and then on everything."""

import argparse
import functools
import shutil
from pathlib import Path

from napari_pixelclust.smears.cervical.detection.calibration import CALIBRATION
from napari_pixelclust.smears.cervical.detection.networks import SHIPPED
from training.cervical.calibrate import held_out_errors, write_calibration
from training.cervical.cell import train_cell
from training.cervical.data import FOLDS, Scene, read_scenes
from training.cervical.finder import train_finder, train_scale
from training.cervical.judge import train_judge
from training.cervical.model_labels import completed
from training.cervical.models import Job
from training.cervical.nucleus import train_nucleus
from training.cervical.painted import painted_scene
from training.common import seed_everything

PAINTED_SEEDS = range(1000, 1080)
# Each network's training and its steps, in order: the later ones learn from what the earlier ones label.
NETWORKS = {
    "nucleus": (train_nucleus, 2000),
    "finder": (train_finder, 3500),
    "judge": (train_judge, 1500),
    "scale": (train_scale, 1500),
    "cell": (train_cell, 4000),
}


def fit_networks(scenes: list[Scene], folder: Path, seed: int, start: Path | None = None) -> None:
    """Train every network that `folder` lacks, from scratch or going on from those in `start`."""
    labelled = functools.cache(lambda: [completed(scene, folder) for scene in scenes])
    for name, (train_network, steps) in NETWORKS.items():
        if not (path := folder / f"{name}.onnx").exists():
            print(path, flush=True)
            train_network(scenes if name == "nucleus" else labelled(), Job(path, steps, start), seed_everything(seed))


def fit_all(scenes: list[Scene], work: Path, seed: int) -> Path:
    """Train a set of networks without each fold, and the final one. Returns the folder of that.

    The final networks go on from the last fold's. Each set is calibrated on the held-out errors of the other folds.
    """
    folders, errors = [work / f"fold-{fold}" for fold in range(FOLDS)], []
    for fold, folder in enumerate(folders):
        fit_networks([scene for scene in scenes if scene.fold != fold], folder, seed)
        errors.append(held_out_errors([scene for scene in scenes if scene.fold == fold], folder, seed_everything(seed)))
    for fold, folder in enumerate(folders):
        write_calibration(errors[:fold] + errors[fold + 1 :], folder)
    fit_networks(scenes, work / "final", seed + 1, start=folders[-1])
    write_calibration(errors, work / "final")
    return work / "final"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("work", type=Path, help="a folder for the networks; those that are there already are kept")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", nargs="+", metavar="SET", help="only train once, without the sets that start so")
    arguments = parser.parse_args()
    scenes = read_scenes(arguments.data) + [painted_scene(seed) for seed in PAINTED_SEEDS]
    if arguments.without:
        fit_networks(
            [s for s in scenes if not s.set.startswith(tuple(arguments.without))], arguments.work, arguments.seed
        )
        shutil.copy(SHIPPED / CALIBRATION, arguments.work)
    else:
        final = fit_all(scenes, arguments.work, arguments.seed)
        for name in (CALIBRATION, *(f"{network}.onnx" for network in NETWORKS)):
            shutil.copy(final / name, SHIPPED)
