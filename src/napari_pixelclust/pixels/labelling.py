"""Give every pixel the class of the centre nearest to its true value, by the model's distance."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..numerics.costs import Distance, cheapest
from ..runtime.kernel import kernel, kernel_with_sums, unrolled
from ..runtime.threads import map_items
from .blocks import Block
from .features import apply_lut
from .source import Pixels

_U = np.uint64
_RUN = 4096
_MAX_DISTANCE = 1e9  # in units of the spread of the centres


def label_pixels(
    pixels: Pixels, centers: Floats, classes: Indices, distance: Distance | None = None
) -> tuple[Array, int]:
    """Label every pixel, and count those that are left out and have 0.

    `centers` is (clusters, features), and `classes` (clusters,) has the label of each. The labels have the shape of the
    pixels. A tie goes to the centre that sorts first by its features.
    """
    order = np.lexsort(centers.T[::-1])
    labels = np.empty(pixels.size, np.min_scalar_type(max(classes.tolist())))
    centers, classes = centers.take(order, axis=0), classes[order].astype(labels.dtype)
    if distance is None:
        label = (_by_thresholds if centers.shape[1] == 1 else _by_scores)(pixels, centers, classes)
    elif distance.power == 2 and (distance.transforms == distance.transforms[0]).all():
        label = _by_scores(pixels, centers, classes, distance.of_clusters(order))
    else:
        label = _by_costs(centers, distance.of_clusters(order), classes)

    def label_block(block: Block) -> int:
        (values, valid), out = pixels.read_block(block), labels[block.flat]
        label(values.reshape(-1), out)
        if valid is not None:
            out *= valid
        return 0 if valid is None and pixels.whole_numbers else len(out) - int(np.count_nonzero(out))

    quick = pixels.whole_numbers and pixels.channels == 1 and len(centers) <= 8 and distance is None
    left_out = sum(map_items(label_block, pixels.blocks, "Labelling", pixels.blocks_in(1 << 21) if quick else 1))
    return labels.reshape(pixels.shape), left_out


def relabelled(labels: Array, new: Indices) -> Array:
    """Turn label i into ``new[i - 1]``, in the smallest dtype that holds them all. It may overwrite `labels`."""
    table = np.append(0, new).astype(np.min_scalar_type(new.max()))
    out = labels if labels.dtype == table.dtype and labels.flags.c_contiguous else np.empty(labels.shape, table.dtype)
    apply_lut(labels.reshape(-1), table, out.reshape(-1))
    return out


def midpoints(centers: Floats) -> Floats:
    """Return the thresholds between ascending centres (clusters, 1): the highest value of each but the last."""
    halves = centers[:, 0] / 2
    return halves[:-1] + halves[1:]


def _by_thresholds(pixels: Pixels, centers: Floats, classes: Array) -> Callable[[Array, Array], None]:
    """Return a function that labels flat values of one feature by thresholds."""
    cuts = midpoints(centers)
    if pixels.whole_numbers:  # compared in their own dtype, many more pixels fit a vector
        limits = np.iinfo(pixels.channel_dtype)
        least, most = limits.min, limits.max
        cuts = np.array([math.floor(min(cut, most)) for cut in cuts.tolist() if cut >= least], pixels.channel_dtype)
        classes = classes[len(classes) - 1 - len(cuts) :]
    elif np.promote_types(pixels.channel_dtype, np.float32) == np.float32:
        with np.errstate(over="ignore"):
            rounded = cuts.astype(np.float32)
        cuts = np.where(rounded > cuts, np.nextafter(rounded, -np.inf), rounded)  # every float32 stays on its side
    padded = np.arange(max(3, -(-len(cuts) // 3) * 3) + 1)
    cuts = cuts.take(padded[:-1], mode="clip") if len(cuts) else np.zeros(3, cuts.dtype)
    classes = classes.take(padded, mode="clip")
    return lambda values, out: _label_by_thresholds(values, cuts, classes, out)


def _by_costs(centers: Floats, distance: Distance, classes: Array) -> Callable[[Array, Array], None]:
    """Return a function that labels flat values by any distance.

    Absurdly far values are first brought nearer, or all their costs would round to the same number.
    """
    reach = _MAX_DISTANCE * float(np.ptp(centers, axis=0).max())
    return lambda values, out: _label_by_costs(values, centers, distance, reach, classes, out)


def _by_scores(
    pixels: Pixels, centers: Floats, classes: Array, shared: Distance | None = None
) -> Callable[[Array, Array], None]:
    """Rank centres by ``offset + slopes . x``, in single precision if the image is, and settle close calls exactly.

    A quadratic distance whose transform all clusters share has flat borders too, normal to the differences of `duals`.
    """
    duals, biases = centers, np.zeros(len(centers))
    if shared:
        transform = shared.transforms[0] if len(shared.transforms[0]) > 1 else np.diag(shared.transforms[0, 0])
        duals, biases = (centers - centers[0]) @ transform.T @ transform, shared.offsets / 2
    precision = np.promote_types(pixels.channel_dtype, np.float32)
    padded = -(-len(centers) // 4) * 4
    slopes, offsets = np.zeros((padded, centers.shape[1]), precision), np.full(padded, np.inf, precision)
    with np.errstate(over="ignore"):  # then every pixel is a close call
        largest = precision.type(_linear_scores(centers, duals, biases, slopes, offsets))
    rounding = precision.type(np.finfo(precision).eps * (centers.shape[1] + 4))  # bounds the error of two scores
    classes = classes.take(np.arange(padded), mode="clip")
    in_bytes = pixels.whole_numbers and pixels.channel_dtype.itemsize == 1 and pixels.channels <= 4
    largest += 255 * pixels.channels * in_bytes
    scorer = (
        unrolled(slopes[0]),
        (0,) * (3 if len(centers) <= 3 else 4),
        slopes,
        offsets,
        rounding,
        largest,
        (centers, duals, biases),
        classes,
    )

    def label(values: Array, out: Array) -> None:
        planes = np.empty(pixels.channels * _RUN, values.dtype) if in_bytes else None
        _label_by_scores(values, *scorer, np.empty(_RUN, precision) if padded > 4 else None, planes, out)

    return label


@kernel
def _linear_scores(centers: Floats, duals: Floats, biases: Floats, slopes: Array, offsets: Array) -> float:
    """Fill in scores that rank as the distances do, with no slope above 1. Returns the largest offset."""
    middle = len(centers) // 2
    origin, spread, largest = centers[middle], 1e-300, 0.0
    for cluster in range(len(centers)):
        for f in range(len(origin)):
            spread = max(spread, abs(duals[cluster, f] - duals[middle, f]))
    for cluster in range(len(centers)):
        offset = (biases[cluster] - biases[middle]) / spread
        for f in range(len(origin)):
            slopes[cluster, f] = slope = (duals[middle, f] - duals[cluster, f]) / spread
            offset -= slope * (origin[f] / 2 + centers[cluster, f] / 2)
        offsets[cluster], largest = offset, max(largest, abs(offset))
    return largest


@kernel
def _label_by_thresholds(values: Array, thresholds: Array, classes: Array, out: Array) -> None:
    """Label by three thresholds at a time. There is a multiple of three, and one more class."""
    none = out.dtype.type(0)
    for start in range(0, len(out), _RUN):
        run, label = values[start : start + _RUN], out[start : start + _RUN]
        for cut in range(0, len(thresholds), 3):
            a, b, c = thresholds[cut], thresholds[cut + 1], thresholds[cut + 2]
            lowest, above_a, above_b, above_c = classes[0], classes[cut + 1], classes[cut + 2], classes[cut + 3]
            for i in range(len(label)):
                x, below = run[i], label[i] if cut else lowest
                found = above_c if x > c else above_b if x > b else above_a if x > a else below
                label[i] = found if x - x == 0 else none


@kernel
def _label_by_costs(
    values: Array, centers: Floats, distance: Distance, reach: float, classes: Array, out: Array
) -> None:
    n_features = centers.shape[1]
    for start in range(0, len(out), _RUN):
        tile, label = values[start * n_features :], out[start : start + _RUN]
        points = np.empty((n_features, len(label)))
        label[:] = 1
        for feature in range(n_features):
            row, low, high = points[feature], centers[0, feature] - reach, centers[0, feature] + reach
            for i in range(len(label)):
                row[i] = tile[np.uint64(i * n_features + feature)]
            for i in range(len(label)):
                value = row[i]
                label[i] *= np.isfinite(value)
                row[i] = low if value < low else high if value > high else value
        clusters = cheapest(points, centers, distance)
        for i in range(len(label)):
            label[i] *= classes[np.uint64(clusters[i])]


@kernel_with_sums
def _label_by_scores(
    values: Array,
    unroll: Any,
    group: Any,
    slopes: Array,
    offsets: Array,
    rounding: float,
    largest: float,
    borders: tuple[Floats, Floats, Floats],
    classes: Array,
    best: Array | None,
    planes: Array | None,
    out: Array,
) -> None:
    """Label by four centres at a time, which stay in registers. A close call is marked 0 until it is settled.

    Bytes are first parted into `planes`, which is quickest before they are widened; `largest` then includes their sum.
    """
    n_features, none = len(unroll), out.dtype.type(0)
    for start in range(0, len(out), _RUN):
        tile, label = values[start * n_features :], out[start : start + _RUN]
        if planes is not None:
            for pixel in range(min(len(label), _RUN)):
                for f in range(n_features):
                    planes[f * _RUN + pixel] = tile[pixel * n_features + f]
        if best is not None:
            best[:] = np.inf
        for j in range(0, len(offsets), 4):
            slope_a, slope_b, slope_c, slope_d = slopes[j], slopes[j + 1], slopes[j + 2], slopes[j + 3]
            class_a, class_b, class_c, class_d = classes[j], classes[j + 1], classes[j + 2], classes[j + 3]
            four_offsets = offsets[j], offsets[j + 1], offsets[j + 2], offsets[j + 3]
            for i in range(_U(len(label))):
                (a, b, c, d), size = four_offsets, largest
                for f in range(n_features):
                    x = tile[i * _U(n_features) + _U(f)] if planes is None else planes[i + _U(f * _RUN)]
                    a, b, c, d = a + slope_a[f] * x, b + slope_b[f] * x, c + slope_c[f] * x, d + slope_d[f] * x
                    if planes is None:
                        size += abs(x * np.float32(1))
                a, b, first = (b, a, class_b) if b < a else (a, b, class_a)
                d = d if len(group) == 4 else np.float32(np.inf)  # the usual three clusters skip its sums
                c, d, second = (d, c, class_d) if d < c else (c, d, class_c)
                a, b, c, winner = (c, d, a, second) if c < a else (a, b, c, first)
                margin = rounding * size
                wins = (b > a + margin) & (c > a + margin)
                if best is None:
                    label[i] = winner if wins else none
                else:
                    held, least = label[i], best[i]
                    held = held if a > least + margin else none
                    label[i], best[i] = winner if wins & (least > a + margin) else held, a if a < least else least
        for part in range(0, len(label) if _has_zero(label) else 0, 256):
            some = label[part : part + 256]
            if _has_zero(some):
                _settle(tile[part * n_features :], borders[0], borders[1], borders[2], classes, some)


@kernel
def _has_zero(labels: Array) -> bool:
    lowest = labels[0]
    for i in range(len(labels)):
        lowest = min(lowest, labels[i])
    return bool(lowest == 0)


@kernel
def _settle(values: Array, centers: Floats, duals: Floats, biases: Floats, classes: Array, labels: Array) -> None:
    """Label the finite pixels that have 0 by their side of each bisector, which is precise at any distance."""
    n_features = centers.shape[1]
    for i in range(len(labels)):
        if labels[i] == 0:
            finite, nearest = True, 0
            for f in range(n_features):
                finite &= np.isfinite(values[i * n_features + f])
            for other in range(1, len(centers) if finite else 0):
                side = biases[nearest] - biases[other]
                for f in range(n_features):
                    midpoint = centers[nearest, f] / 2 + centers[other, f] / 2
                    side += (values[i * n_features + f] - midpoint) * (duals[other, f] - duals[nearest, f])
                nearest = other if side > 0 else nearest
            labels[i] = classes[nearest] if finite else 0
