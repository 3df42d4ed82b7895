"""Run the networks that ship with the package."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...runtime.threads import map_items

DEFAULT_BATCH_SIZE = 16  # small windows stay in the processor's cache


def run_network(path: Path, inputs: Array, stage: str, batch_size: int = DEFAULT_BATCH_SIZE) -> list[Array]:
    """Run an ONNX file on inputs (n, ...), and return each of its outputs as (n, ...). `n` may be 0.

    Batches are shared among the package's own threads. They are cut by `batch_size` alone, so the result is the same
    at any thread count. `stage` names the work in progress reports.
    """
    session = _session(path)
    name, count = session.get_inputs()[0].name, len(inputs)
    if not count:  # one blank input gives the outputs' shapes
        inputs = np.zeros((1, *inputs.shape[1:]), np.float32)

    def run_batch(start: int) -> list[Array]:
        return list(session.run(None, {name: np.ascontiguousarray(inputs[start : start + batch_size], np.float32)}))

    batches = map_items(run_batch, range(0, len(inputs), batch_size), stage)
    return [np.concatenate(parts)[:count] for parts in zip(*batches, strict=True)]


@functools.cache
def _session(path: Path) -> Any:
    """Load a network. The session owns no threads, so any thread may call it and it survives a fork."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to its makers, from the import on
    import onnxruntime  # slow to import, and segmenting does not need it

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # an arena would keep the largest field's memory for good
    return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
