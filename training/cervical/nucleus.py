"""Train the network that outlines the nucleus in the middle of a window."""

import numpy as np
import torch

from napari_pixelclust.smears.cervical.detection.nucleus_shapes import NUCLEUS_SIDE, NUCLEUS_SPAN
from training.cervical.augment import as_batch, coloured, photographed, pick, random_window, restained
from training.cervical.data import Scene
from training.cervical.models import Job, UNet, mask_loss, save, train
from training.common import forward

BATCH_SIZE = 32
SHARES = {"herlev": 0.55, "isbi2014": 0.17, "bttfa": 0.18, "painted": 0.1}


def train_nucleus(scenes: list[Scene], job: Job, random: np.random.Generator) -> None:
    pools = {name: [(s, n) for s in scenes if s.set == name for n in s.nuclei] for name in SHARES}
    names = [name for name in SHARES if pools[name]]
    shares = np.array([SHARES[name] for name in names])
    backgrounds = [(s, n) for s in scenes if s.set.startswith(("cric", "bttfa")) for n in s.nuclei]

    def example(name: str) -> tuple[np.ndarray, np.ndarray]:
        scene, nucleus = pick(random, pools[name])
        doubt = 0.35 if random.random() < 0.4 else 0.12  # a first guess at its size and place, or a second
        width = NUCLEUS_SPAN * nucleus.diameter * np.exp(np.clip(random.normal(0, doubt), -0.55, 0.8))
        centre = nucleus.centre + random.normal(0, 0.35 * doubt, 2).clip(-0.25, 0.25) * nucleus.diameter
        window = random_window(random, centre, width, NUCLEUS_SIDE)
        density = scene.pyramid.cut(window, extend=True)
        if name == "isbi2014" and random.random() < 0.6:
            density = coloured(random, density)
        if random.random() < 0.35:  # in a heap, with another nucleus against it
            other, neighbour = pick(random, backgrounds if random.random() < 0.6 else pools[name])
            beside, angle = NUCLEUS_SPAN * neighbour.diameter * random.uniform(0.9, 1.8), random.uniform(0, 2 * np.pi)
            apart = random.uniform(0.85, 1.5) * (neighbour.diameter + nucleus.diameter * beside / width) / 2
            place = neighbour.centre + apart * np.array([np.sin(angle), np.cos(angle)])
            heap = other.pyramid.cut(random_window(random, place, beside, NUCLEUS_SIDE), extend=True)
            density = density * np.float32(random.uniform(0.7, 1.3)) + heap * np.float32(random.uniform(0.3, 0.9))
        return photographed(random, restained(random, density, 0.35), 1.8), nucleus.mask.cut(window)

    model = UNet(3, (32, 48, 64), 1, full_size=True)

    def batch_loss(step: int) -> torch.Tensor:
        windows, masks = zip(*map(example, random.choice(names, BATCH_SIZE, p=shares / shares.sum())), strict=True)
        return mask_loss(forward(model, as_batch(windows))[:, 0], torch.from_numpy(np.stack(masks))).mean()

    save(train(model, batch_loss, job), (3, NUCLEUS_SIDE, NUCLEUS_SIDE), job.path, ["nucleus"])
