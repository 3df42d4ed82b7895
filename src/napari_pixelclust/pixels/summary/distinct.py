"""Count the distinct values among pixels, in a hash table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats
from ...runtime.kernel import kernel, unrolled
from ...runtime.threads import map_shares
from ..blocks import Block
from ..source import Pixels, kept
from .histogram import STAGE

_U = np.uint64
_TILE = 512
_MIXER = _U(0x9E3779B97F4A7C15)


class ValueCounts:
    """Finite values in order of first appearance, up to a capacity. Each is known by a 64-bit hash."""

    def __init__(self, n_features: int, capacity: int) -> None:
        self._slots = np.zeros(2 << (2 * capacity).bit_length(), _U)  # pairs of a key and a count
        self._slot_of_value = np.empty(capacity + 1, _U)
        self._values = np.empty((capacity + 1, n_features))
        self._found = 0

    @property
    def overflowed(self) -> bool:
        return self._found == len(self._values)

    def add(self, rows: Array, counts: Array | None = None) -> None:
        """Count each of `rows` (n, features) once, or `counts` times."""
        if not self.overflowed:
            table = self._slots, self._slot_of_value, self._values
            self._found = _add(rows.reshape(-1), unrolled(np.zeros(rows.shape[1])), counts, *table, self._found)

    def counted(self) -> tuple[Floats, Array]:
        """Return the values (values, features) and their counts."""
        return self._values[: self._found], self._slots[self._slot_of_value[: self._found] + _U(1)]

    @staticmethod
    def joined(tables: Sequence["ValueCounts"]) -> "ValueCounts":
        """Merge the tables of consecutive stretches of pixels into the first, as if it had counted them all."""
        for other in tables[1:]:
            tables[0].add(*other.counted())
        return tables[0]


def distinct_values(pixels: Pixels, capacity: int) -> ValueCounts:
    """Count the distinct values, and give up as soon as there are more than `capacity`."""

    def count(blocks: Iterator[Block]) -> ValueCounts:
        table = ValueCounts(len(pixels.feature_names), min(capacity, pixels.size))
        for block in blocks:
            table.add(kept(*pixels.read_block(block)))
            if table.overflowed:
                break
        return table

    return ValueCounts.joined(map_shares(count, pixels.blocks, STAGE))


@kernel
def hash_combine(key: np.uint64, value: float) -> np.uint64:
    """Mix one more value into a hash. Adding zero makes -0.0 and 0.0 one value."""
    key = (key + _MIXER) ^ np.float64(value + 0.0).view(_U)
    key = (key ^ (key >> _U(32))) * _MIXER
    return key ^ (key >> _U(32))


@kernel
def _add(
    values: Array, unroll: Any, counts: Array | None, slots: Array, slot_of_value: Array, known: Floats, found: int
) -> int:
    """Insert flat `values`, until there is no room for another. Return the number of known values."""
    n_features, wrap, keys = len(unroll), _U(len(slots) - 2), np.empty(_TILE, _U)
    for start in range(0, len(values) // n_features, _TILE):
        tile = values[start * n_features : (start + _TILE) * n_features]
        for i in range(len(tile) // n_features):
            key, finite = _U(0), True
            for feature in range(n_features):
                key = hash_combine(key, np.float64(tile[i * n_features + feature]))
                finite &= np.isfinite(tile[i * n_features + feature])
            keys[i] = key | _U(1) if finite else _U(0)
        for i in range(len(tile) // n_features):
            key = keys[i]
            if key == 0:
                continue
            slot = key & wrap
            while slots[slot] != key:
                if slots[slot] == 0:
                    slots[slot], slot_of_value[found] = key, slot
                    for feature in range(n_features):
                        known[found, feature] = tile[i * n_features + feature]
                    found += 1
                    if found == len(known):
                        return found
                else:
                    slot = (slot + _U(2)) & wrap
            slots[slot + _U(1)] += _U(1) if counts is None else counts[start + i]
    return found
