"""The pictures of a case's cells, read off the GUI thread and kept."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from ...core.arrays import Array
from ...core.errors import InputError
from ...runtime.threads import map_items
from ...workspace.case.pictures import cell_pictures
from ...workspace.case.pool import Pool
from ..controls.latest import Latest

_MAX_KEPT = 1000
_WAITING, _MISSING = 60, 0  # shades of grey


class CellPictures:
    """`arrived` is told whenever more pictures are at hand."""

    def __init__(self, owner: QObject, side: int, arrived: Callable[[], None]) -> None:
        self._side, self._arrived = side, arrived
        self._kept: dict[tuple[Any, ...], Array] = {}
        self._wanted: tuple[Pool, Sequence[Sequence[int]]] | None = None
        self.reading = Latest(self._prepare, self._deliver, lambda _: None, owner)

    def want(self, pool: Pool, *groups: Sequence[int]) -> None:
        """Read the pictures of these rows, one group after the other."""
        self._wanted = pool, groups
        if not self.reading.busy:  # the work in hand is not wasted, and more is asked for when it is done
            self.reading.request()

    def of(self, pool: Pool, row: int) -> Array:
        picture = self._kept.get(self._key(pool, row))
        return self._blank(_WAITING) if picture is None else picture

    def has(self, pool: Pool, row: int) -> bool:
        return self._key(pool, row) in self._kept

    def _key(self, pool: Pool, row: int) -> tuple[Any, ...]:
        source = pool.fields[pool.field_numbers[row]].source
        return source.image, source.content, *pool.centres[row].tolist()

    def _blank(self, shade: int) -> Array:
        return np.full((self._side, self._side, 3), shade, np.uint8)

    def _prepare(self) -> Callable[[], dict[tuple[Any, ...], Array]] | None:
        if not self._wanted:
            return None
        pool, groups = self._wanted
        missing = ([row for row in rows if self._key(pool, row) not in self._kept] for rows in groups)
        rows = np.array(next(filter(None, missing), []), int)

        def of_field(number: int) -> list[tuple[tuple[Any, ...], Array]]:
            own = rows[pool.field_numbers[rows] == number]
            try:
                pictures = cell_pictures(pool, number, pool.centres[own], self._side)
            except InputError:  # the canvas names the missing image
                pictures = [self._blank(_MISSING)] * len(own)
            return [(self._key(pool, row), picture) for row, picture in zip(own, pictures, strict=True)]

        numbers = np.unique(pool.field_numbers[rows]).tolist()
        return (lambda: dict(itertools.chain(*map_items(of_field, numbers, "Reading")))) if numbers else None

    def _deliver(self, pictures: dict[tuple[Any, ...], Array]) -> None:
        self._kept = dict(list((self._kept | pictures).items())[-_MAX_KEPT:])
        self._arrived()
        self.reading.request()
