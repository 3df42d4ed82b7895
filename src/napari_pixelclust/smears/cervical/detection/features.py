"""What is measured on a candidate nucleus. Nothing depends on its size. After a change here, refit the weights."""

import numpy as np

from ....core.arrays import Array, Floats
from ....runtime.kernel import kernel_with_sums
from ...imaging.classifier import Features
from .outlines import RAYS, Shapes, value_at

_RINGS = (0.2, 0.5, 0.78, 1.25, 1.6, 2.2, 3.2, 4.6)  # times the outline
_CORE, _MIDDLE, _RIM, _BESIDE, _NEAR, _AROUND, _FAR, _FARTHEST = range(len(_RINGS))
_MEAN, _SPREAD, _MIN, _MAX, _ROUGHNESS, _GLASS, _RED, _BLUE, _WAIST = range(9)
GLASS_DARKNESS = 0.035
_ACROSS = np.sin(np.arange(RAYS) * (2 * np.pi / RAYS)) ** 16  # the rays along the short axis, against all the others
_ACROSS = _ACROSS / _ACROSS.sum() - 1 / RAYS


def measures_of(colour: Array, grey: Array, plane: Array, outlines: Array, shapes: Shapes) -> Features:
    """`plane` is the darkness in which the outlines were found, and `grey` the mean of `colour`."""
    rings = _ring_statistics(colour, grey, outlines, shapes.y, shapes.x).transpose(2, 1, 0)
    step, least, low, middle, steepness, weak_edge, uneven_edge, wobble, dents = _edge_statistics(
        plane, outlines, *shapes[:5]
    ).T
    mean = rings[_MEAN]
    inside = np.einsum("r,src->sc", [0.15, 0.35, 0.5], rings[:, :_BESIDE])
    step, contrast = step.clip(0) + 0.01, (inside[_MEAN] - mean[_BESIDE:_AROUND].mean(axis=0)).clip(0) + 0.02

    def share(values: Floats, whole: Floats = contrast) -> Floats:
        return np.arcsinh(values / whole)

    def log(values: Floats) -> Floats:
        return np.asarray(np.log(values.clip(0) + 0.01))

    features = {
        "darkness": inside[_MEAN],
        "contrast": np.log(contrast),
        "step": np.log(step),
        "least step": share(least, step),
        "low step": share(low, step),
        "middle step": share(middle, step),
        "steepness": share(steepness, step),
        "weak edge": share(weak_edge, steepness.clip(0) + 0.003),
        "uneven edge": share(uneven_edge, steepness.clip(0) + 0.003),
        "elongation": np.log(shapes.major / shapes.minor),
        "wobble": np.sqrt(wobble),
        "dents": np.sqrt(dents),
        "dark core": share(mean[_CORE] - mean[_MIDDLE]),
        "dark middle": share(mean[_MIDDLE] - mean[_RIM]),
        "pale waist": share(-2 * (rings[_WAIST, _CORE] + rings[_WAIST, _MIDDLE])),
        "notches": share(-2 * rings[_WAIST, _RIM]),
        "spread inside": log(inside[_SPREAD]),
        "uneven inside": share(3 * inside[_SPREAD]),
        "grain": log(3 * inside[_ROUGHNESS]),
        "darkest inside": share(rings[_MAX, :_BESIDE].max(axis=0) - inside[_MEAN]),
        "palest inside": share(inside[_MEAN] - rings[_MIN, :_RIM].min(axis=0)),
        "slope outside": share(mean[_BESIDE] - mean[_NEAR]),
        "grain outside": log(rings[_ROUGHNESS, _NEAR]),
    }
    for name, ring in {"beside": _BESIDE, "near": _NEAR, "around": _AROUND, "far": _FAR}.items():
        features[f"uneven {name}"] = share(2 * rings[_SPREAD, ring])
    for name, ring in {"near": _NEAR, "around": _AROUND}.items():
        features[f"darkest {name}"] = share(rings[_MAX, ring] - inside[_MEAN])
    for name, ring in {"near": _NEAR, "around": _AROUND, "farthest": _FARTHEST}.items():
        features[f"darkness {name}"] = log(mean[ring] + 0.02)
        features[f"glass {name}"] = rings[_GLASS, ring]
    features["palest around"] = log(rings[_MIN, _AROUND] + 0.02)
    features["gap beside"] = share(mean[_NEAR] - rings[_MIN, _BESIDE], mean[_NEAR].clip(0) + 0.03)
    for name, tint in {"red": _RED, "blue": _BLUE}.items():
        features[f"{name} inside"] = share(inside[tint], inside[_MEAN].clip(0) + 0.05)
        features[f"{name} step"] = share(inside[tint] - rings[tint, _BESIDE:_AROUND].mean(axis=0))
    return features


@kernel_with_sums
def _ring_statistics(colour: Array, grey: Array, outlines: Array, y: Floats, x: Floats) -> Floats:
    """(outlines, rings, statistics) of the darkness on scaled copies of each outline."""
    table, values = np.empty((len(outlines), len(_RINGS), 9)), np.empty(RAYS)
    for i in range(len(outlines)):
        for ring, factor in enumerate(_RINGS):
            red = blue = 0.0
            for ray in range(RAYS):
                down = min(max(y[i] + factor * (outlines[i, ray, 0] - y[i]), 0), grey.shape[0] - 1)
                across = min(max(x[i] + factor * (outlines[i, ray, 1] - x[i]), 0), grey.shape[1] - 1)
                row, column = np.uint64(down + 0.5), np.uint64(across + 0.5)
                values[ray] = value_at(grey, down, across) if factor < 1.5 else grey[row, column]
                red += colour[row, column, 0] - colour[row, column, 1]
                blue += colour[row, column, 2] - colour[row, column, 1]
            total, squares, least, most, rough, glass, waist = 0.0, 0.0, np.inf, -np.inf, 0.0, 0.0, 0.0
            for ray in range(RAYS):
                value = values[ray]
                total, squares, least, most = total + value, squares + value**2, min(least, value), max(most, value)
                rough += abs(values[ray - 2] - (value + values[ray - 4]) / 2)
                glass += value < GLASS_DARKNESS
                waist += value * _ACROSS[ray]
            mean = total / RAYS
            spread = np.sqrt(max(squares / RAYS - mean**2, 0))
            row_of_table = mean, spread, least, most, rough / RAYS, glass / RAYS, red / RAYS, blue / RAYS, waist
            for statistic in range(9):
                table[i, ring, statistic] = row_of_table[statistic]
    return table


@kernel_with_sums
def _ranked(values: Floats, rank: int) -> float:
    """By counting, which is quicker than sorting so few."""
    found = np.inf
    for value in values:
        below = 0
        for ray in range(RAYS):
            below += values[ray] <= value
        found = min(found, value if below > rank else np.inf)
    return found


@kernel_with_sums
def _edge_statistics(
    plane: Array, outlines: Array, y: Floats, x: Floats, major: Floats, minor: Floats, angle: Floats
) -> Floats:
    """A row an outline: the wide step across it, its steepness, and its departure from its ellipse."""
    table, steps, slopes = np.empty((len(outlines), 9)), np.empty(RAYS), np.empty(RAYS)
    for i, points in enumerate(outlines):
        sine, cosine, radius = np.sin(angle[i]), np.cos(angle[i]), np.sqrt(major[i] * minor[i])
        step = slope = squares = wobble = dents = 0.0
        for ray in range(RAYS):
            down, across = points[ray - 1, 0], points[ray - 1, 1]
            out_y, out_x = points[ray - 2, 1] - points[ray, 1], points[ray, 0] - points[ray - 2, 0]
            length = np.sqrt(out_y**2 + out_x**2) + 1e-9
            out_y, out_x = out_y / length * radius, out_x / length * radius
            for reach, falls in ((0.3, steps), (0.08, slopes)):
                inner = value_at(plane, down - reach * out_y, across - reach * out_x)
                falls[ray] = inner - value_at(plane, down + reach * out_y, across + reach * out_x)
            step, slope, squares = step + steps[ray], slope + slopes[ray], squares + slopes[ray] ** 2
            along = ((down - y[i]) * sine + (across - x[i]) * cosine) / major[i]
            aside = ((down - y[i]) * cosine - (across - x[i]) * sine) / minor[i]
            wobble += abs(np.sqrt(along**2 + aside**2) - 1)
            bulge_y = down - (points[ray - 3, 0] + points[(ray + 1) % RAYS, 0]) / 2
            bulge_x = across - (points[ray - 3, 1] + points[(ray + 1) % RAYS, 1]) / 2
            dents += max(-(bulge_y * out_y + bulge_x * out_x) / radius**2, 0)
        unevenness = np.sqrt(max(squares / RAYS - (slope / RAYS) ** 2, 0))
        ranks = _ranked(steps, 1), _ranked(steps, RAYS // 5), _ranked(steps, RAYS // 2)
        row = (step / RAYS, *ranks, slope / RAYS, _ranked(slopes, RAYS // 5), unevenness, wobble / RAYS, dents)
        for column in range(9):
            table[i, column] = row[column]
    return table
