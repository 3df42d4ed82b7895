"""The hybrid of k-means and a level set."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt, Le

from ...core.arrays import Array, Floats, Indices
from ...core.errors import InputError
from ...core.progress import report
from ...numerics.costs import Distance
from ...numerics.distances import TILE, move_to_means
from ...pixels.neighbours.lattice import Lattice
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..shared.iteration import STAGE, lloyd
from ..shared.search import start_on
from .stencil import add_steps, squared_steps

Diffusion = Annotated[int, Ge(0), Le(1000), "The number of steps of smoothing that keeps edges."]
Edge = Annotated[float, Gt(0), "The contrast above which diffusion hardly crosses."]
Region = Annotated[Any, "A mask from whose outline a front moves. Objects that it never reaches are left outside."]


def _clusters(
    lattice: Lattice, centers: Floats, distance: Distance | None, *, diffusion: Diffusion, edge: Edge
) -> Array:
    """Label the diffused pixels by the nearest centre."""
    return lattice.nearest(lattice.filtered(_anisotropic_diffusion, diffusion, edge), centers)


@method("K-means level set", count=2, spatial=SpatialRule(_clusters))
def level_set(
    problem: Problem,
    *,
    diffusion: Diffusion = 10,
    region: Region = None,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """Two classes, inside and outside, after smoothing that keeps edges. It is Chan-Vese without the length term.

    A reconstruction, after Gibou & Fedkiw (2005), with the diffusion of Perona & Malik (1990). Uncertain: the rule for
    the front, and all constants. Without a `region`, any pixel may change sides, which is 2-means on the smoothed
    image. With one, only pixels at the front may. Our own addition: the contrast that counts as an edge follows the
    noise, since a fixed one wipes out the fine structure of a clean image.
    """
    lattice = problem.image.lattice()
    contrasts = lattice.contrasts(lattice.layout.faces)
    edge = max(0.5 * float(np.nanmedian(contrasts)) if contrasts.size else 0, 1e-6 * problem.samples.extent, 1e-140)
    planes, context = lattice.filtered(_anisotropic_diffusion, diffusion, edge), {"diffusion": diffusion, "edge": edge}
    if region is not None:
        return replace(_move_front(lattice, planes, _checked_region(region, lattice), max_iter), context=context)
    samples = problem.image.summarise(lattice.as_pixels(planes))
    centers = start_on(problem, samples, init)
    return Fit(centers, lloyd(samples, centers, max_iter, tol), context=context)


def _anisotropic_diffusion(lattice: Lattice, steps: int, edge: float) -> Floats:
    """Return the planes (features, padded pixels) after Perona-Malik diffusion. `edge` is in feature units."""
    offsets, nearness = lattice.layout.faces
    rates = nearness**2 / ((nearness**2).sum() + 1)
    planes, spares = lattice.planes, [np.zeros(lattice.planes.shape) for _ in range(2)]
    for step in range(steps):
        lattice.each_run(_diffuse, planes, lattice.valid, offsets, rates, edge, spares[step % 2])
        planes = spares[step % 2]
    return planes


@kernel
def _diffuse(
    start: int, stop: int, planes: Floats, valid: Array, offsets: Indices, rates: Floats, edge: float, out: Floats
) -> None:
    """Write one step of diffusion into `out`, for the padded pixels from `start` up to `stop`."""
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        shares, shifts = np.empty(count), np.zeros((len(planes), count))
        for neighbour in range(len(offsets)):
            squared_steps(planes, first, offsets[neighbour], shares)
            present, rate = valid[first + offsets[neighbour] :], rates[neighbour] * edge**2
            for i in range(count):
                shares[i] = (rate if present[i] else 0.0) / (edge**2 + shares[i])
            add_steps(planes, first, offsets[neighbour], shares, shifts)
        for feature in range(len(planes)):
            here, shift, after = planes[feature, first:], shifts[feature], out[feature, first:]
            for i in range(count):
                after[i] = here[i] + shift[i]


def _checked_region(region: Any, lattice: Lattice) -> Array:
    """Check the user's region, and return it as a mask of the padded pixels."""
    try:
        inside = np.asarray(region, float) != 0
    except (TypeError, ValueError):
        inside = np.zeros(0, bool)
    if inside.shape != lattice.layout.shape:
        raise InputError(f"region must be a mask of shape {lattice.layout.shape}, like the labels.")
    inside = lattice.layout.padded(inside) & lattice.valid
    if not 0 < np.count_nonzero(inside) < np.count_nonzero(lattice.valid):
        raise InputError("region must cover some of the pixels that count, but not all.")
    return inside


def _move_front(lattice: Lattice, planes: Floats, inside: Array, max_iter: int) -> Fit:
    """Alternate between running the front until it rests and updating the two means."""
    valid, offsets, centers = lattice.valid, lattice.layout.faces.offsets, np.zeros((2, len(planes)))
    for _ in range(max_iter):
        report(STAGE)
        move_to_means(planes, valid.astype(float), inside.astype(np.int64), centers)
        belongs, before = lattice.nearest(planes, centers), inside.copy()
        _flood_fill(inside, belongs == 2, offsets)
        outside = valid & ~inside
        _flood_fill(outside, belongs == 1, offsets)
        inside = valid & ~outside
        if rested := np.array_equal(inside, before) or not inside.any() or not outside.any():
            break
    sides = lattice.layout.inside(inside).reshape(-1)
    held = np.flatnonzero(lattice.layout.inside(valid & (inside != (belongs == 2))))
    return Fit(centers, rested, pinned=(held, sides[held].astype(np.int64)))


@kernel
def _flood_fill(side: Array, allowed: Array, offsets: Indices) -> None:
    """Spread a side into the allowed pixels that it can reach."""
    pending, count = np.empty(len(side), np.int64), 0
    for place in range(len(side)):
        pending[count] = place
        count += side[place]
    while count:
        count -= 1
        place = pending[count]
        for offset in offsets:
            if allowed[place + offset] and not side[place + offset]:
                side[place + offset], pending[count] = True, place + offset
                count += 1
