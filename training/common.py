"""What the training of every network shares: seeding, the loop, and export to ONNX."""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

REPORTS = 10  # lines of progress a run


def seed_everything(seed: int) -> np.random.Generator:
    """Seed PyTorch, and return a NumPy generator with the same seed."""
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def conv_block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Return a 3 x 3 convolution with batch normalisation and ReLU. Export folds the three into one."""
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def forward(model: nn.Module, images: torch.Tensor) -> torch.Tensor | tuple[torch.Tensor, ...]:
    """Run a model on images (n, channels, height, width) in bfloat16, and return its outputs in float32."""
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(images.contiguous(memory_format=torch.channels_last))
    return tuple(output.float() for output in outputs) if isinstance(outputs, tuple) else outputs.float()


def train(
    model: nn.Module,
    batch_loss: Callable[[int], torch.Tensor],
    steps: int,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.02,
) -> nn.Module:
    """Fit a model with AdamW and a one-cycle schedule, and return it ready to evaluate.

    `batch_loss(step)` draws a batch, passes it through `forward`, and returns the loss.
    """
    model.to(memory_format=torch.channels_last).train()
    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, total_steps=steps, pct_start=0.15)
    start, losses = time.process_time(), []
    for step in range(steps):
        loss = batch_loss(step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if (step + 1) % max(1, steps // REPORTS) == 0:
            print(f"step {step + 1}: loss {np.mean(losses):.4f}, {time.process_time() - start:.0f} CPU s", flush=True)
            losses.clear()
    return model.eval()


def export_onnx(
    model: nn.Module, example: torch.Tensor, path: Path, outputs: Sequence[str], any_size: bool = False
) -> None:
    """Write a model for `run_network`. It takes any number of images, and with `any_size` any height and width."""
    axes = {0: "n", 2: "height", 3: "width"} if any_size else {0: "n"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            model.eval(),
            (example,),
            path,
            input_names=["images"],
            output_names=list(outputs),
            dynamic_axes={"images": axes} | {name: {0: "n"} for name in outputs},
            opset_version=17,
            dynamo=False,  # the newer exporter writes the source's paths into the file
        )
