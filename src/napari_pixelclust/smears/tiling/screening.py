"""Screen a slide: as a whole by a few well-filled parts, and then tile by tile."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.notes import Note, warning
from ..imaging.photograph import Photograph
from ..screening.cleaning import clean
from ..screening.refusal import BLANK, MIN_PROBABILITY, Requirements, find_refusal, judge_again
from ..screening.specimen import recognize
from ..screening.views import Pyramid
from .regions import Region, Slide, SlideTile, TileSpec

MIN_TILE_PROBABILITY = 0.1  # a tile of a slide that has passed is left out only if it is plainly something else
MIN_USABLE_SHARE = 0.25  # of the stained area. A slide often carries a thick film beside the thin one


class TileScreen:
    """Keeps count of what is refused on one slide. Unless it is `enforced`, that is analysed all the same."""

    def __init__(self, needs: Requirements, enforced: bool) -> None:
        self._needs, self._enforced = needs, enforced
        self._of_the_whole: Note | None = None
        self._tiles: list[tuple[float, Note | None]] = []  # the stained share of each, and its refusal

    def diameter(self, slide: Slide, given: float | None, find: Callable[[Array], float | None]) -> float:
        """Give the median over the usable probes, so that all tiles are judged at one size. NaN if there is none."""
        needs, enforced = self._needs, self._enforced

        def look(field: Array) -> tuple[Note | None, float | None]:
            refusal = _refusal(needs, given, MIN_PROBABILITY, field)
            return refusal, None if refusal and enforced else given or find(field)

        probes = slide.probe(look)
        if all(refusal for refusal, _ in probes):
            self._of_the_whole = _commonest([refusal for refusal, _ in probes if refusal] or [BLANK])
        return float(np.median([size for _, size in probes if size] or math.nan))

    def usable_part(self, slide: Slide, tiles: Sequence[SlideTile], spec: TileSpec, diameter: float) -> Region | None:
        """Survey a region, and give it with the tiles that are to be analysed. None if there are none."""
        region, looks = slide.survey(tiles, spec, partial(_refusal, self._needs, diameter, MIN_TILE_PROBABILITY))
        looks = [(share, None if refusal == BLANK else refusal) for share, refusal in looks]  # it may hold one cell
        self._tiles += looks
        kept = [
            tile for tile, (_, refusal) in zip(region.stained, looks, strict=True) if not (refusal and self._enforced)
        ]
        return replace(region, stained=kept) if kept else None

    def refusal(self) -> Note | None:
        """Give the reason why the slide gets no figure, if it gets none."""
        return self._objection() if self._enforced else None

    def notes(self) -> list[Note]:
        """Say how many tiles were refused for each reason."""
        if objection := self._objection():
            return [objection]
        fate = "were left out" if self._enforced else "are not usable"
        counts = Counter(refusal for _, refusal in self._tiles if refusal)
        return [warning(refusal.code, f"{count:,} tile(s) {fate}. {refusal}") for refusal, count in counts.items()]

    def _objection(self) -> Note | None:
        usable = sum(share for share, refusal in self._tiles if not refusal)
        if usable < MIN_USABLE_SHARE * sum(share for share, _ in self._tiles):
            return _commonest([refusal for _, refusal in self._tiles if refusal])
        return self._of_the_whole


def cleaned_whole(image: Any) -> tuple[Any, tuple[Note, ...]]:
    """Clean an image that is in memory. Its border becomes black, which tiles take for what was not scanned."""
    photograph, _, notes = clean(image)
    if not notes:
        return image, notes
    rgb = np.zeros_like(photograph.rgb)
    rgb[photograph.box] = photograph.rgb[photograph.box]
    return rgb, notes


def _refusal(needs: Requirements, diameter: float | None, min_probability: float, field: Array) -> Note | None:
    """Give the reason why a part of the slide, (rows, columns[, channels]), is unusable. `diameter` is in pixels."""
    photograph = Photograph.of(field, needs_colour=False)
    pyramid = Pyramid(photograph.rgb[photograph.box])
    seen = recognize(pyramid, False, diameter)
    refusal = find_refusal(pyramid, seen, needs, min_probability)
    return refusal or judge_again(pyramid, seen, needs, diameter or math.nan).refusal


def _commonest(refusals: Sequence[Note]) -> Note:
    return Counter(refusals).most_common(1)[0][0]
