"""Refuse work that would not fit in memory, before it starts."""

import atexit
import gc

from .errors import InputError

_ALWAYS_FREE = 1 << 28


def available_memory() -> int:
    """In bytes."""
    import psutil  # only large work needs it

    return psutil.virtual_memory().available


def require_memory(size: float, what: str, remedy: str) -> None:
    """`size` is in bytes."""
    if size > _ALWAYS_FREE and size > available_memory():
        raise InputError(f"{what} needs {size / 1e9:.1f} GB, more than is free. {remedy}")


def exit_quickly() -> None:
    """For a process of our own. Collecting numba's many objects at its exit would take a third of a second."""
    atexit.register(gc.freeze)
