"""The step between the levels of a coarse image. Methods that seek peaks or gaps must not take each level for one."""

import numpy as np

from ..problem import Problem

MIN_STEPS_APART = 2.0  # classes that are no farther apart than this have no level between them
_MIN_STEPS, _MAX_STEPS = 4, 32  # over the range
_PROBE_COUNT = 512
_MIN_NOISY_SHARE = 0.1  # the share of adjacent pixels that differ by one step


def quantization_step(problem: Problem) -> float:
    """Return the step between levels, in feature units, if noise moves pixels between them.

    It is 0 for fine levels, and for a few clean classes.
    """
    samples = problem.samples
    gaps = np.diff(np.sort(samples.points[:, :: 1 + len(samples) // _PROBE_COUNT], axis=1), axis=1)
    step = float(gaps[gaps > 0].min(initial=np.inf))
    if not _MIN_STEPS * step <= samples.extent <= _MAX_STEPS * step:
        return 0.0
    here, beside = problem.image.pixels.adjacent_pairs(_PROBE_COUNT)
    by_one_step = (np.abs(np.abs(here - beside) - step) < step / 2).any(axis=0)
    return step if by_one_step.sum() > _MIN_NOISY_SHARE * len(by_one_step) else 0.0
