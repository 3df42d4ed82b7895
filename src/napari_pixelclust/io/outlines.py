"""The outlines of objects as GeoJSON, in the form that QuPath imports."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..pixels.chunked import Windows, tiles_of
from ..storage.atomic import replacing

_SIDE = 4096
_Box = tuple[int, int, int, int]


def write_geojson(features: Iterable[Mapping[str, Any]], path: Path) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, feature in enumerate(features):
            file.write(("," if number else "") + "\n" + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def classification(name: str, color: Iterable[float]) -> dict[str, Any]:
    """Describe a class for QuPath, which refuses a name without a colour. `color` is RGB in [0, 1].

    QuPath also refuses a line break in a name, and splits a name at each colon into parts that must not be empty.
    """
    parts = (" ".join(part.split()) for part in name.split(":"))
    return {"name": ": ".join(filter(None, parts)) or "unnamed", "color": [round(255 * float(part)) for part in color]}


def features_of(
    labels: Any,
    rows: Mapping[int, tuple[Mapping[str, Any], Mapping[str, Any]]],
    outlines: Mapping[int, Array] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield a detection for each label of a plane, given its `classification` and measurements. Labels may be lazy.

    A label that is in `outlines` gets that outline, (n, 2) of y, x, in place of the border of its pixels.
    """
    for label, top, left, mask in _masks(labels):
        described, row = rows[label]
        numbers = {
            key: float(value) for key, value in row.items() if not isinstance(value, str) and math.isfinite(value)
        }
        polygons: list[Any] = (
            [[_ring(outlines[label])]] if outlines and label in outlines else _polygons(mask, top, left)
        )
        geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
        yield {
            "type": "Feature",
            "geometry": geometry if len(polygons) > 1 else {"type": "Polygon", "coordinates": polygons[0]},
            "properties": {"objectType": "detection", "classification": described, "measurements": numbers},
        }


def _ring(outline: Array) -> list[list[float]]:
    """Close an outline, (n, 2) of y, x in pixels, as x and y from the first pixel's corner and not its centre."""
    return list((np.vstack([outline, outline[:1]])[:, ::-1] + 0.5).round(2).tolist())


def _masks(labels: Any) -> Iterator[tuple[int, int, int, Array]]:
    """Yield each object's label, first row and column, and mask, from labels of shape (rows, columns).

    One pass finds the bounding boxes, and a second cuts them out.
    """
    windows, boxes = Windows(labels), dict[int, _Box]()
    tiles = tiles_of(labels.shape, labels.shape if isinstance(labels, np.ndarray) else (_SIDE, _SIDE))
    for tile in tiles:
        y, x = (part.start for part in tile.where)
        for label, found in enumerate(ndimage.find_objects(windows[tile.where]), 1):
            if found:
                new = found[0].start + y, found[1].start + x, found[0].stop + y, found[1].stop + x
                old = boxes.get(label, new)
                boxes[label] = min(old[0], new[0]), min(old[1], new[1]), max(old[2], new[2]), max(old[3], new[3])
    groups: dict[tuple[int, int], list[int]] = {}
    for label, box in sorted(boxes.items()):
        groups.setdefault((box[0] // _SIDE, box[1] // _SIDE), []).append(label)
    for members in groups.values():
        corners = np.array([boxes[label] for label in members])
        (y, x), (end_y, end_x) = corners[:, :2].min(axis=0).tolist(), corners[:, 2:].max(axis=0).tolist()
        part = windows[slice(y, end_y), slice(x, end_x)]
        for label in members:
            top, left, bottom, right = boxes[label]
            yield label, top, left, part[top - y : bottom - y, left - x : right - x] == label


def _polygons(mask: Array, top: int, left: int) -> list[list[list[list[int]]]]:
    """Trace a bool mask, (rows, columns), along its pixels' edges, so that a polygon's area is its pixel count.

    The rings are x and y in pixels, offset by `left` and `top`. OpenCV traces through pixel centres. On a mask four
    times as fine, those round to the corners of the real pixels.
    """
    count, pieces = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)  # corners must not join two rings
    polygons = []
    for number, box in enumerate(ndimage.find_objects(np.asarray(pieces, np.int32), count - 1), 1):
        fine = cv2.resize((pieces[box] == number).view(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
        fine = cv2.erode(fine, np.ones((3, 3), np.uint8), borderValue=[0])  # parts pixels that meet at a corner
        contours, family = cv2.findContours(fine, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        rings = []
        for index in np.argsort(family[0, :, 3], kind="stable"):  # the outer one first
            corners = (contours[index][:, 0] + 2) // 4 + (left + box[1].start, top + box[0].start)
            corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)].tolist()
            rings += _simple_rings(corners)
        polygons.append(rings)
    return polygons


def _simple_rings(corners: list[list[int]]) -> list[list[list[int]]]:
    """Cut a ring wherever it touches itself, which GeoJSON forbids. The largest comes first, and the rest are holes."""
    rings, path, places = [], list[list[int]](), dict[tuple[int, ...], int]()
    for corner in (*corners, corners[0]):
        if (place := places.get(tuple(corner))) is not None:
            rings.append([*path[place:], corner])
            for gone in path[place:]:
                del places[tuple(gone)]
            del path[place:]
        places[tuple(corner)] = len(path)
        path.append(corner)
    return sorted(rings, key=lambda ring: -cv2.contourArea(np.array(ring, np.int32))) if len(rings) > 1 else rings
