"""Train the judge: first on painted films, then on real cells with painted ones among them."""

import argparse
import copy
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_pixelclust.smears.malaria.detection.calls import CLEAN, N_CALLS, STAGE_CALLS
from napari_pixelclust.smears.malaria.detection.field import CELL_AREA
from napari_pixelclust.smears.malaria.detection.judge import JUDGE, N_FEATURES, WINDOW, infection_log_odds

from ..common import conv_block, export_onnx, forward, seed_everything, train
from .data import INFECTED_SETS, Example, painted_examples, real_examples
from .folds import FOLDS, fold_of
from .painting import Bank, paint_film, pick
from .samples import Sampler, Window, cut

FILMS = 1200
PAINTED_STEPS, REAL_STEPS = 3000, 3800
LABEL_NOISE = 0.01  # bounds the loss, for some parasites are unlabelled
MINING_ROUNDS = 2
MIN_PRIORITY = 0.2
BATCH, FRESH, REPLAY_SIZE = 48, 20, 4000


class Judge(nn.Module):
    """Gives a window's scores (7), its pooled features (128) and its parasite's map (32, 32)."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(4, 32, 4, 2, 1, bias=False), nn.BatchNorm2d(32), nn.ReLU(inplace=True))
        self.fine = nn.Sequential(stem, conv_block(32, 48, 2), conv_block(48, 48))
        self.down, self.coarse = conv_block(48, 64, 2), nn.Sequential(conv_block(64, 64), conv_block(64, 64))
        self.scores = nn.Sequential(nn.Dropout(0.1), nn.Linear(N_FEATURES, N_CALLS))
        self.fine_map, self.coarse_map = nn.Conv2d(48, 16, 1), nn.Conv2d(64, 16, 1)
        self.map = nn.Sequential(nn.ReLU(), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine = self.fine(images)
        coarse = self.down(fine)
        coarse = coarse + self.coarse(coarse)
        features = torch.cat([functional.max_pool2d(coarse, 8), functional.avg_pool2d(coarse, 8)], 1).flatten(1)
        both = self.fine_map(fine) + functional.interpolate(self.coarse_map(coarse), scale_factor=2)
        return self.scores(features), features, self.map(both)[:, 0]


def _images(windows: list[Window]) -> torch.Tensor:
    return torch.from_numpy(np.array([window.planes() for window in windows])).permute(0, 3, 1, 2)


Recipe = list[tuple[int, Callable[[Example], Window], "Pool"]]  # in what proportion windows are made, how, from what


class Replay:
    """Recent windows. Making one costs as much as learning from it, so they serve again, the hard ones most."""

    def __init__(self, random: np.random.Generator, recipe: Recipe) -> None:
        self.random, self.made = random, 0
        self.makers = [(make, pool) for count, make, pool in recipe if pool.names for _ in range(count)]
        self.images = torch.empty(REPLAY_SIZE, WINDOW, WINDOW, 4, dtype=torch.bfloat16)
        self.masks = torch.empty(REPLAY_SIZE, WINDOW, WINDOW, dtype=torch.bool)
        self.allowed = torch.empty(REPLAY_SIZE, N_CALLS, dtype=torch.bool)
        self.outlined = torch.empty(REPLAY_SIZE, dtype=torch.bool)  # or else the mask is the cell's
        self.priorities = torch.zeros(REPLAY_SIZE)

    def loss(self, model: Judge) -> torch.Tensor:
        """Draw a batch of fresh and earlier windows, turned and flipped, and return the model's loss on it."""
        windows = [make(pool.draw()) for make, pool in (pick(self.random, self.makers) for _ in range(FRESH))]
        fresh, self.made = (self.made + torch.arange(FRESH)) % REPLAY_SIZE, self.made + FRESH
        self.images[fresh] = _images(windows).permute(0, 2, 3, 1).bfloat16()
        self.masks[fresh] = torch.from_numpy(np.array([w.own if w.parasite is None else w.parasite for w in windows]))
        self.allowed[fresh] = torch.tensor([[call in window.calls for call in range(N_CALLS)] for window in windows])
        self.outlined[fresh] = torch.tensor([window.parasite is not None for window in windows])
        self.priorities[fresh] = MIN_PRIORITY
        rows = torch.cat([fresh, torch.multinomial(self.priorities, BATCH - FRESH, replacement=True)])
        flips, axes = [axis for axis in (1, 2) if self.random.random() < 0.5], self.random.integers(1, 3)
        images, masks = (part[rows].flip(flips).transpose(1, int(axes)) for part in (self.images, self.masks))
        calls, others = losses(model, images.permute(0, 3, 1, 2), self.allowed[rows], masks, self.outlined[rows])
        self.priorities[rows] = calls.detach().clamp(0, 1) + MIN_PRIORITY
        return (calls + others).mean()


def losses(
    model: Judge, images: torch.Tensor, allowed: torch.Tensor, masks: torch.Tensor, known: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each window's loss on the call, and that on the stage and the parasite's map together."""
    scores, _, maps = forward(model, images)
    infected = allowed[:, STAGE_CALLS].any(1)
    coarse = allowed.clone()
    coarse[:, STAGE_CALLS] = infected[:, None]
    shares = scores.softmax(1)
    call = -torch.log((shares * coarse).sum(1) + LABEL_NOISE)
    stages = (scores[:, STAGE_CALLS].softmax(1) * allowed[:, STAGE_CALLS]).sum(1)
    stage = -torch.log(stages + LABEL_NOISE) * infected

    masks = functional.avg_pool2d(masks.float(), 2)
    pixels = functional.binary_cross_entropy_with_logits(maps, masks, reduction="none").sum((1, 2))
    outlined = pixels / (0.5 * masks.sum((1, 2)) + 60)  # a ring counts nearly as much as a schizont
    somewhere = functional.softplus(-(maps - 20 * (masks < 0.5)).amax((1, 2)))  # with no outline: it is in the cell
    return call, 0.5 * stage + torch.where(known, 0.7 * outlined, 0.1 * somewhere)


class Pool:
    """Examples that are drawn set by set, and within a set by weight."""

    def __init__(self, random: np.random.Generator, examples: list[Example], power: float = 0.3) -> None:
        self.random, self.sets = random, defaultdict(list)
        for example in examples:
            self.sets[example.scene.source].append(example)
        self.names = list(self.sets)
        self.shares = np.cumsum([len(own) ** power for own in self.sets.values()])
        self.weights = {name: np.arange(1.0, len(own) + 1) for name, own in self.sets.items()}

    def draw(self) -> Example:
        name = self.names[self._index(self.shares)]
        return self.sets[name][self._index(self.weights[name])]

    def _index(self, cumulative: np.ndarray) -> int:
        return int(np.searchsorted(cumulative, self.random.random() * cumulative[-1]))

    def mine(self, model: Judge) -> None:
        """Weigh clean cells by how infected they look. On an infected slide the worst may be so, and are spared."""
        model.eval()
        for name, own in self.sets.items():
            with torch.no_grad():
                parts = (own[start : start + 64] for start in range(0, len(own), 64))
                scores = torch.cat([forward(model, _images([cut(example) for example in part]))[0] for part in parts])
            looks = 1 / (1 + np.exp(-infection_log_odds(scores.numpy())))
            hardness = looks * (1 - looks) ** 0.5 if name in INFECTED_SETS else looks
            self.weights[name] = np.cumsum(hardness + 0.7 * hardness.mean() + 0.003)
        model.train()


def _painted_pools(random: np.random.Generator, painted: list[Example]) -> tuple[Pool, Pool, Pool]:
    groups = ([e for e in painted if e.infected], [e for e in painted if e.calls == (CLEAN,)])
    others = [e for e in painted if not e.infected and e.calls != (CLEAN,)]
    return Pool(random, groups[0]), Pool(random, groups[1]), Pool(random, others)


def train_on_painted(random: np.random.Generator, bank: Bank, painted: list[Example], steps: int) -> Judge:
    model, sampler = Judge(), Sampler(random, bank, [])
    infected, clean, others = _painted_pools(random, painted)
    recipe = [
        (16, sampler.plain, infected),
        (6, sampler.with_parasite, clean),
        (8, sampler.plain, clean),
        (12, sampler.with_artefact, clean),
        (5, sampler.plain, others),
        (2, sampler.piece, others),
    ]
    replay = Replay(random, recipe)
    return train(model, lambda _: replay.loss(model), steps, 5e-3)


def train_on_real(
    random: np.random.Generator, start: Judge, bank: Bank, painted: list[Example], real: list[Example], steps: int
) -> Judge:
    model, scenes = copy.deepcopy(start), dict.fromkeys(example.scene for example in real)
    sampler = Sampler(random, bank, [platelet for scene in scenes for platelet in scene.platelets])
    crops, fields = ([e for e in real if (e.scene.source == "nih_crops") == wanted] for wanted in (True, False))
    infected, clean = Pool(random, [e for e in fields if e.infected], 0.6), [e for e in fields if CLEAN in e.calls]
    hard, hosts = Pool(random, clean), Pool(random, [e for e in clean if 0.65 < e.area / CELL_AREA < 1.3], 0.15)
    others = Pool(random, [e for e in fields if not e.infected and CLEAN not in e.calls])
    cut_outs, (painted_infected, painted_clean, painted_others) = Pool(random, crops), _painted_pools(random, painted)
    recipe = [
        (10, sampler.plain, infected),
        (19, sampler.plain, hard),
        (2, sampler.plain, others),
        (7, sampler.with_parasite, hosts),
        (9, sampler.with_artefact, hosts),
        (4, sampler.plain, cut_outs),
        (4, sampler.cut_out, cut_outs),
        (1, sampler.cut_out, infected),
        (1, sampler.cut_out, hosts),
        (3, sampler.plain, painted_infected),
        (2, sampler.with_artefact, painted_clean),
        (2, sampler.plain, painted_others),
        (1, sampler.piece, painted_others),
        (1, sampler.piece, others),
    ]
    replay = Replay(random, recipe)
    mining_steps = {steps * (2 * n + 1) // (2 * MINING_ROUNDS + 2) for n in range(MINING_ROUNDS)}

    def batch_loss(step: int) -> torch.Tensor:
        if step in mining_steps:
            hard.mine(model)
        return replay.loss(model)

    return train(model, batch_loss, steps, 3e-3, 0.05)


def export(model: Judge, path: Path) -> None:
    export_onnx(model, torch.zeros(1, 4, WINDOW, WINDOW), path, ["scores", "features", "parasite_maps"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folds", type=Path, help="also write the judges that `evaluate` needs to this folder")
    args = parser.parse_args()
    random = seed_everything(args.seed)
    bank = Bank(random)
    painted = [example for _ in range(FILMS) for example in painted_examples(paint_film(random, bank))]
    start, real = train_on_painted(random, bank, painted, PAINTED_STEPS), real_examples(args.data)
    paths = {"": JUDGE} | ({fold: args.folds / f"{fold}.onnx" for fold in FOLDS} if args.folds else {})
    for fold, path in paths.items():
        seen = [example for example in real if fold not in fold_of(example.scene.source, example.scene.slide)]
        print(f"{path.name}: {len(seen):,} real cells", flush=True)
        export(train_on_real(seed_everything(args.seed), start, bank, painted, seen, REAL_STEPS), path)


if __name__ == "__main__":
    main()
