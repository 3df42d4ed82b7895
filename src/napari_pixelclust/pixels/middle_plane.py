"""What a small picture shows of an image of any size and any number of axes."""

from typing import Any


def middle_plane(shape: tuple[int, ...], longest_side: int) -> tuple[Any, ...]:
    """An index into two or more axes: the middle of all but the last two, which are thinned evenly."""
    thinned = slice(None, None, -(-max(shape[-2:]) // longest_side))
    return *(side // 2 for side in shape[:-2]), thinned, thinned
