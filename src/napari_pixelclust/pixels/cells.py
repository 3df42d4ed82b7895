"""Count pixels by the cell of feature space that they fall in, or by their exact value.

Cells are cubes with a power-of-two side, on a grid through zero. Only the occupied ones are stored, in a hash table,
so no pass for the range is needed and a wild value costs one cell. Sums are integers, and cells are listed in order of
first appearance, so the result does not depend on how the pixels were shared among threads.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.kernel import kernel
from ..core.threads import map_shares
from .blocks import Block
from .histogram import STAGE
from .source import Pixels, kept
from .tiles import TILE, unrolled

MOST_FEATURES = 3  # with a count, as many sums as fit one 64-bit word
EXACT = 0.0  # in place of a side: each distinct value is a cell

_U = np.uint64
_STEPS = 64  # a pixel's place inside its cell is kept to 1/64 of the side
_FIELD, _FIELD_MASK = _U(16), _U(0xFFFF)
_ONE_PIXEL = _U(1 << 48)
_FULL = _U(1023 << 48)  # one more pixel could overflow a field
_MIXER = _U(0x9E3779B97F4A7C15)


class Cells(NamedTuple):
    """The mean (cells, features) and number of the finite pixels in each cell. If not complete, the first cells."""

    means: Floats
    counts: Floats
    complete: bool


class _Table(NamedTuple):
    slots: Array  # pairs: a cell's key, and its latest pixels packed as a count and three sums
    cell_of_slot: Array
    slot_of_cell: Array
    corners: Floats  # (cells, features)
    totals: Array  # (cells, 4): three sums and the count


def count_cells(pixels: Pixels, side: float, capacity: int) -> Cells:
    """Gives up as soon as more than `capacity` cells are found."""
    n_features = len(pixels.feature_names)
    capacity = min(capacity, pixels.size)
    n_slots = 1 << (2 * capacity).bit_length()
    unroll = unrolled(np.zeros(n_features))

    def fill(blocks: Iterator[Block]) -> tuple[_Table, int]:
        table = _Table(
            np.zeros(2 * n_slots, _U),
            np.empty(n_slots, np.uint32),
            np.empty(capacity + 1, _U),
            np.empty((capacity + 1, n_features)),
            np.empty((capacity + 1, MOST_FEATURES + 1), _U),
        )
        found = 0
        for block in blocks:
            values = kept(*pixels.read_block(block)).reshape(-1)
            found = _add_pixels(values, unroll, _inverse(side, values.dtype), table, found)
            if found > capacity:
                break
        return table, found

    (table, found), *others = map_shares(fill, pixels.blocks, STAGE)
    for other in others:
        found = _merge(table, found, *other)
    return Cells(*_means(table, found, side), complete=found <= capacity)


def finest_side(pilot: Array, most_cells: int, whole_numbers: bool) -> float:
    """The smallest side at which a few scattered pixels fill about `most_cells` cells or fewer; perhaps `EXACT`."""
    if len(pilot) <= most_cells:
        return EXACT
    values, unroll = np.array(pilot, np.float64).reshape(-1), unrolled(np.zeros(pilot.shape[1]))
    if _count_occupied(values, unroll, EXACT) <= most_cells:
        return EXACT
    coarse = int(np.frexp(np.abs(values).max())[1])
    fine = 0 if whole_numbers else max(coarse - 128, -1000)
    while coarse - fine > 1:
        middle = (fine + coarse) // 2
        if _count_occupied(values, unroll, 2.0**-middle) <= most_cells:
            coarse = middle
        else:
            fine = middle
    return float(2.0**coarse)


def _inverse(side: float, dtype: np.dtype[Any]) -> Any:
    """Its type sets the precision of the kernel. Powers of two scale exactly, so float32 does where it has the range."""
    if side == EXACT:
        return np.promote_types(dtype, np.float32).type(0)
    return np.float32(1 / side) if dtype.itemsize <= 4 and 2.0**-60 < side < 2.0**60 else 1 / side


@kernel
def _locate(values: Array, unroll: Any, inverse: Any, keys: Array, packed: Array) -> None:
    """For ``len(keys)`` pixels, a 64-bit hash of the cell, and the place in it. Neither needs a branch."""
    n_features = len(unroll)
    for i in range(len(keys)):
        key, places = _MIXER, _U(0)
        for feature in range(n_features):
            value = values[i * n_features + feature]
            scaled = value * inverse
            floor = np.floor(scaled)
            inside = scaled - floor
            on_grid = (inverse != 0) & (inside == inside)
            key ^= np.float64((floor if on_grid else value) + 0.0).view(_U)  # adding zero turns -0.0 into 0.0
            key = (key ^ (key >> _U(32))) * _MIXER
            place = np.int32(inside * np.float32(_STEPS) + np.float32(0.5)) if on_grid else np.int32(0)
            places |= _U(place) << (_FIELD * _U(feature % MOST_FEATURES))
        keys[i], packed[i] = key | _U(1), places | _ONE_PIXEL


@kernel
def _count_occupied(values: Floats, unroll: Any, inverse: float) -> int:
    """A slight undercount, since cells may share a flag."""
    count = len(values) // len(unroll)
    keys, seen = np.empty(count, _U), np.zeros(16 * count, np.uint8)
    _locate(values, unroll, inverse, keys, np.empty(count, _U))
    occupied = 0
    for key in keys:
        flag = ((key >> _U(32)) * _U(len(seen))) >> _U(32)
        occupied += 1 - seen[flag]
        seen[flag] = 1
    return occupied


@kernel
def _home(key: np.uint64, n_words: int) -> np.uint64:
    return (key >> _U(32)) & _U(n_words - 2)


@kernel
def _claim(table: _Table, key: np.uint64, found: int) -> tuple[np.uint64, bool]:
    """The slot of a key, and whether it is new. A new key becomes cell number `found`."""
    slots = table.slots
    slot = _home(key, len(slots))
    while slots[slot] != key:
        if slots[slot] == 0:
            slots[slot], table.cell_of_slot[slot >> _U(1)], table.slot_of_cell[found] = key, found, slot
            for field in range(MOST_FEATURES + 1):
                table.totals[found, field] = 0
            return slot, True
        slot = (slot + _U(2)) & _U(len(slots) - 1)
    return slot, False


@kernel
def _unpack(word: np.uint64, totals: Array, cell: int) -> None:
    for field in range(MOST_FEATURES + 1):
        totals[cell, field] += (word >> (_FIELD * _U(field))) & _FIELD_MASK


@kernel
def _add_pixels(values: Array, unroll: Any, inverse: Any, table: _Table, found: int) -> int:
    """Returns the number of cells. It stops early when the table is full."""
    n_features, slots = len(unroll), table.slots
    all_keys, packed = np.empty(TILE, _U), np.empty(TILE, _U)
    for start in range(0, len(values), TILE * n_features):
        tile = values[start : start + TILE * n_features]
        keys = all_keys[: len(tile) // n_features]
        _locate(tile, unroll, inverse, keys, packed)
        for i in range(len(keys)):
            slot = _home(keys[i], len(slots))
            if slots[slot] != keys[i]:
                slot, is_new = _claim(table, keys[i], found)
                if is_new:
                    for feature in range(n_features):
                        value = tile[i * n_features + feature]
                        floor = np.floor(value * inverse)
                        on_grid = inverse != 0 and np.isfinite(floor)
                        table.corners[found, feature] = floor / np.float64(inverse) if on_grid else value
                    found += 1
                    if found == len(table.corners):
                        return found
            word = slots[slot + _U(1)] + packed[i]
            if word >= _FULL:
                _unpack(word, table.totals, np.int64(table.cell_of_slot[slot >> _U(1)]))
                word = _U(0)
            slots[slot + _U(1)] = word
    return found


@kernel
def _merge(table: _Table, found: int, other: _Table, other_found: int) -> int:
    for theirs in range(other_found):
        if found == len(table.corners):
            break
        their_slot = other.slot_of_cell[theirs]
        slot, is_new = _claim(table, other.slots[their_slot], found)
        cell = np.int64(table.cell_of_slot[slot >> _U(1)])
        found += is_new
        for feature in range(table.corners.shape[1]):
            table.corners[cell, feature] = other.corners[theirs, feature]
        for field in range(MOST_FEATURES + 1):
            table.totals[cell, field] += other.totals[theirs, field]
        _unpack(other.slots[their_slot + _U(1)], table.totals, cell)
    return found


@kernel
def _means(table: _Table, found: int, side: float) -> tuple[Floats, Floats]:
    means, counts, finite = table.corners, np.empty(found), 0
    for cell in range(found):
        _unpack(table.slots[table.slot_of_cell[cell] + _U(1)], table.totals, cell)
        counts[finite], is_finite = table.totals[cell, MOST_FEATURES], True
        for feature in range(means.shape[1]):
            place = table.totals[cell, feature % MOST_FEATURES] / counts[finite] / _STEPS
            means[finite, feature] = means[cell, feature] + place * side
            is_finite &= np.isfinite(means[finite, feature])
        finite += is_finite
    return means[:finite], counts[:finite]
