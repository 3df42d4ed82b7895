"""The layers of the cervical networks, and how they are fitted and stored."""

import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from training.common import conv_block, export_onnx

RATE = 0.02


class Encoder(nn.Module):
    """Halve an image once for each of `widths`. Its first `densities` channels are optical densities."""

    def __init__(self, channels: int, widths: Sequence[int], densities: int = 3) -> None:
        super().__init__()
        self.densities = densities
        stem = nn.Conv2d(channels, widths[0], 4, 2, 1, bias=False)
        self.stages = nn.ModuleList([nn.Sequential(stem, nn.BatchNorm2d(widths[0]), nn.ReLU(inplace=True))])
        self.stages.extend(nn.Sequential(conv_block(a, b, 2), conv_block(b, b)) for a, b in pairwise(widths))

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        # On a log scale, pale cytoplasm and the inside of a dark heap both keep their contrast.
        logs = torch.log(1 + 3 * images[:, : self.densities].clamp(min=-0.03))
        maps = [torch.cat([logs, images[:, self.densities :]], 1).contiguous(memory_format=torch.channels_last)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class UNet(nn.Module):
    """Return `outputs` maps at half the input's size, or with `full_size` at its own."""

    def __init__(self, channels: int, widths: Sequence[int], outputs: int, full_size: bool) -> None:
        super().__init__()
        self.encoder, self.middle = Encoder(channels, widths), conv_block(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.merge = nn.ModuleList(conv_block(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs * (4 if full_size else 1), 1)
        self.shuffle = nn.PixelShuffle(2) if full_size else nn.Identity()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.shuffle(self.head(self.features(images)))

    def features(self, images: torch.Tensor) -> torch.Tensor:
        *skips, deep = self.encoder(images)
        deep = deep + self.middle(deep)
        for narrow, merge, skip in zip(self.narrow[::-1], self.merge[::-1], skips[::-1], strict=True):
            deep = merge(functional.interpolate(narrow(deep), scale_factor=2.0) + skip)
        return deep


def mask_loss(logits: torch.Tensor, truth: torch.Tensor, known: torch.Tensor | float = 1) -> torch.Tensor:
    """Return cross-entropy plus soft Dice loss for each of the masks (n, side, side), over the `known` pixels."""
    entropy = (functional.binary_cross_entropy_with_logits(logits, truth, reduction="none") * known).mean((1, 2))
    found, truth = logits.sigmoid() * known, truth * known
    return 2 * entropy + 1 - (2 * (found * truth).sum((1, 2)) + 1) / ((found + truth).sum((1, 2)) + 1)


class Job(NamedTuple):
    """One network's training: its ONNX file, its steps, and the folder of an earlier training to go on from."""

    path: Path
    steps: int
    start: Path | None = None


def train(model: nn.Module, batch_loss: Callable[[int], torch.Tensor], job: Job) -> nn.Module:
    """Fit a model with Muon on its filters and Adam on the rest, and keep its state beside the job's file.

    Muon steps along the momentum with its singular values set to 1. Here that needs about half of Adam's steps.
    """
    steps, rate, state = job.steps, RATE, job.path.with_suffix(".pt")
    if job.start:
        model.load_state_dict(torch.load(job.start / state.name))
    model.to(memory_format=torch.channels_last).train()
    filters = [p for p in model.parameters() if p.ndim == 4 and p.shape[-1] > 1]
    others = [p for p in model.parameters() if p.ndim != 4 or p.shape[-1] == 1]
    adam, momenta = torch.optim.AdamW(others, weight_decay=0.01, fused=True), [torch.zeros_like(p) for p in filters]
    start, losses = time.process_time(), []
    for step in range(steps):
        share = min((step + 1) / 30, 1, (1 - step / steps) / 0.7)
        loss = batch_loss(step)
        model.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = 6e-3 * share
        adam.step()
        with torch.no_grad():
            for weights, momentum in zip(filters, momenta, strict=True):
                ahead = weights.grad.lerp(momentum.lerp_(weights.grad, 0.1), 0.9).permute(0, 2, 3, 1)
                update = _orthogonalised(ahead.flatten(1)).view(ahead.shape).permute(0, 3, 1, 2)
                weights.mul_(1 - 0.03 * rate * share).sub_(update, alpha=rate * share)
        losses.append(loss.item())
        if (step + 1) % max(1, steps // 10) == 0:
            print(f"step {step + 1}: loss {np.mean(losses):.4f}, {time.process_time() - start:.0f} CPU s", flush=True)
            losses.clear()
    state.parent.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), state)
    return model.eval()


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring a matrix's singular values near 1, by Newton-Schulz steps."""
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def save(model: nn.Module, shape: Sequence[int], path: Path, outputs: Sequence[str], any_size: bool = False) -> None:
    """Write a model that takes windows of `shape`. Its filters are stored in half precision, and widened on loading."""
    export_onnx(model, torch.zeros(1, *shape), path, outputs, any_size)
    stored = onnx.load(path)
    for weights in stored.graph.initializer:
        if len(weights.dims) > 1 and weights.data_type == onnx.TensorProto.FLOAT:
            name, half = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            stored.graph.node.insert(
                0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
    onnx.save(stored, path)
