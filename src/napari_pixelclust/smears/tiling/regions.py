"""Cut a slide into regions, and those into overlapping tiles.

What an analysis learns from a field, such as its glass and its usual cell, is learnt once for a region. So a cell is
judged alike in whichever tile it lies, and as it would be if the region were analysed in one piece.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.errors import InputError
from ...pixels.chunked import ChunkedPixels, Tile, Window, is_lazy, tiles_of
from ...pixels.inputs import as_chunked, data_of
from ...runtime.threads import Portable, map_items
from ..imaging.photograph import Photograph, blackened, colour_pixels, halved, overview_halvings, stretched

Answer = TypeVar("Answer")

MIN_SIDE, _MAX_SIDE = 1024, 4096
_PROBES, _PROBE_SIDE = 9, 1536
_MAX_SINGLE_PROBE = 1 << 25  # pixels, up to which the size is found as in a field
_GRID_TOLERANCE, _ALIGNMENTS_TRIED = 0.04, 12
_MAX_STAINED = 0.94  # of the palest value, in any channel
_MIN_JUDGED_SIDE = 256  # a narrower core, at the end of a slide, is judged with its margin
_MAX_UNSCANNED = 0.02  # of the palest value, in every channel
_PALEST_PERCENTILE = 99
_FULL_PERCENTILE = 90  # of the tiles' stained areas; a probe has at least half of that


class TileSpec(NamedTuple):
    """How an analysis wants a slide to be cut.

    Attributes
    ----------
    zoom
        By which it resizes.
    steps
        The height and width, in the image, of a pixel of the resized whole.
    alignment
        Tiles start at a multiple of this many resized pixels.
    core, margin, region_area
        In pixels of the image.
    """

    zoom: float
    steps: Floats
    alignment: int
    core: float
    margin: float
    region_area: float

    @property
    def side(self) -> int:
        """The side of a tile's core, in pixels of the image."""
        return int(np.clip(256 * math.ceil(self.core / 256), MIN_SIDE, _MAX_SIDE))


class SlideTile(NamedTuple):
    """A tile: its number on the slide, its core, and the window that adds the overlap."""

    number: int
    core: Window
    window: Window

    def in_core(self, y: Any, x: Any, spare: float = 0) -> Any:
        """Tell which points lie within `spare` pixels of the core. `y` and `x` are (n,), in pixels of the window."""
        rows, columns = self.inner
        in_rows = (y >= rows.start - spare) & (y < rows.stop + spare)
        return in_rows & (x >= columns.start - spare) & (x < columns.stop + spare)

    @property
    def inner(self) -> Window:
        """The core, within the window."""
        return _within(self.core, self.window)


@dataclass(frozen=True, eq=False)
class Region:
    """Neighbouring tiles, those of them that are not bare glass, and a small picture of them all."""

    pixels: ChunkedPixels
    where: Window
    spec: TileSpec
    tiles: Sequence[SlideTile]
    stained: Sequence[SlideTile]
    overview: Array

    def map(self, work: Callable[[SlideTile], Answer]) -> list[Answer]:
        """Do the work on each stained tile, in parallel."""
        return map_items(work, Portable(self.stained), "Analysing tiles")

    def photograph(self, tile: SlideTile, glass: float) -> Photograph:
        """Read a tile, with its glass at this brightness. Black borders stay, or it would leave the slide's grid."""
        rgb = colour_pixels(_read_window(self.pixels, tile.window), needs_colour=False)
        return Photograph(rgb, glass, (slice(0, rgb.shape[0]), slice(0, rgb.shape[1])))

    def part_of(self, small: Array, tile: SlideTile, covered: Window | None = None) -> Array:
        """Resample a map, (rows, columns[, channels]), onto the resized tile.

        The map spans the region, or the part of its overview that is `covered`.
        """
        corner, sides = _corner(self.where), _sides(self.where)
        if covered:
            step = sides / self.overview.shape[:2]
            corner, sides = corner + step * _corner(covered), step * self.overview[covered].shape[:2]
        scale = small.shape[:2] / sides
        return stretched(
            small, scale * (_corner(tile.window) - corner), scale * _sides(tile.window), self._resized(tile.window)
        )

    def sample(
        self, make: Callable[[SlideTile], Array], lattice: Callable[[Sequence[int]], Sequence[Indices]]
    ) -> Array:
        """Gather the rows and columns that `lattice` takes from the resized region.

        `make` gives each resized tile, as (rows, columns, ...).
        """
        steps = self.spec.steps
        firsts = np.round(_corner(self.where) / steps).astype(int)
        places = [first + own for first, own in zip(firsts, lattice(self._resized(self.where)), strict=True)]

        def of_tile(tile: SlideTile) -> Array:
            own = []
            for along, step, core, window, all_ in zip(places, steps, *tile[1:], self.where, strict=True):
                middles = ((along + 0.5) * step).clip(all_.start, all_.stop - 1)
                own.append(along[(middles >= core.start) & (middles < core.stop)] - round(window.start / step))
            return np.asarray(make(tile).take(own[0], axis=0, mode="clip").take(own[1], axis=1, mode="clip"))

        return _stitch(self.tiles, map_items(of_tile, Portable(self.tiles), "Surveying"))

    def _resized(self, window: Window) -> list[int]:
        return [max(2, round(side * self.spec.zoom)) for side in _sides(window)]


class Slide:
    """One plane, which is read in parts."""

    def __init__(self, image: Any) -> None:
        self.pixels = as_chunked(image if hasattr(data_of(image), "dtype") else np.asarray(image))
        self.is_lazy = is_lazy(data_of(image))
        if len(self.pixels.shape) != 2:
            raise InputError(f"The image is a stack of shape {self.pixels.shape}. Give one field at a time.")

    def probe(self, look: Callable[[Array], Answer]) -> list[Answer]:
        """Look at a few well-filled parts, or at the whole of a small slide. A bare slide has none."""
        pixels = self.pixels
        return map_items(
            lambda tile: look(_read_window(pixels, tile.where)), self._probes(), "Finding the size of cells"
        )

    def regions(self, spec: TileSpec) -> list[list[SlideTile]]:
        """Cut the slide into regions, and list the tiles of each. One that can be analysed whole is one region."""
        shape, side, area = self.pixels.shape, spec.side, spec.region_area
        margin, cores = min(math.ceil(spec.margin), side), tiles_of(shape, (side, side))
        numbers = np.arange(len(cores)).reshape(-(-shape[0] // side), -1)
        cuts = [1, 1] if self.pixels.size <= area else np.ceil(np.divide(shape, max(math.sqrt(area), side)))
        groups = [own for band in np.array_split(numbers, cuts[0]) for own in np.array_split(band, cuts[1], axis=1)]
        tiles = [
            SlideTile(
                number,
                core,
                tuple(
                    _add_margin(*along, margin, spec.alignment) for along in zip(core, shape, spec.steps, strict=True)
                ),
            )
            for number, (core, _) in enumerate(cores)
        ]
        return [[tiles[number] for number in group.flat] for group in groups]

    def survey(
        self, tiles: Sequence[SlideTile], spec: TileSpec, judge: Callable[[Array], Answer]
    ) -> tuple[Region, list[tuple[float, Answer]]]:
        """Read a region once. For each tile that is not bare, give its stained share and what `judge` makes of it."""
        pixels = self.pixels
        where = tuple(slice(first.start, last.stop) for first, last in zip(tiles[0].core, tiles[-1].core, strict=True))
        halvings = overview_halvings(int(_sides(where).prod()))

        def look(tile: SlideTile) -> tuple[Array, tuple[float, Answer] | None]:
            field = _read_window(pixels, tile.window)
            core, share = field[tile.inner], _stained_share(field)
            judged = core if min(core.shape[:2]) >= _MIN_JUDGED_SIDE else field
            return halved(colour_pixels(core, needs_colour=False), halvings), (share, judge(judged)) if share else None

        pictures, looks = zip(*map_items(look, Portable(tiles), "Surveying"), strict=True)
        stained = list(itertools.compress(tiles, looks))
        return Region(pixels, where, spec, tiles, stained, _stitch(tiles, pictures)), list(filter(None, looks))

    def _probes(self) -> Portable[Tile]:
        pixels = self.pixels
        tiles = tiles_of(pixels.shape, pixels.shape if pixels.size <= _MAX_SINGLE_PROBE else (_PROBE_SIDE,) * 2)
        areas = map_items(
            lambda tile: _stained_share(_read_window(pixels, tile.where)) * math.prod(tile.shape), tiles, "Surveying"
        )
        if not (stained := np.array(areas)).any():
            return Portable()
        filled = np.flatnonzero(stained >= np.percentile(stained[stained > 0], _FULL_PERCENTILE) / 2)
        return Portable(tiles[n] for n in np.unique(filled[np.linspace(0, len(filled) - 1, _PROBES).astype(int)]))


def _corner(window: Window) -> Floats:
    return np.array([part.start for part in window], float)


def _sides(window: Window) -> Floats:
    return np.array([part.stop - part.start for part in window], float)


def _within(inner: Window, outer: Window) -> Window:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def _stitch(tiles: Sequence[SlideTile], parts: Sequence[Array]) -> Array:
    """Stitch the tiles' parts, each (rows, columns, ...) and in row-major order, into one array."""
    rows = itertools.groupby(zip(tiles, parts, strict=True), lambda pair: pair[0].core[0].start)
    return np.vstack([np.hstack([part for _, part in row]) for _, row in rows])


def _add_margin(core: slice, side: int, step: float, margin: int, resized_alignment: int) -> slice:
    """Add the margin, in pixels, to a core along one axis.

    Its ends are pixel borders both of the image and of the resized whole, so that a cell is sampled alike.
    """
    alignment = resized_alignment * step

    def border(first: int, direction: int) -> int:
        places = ((first + direction * np.arange(_ALIGNMENTS_TRIED)) * alignment).clip(0, side)
        return round(float(places[np.maximum(np.abs(places - places.round()) / step, _GRID_TOLERANCE).argmin()]))

    return slice(
        border(int((core.start - margin) // alignment), -1), border(math.ceil((core.stop + margin) / alignment), 1)
    )


def _read_window(pixels: ChunkedPixels, window: Window) -> Array:
    """Read a window of the slide, black where a pixel does not count."""
    return blackened(pixels.window(window))


def _stained_share(field: Array) -> float:
    """Measure the fraction of a field, (rows, columns[, channels]), that is darker than its glass but not black."""
    rows, columns = (max(1, side // 4) for side in field.shape[:2])
    small = cv2.resize(
        field if field.dtype == np.uint8 else np.nan_to_num(field.astype(np.float32)),
        (columns, rows),
        interpolation=cv2.INTER_AREA,
    )
    small = small.reshape(rows * columns, -1)
    lit = np.flatnonzero(small[:, 0] > 0)
    if not len(lit):
        return 0.0
    palest = np.percentile(small[lit[:: 1 + len(lit) // 8192]], _PALEST_PERCENTILE, axis=0)
    planes = list(zip(small.T, palest, strict=True))
    darker = np.logical_or.reduce([plane < _MAX_STAINED * pale for plane, pale in planes])
    scanned = np.logical_or.reduce([plane > _MAX_UNSCANNED * pale for plane, pale in planes])
    return float(np.mean(darker & scanned))
