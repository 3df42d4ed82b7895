"""What a small picture shows of an image of any size and any number of axes."""

from typing import Any


def middle_plane(shape: tuple[int, ...], longest_side: int) -> tuple[Any, ...]:
    """Index the middle of all but the last two axes, and subsample those to at most `longest_side` pixels."""
    thinned = slice(None, None, -(-max(shape[-2:]) // longest_side))
    return *(side // 2 for side in shape[:-2]), thinned, thinned
