"""Refuse work that would not fit in memory, before it starts."""

import atexit
import gc

from .errors import InputError

_ALWAYS_FREE = 1 << 28  # bytes; smaller needs are not worth asking the system about


def available_memory() -> int:
    """Return the free memory, in bytes."""
    import psutil  # only large work needs it

    return psutil.virtual_memory().available


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise an `InputError` that ends with `remedy` if `size` bytes are not free."""
    if size > _ALWAYS_FREE and size > available_memory():
        raise InputError(f"{what} needs {size / 1e9:.1f} GB, more than is free. {remedy}")


def exit_quickly() -> None:
    """Skip the last garbage collection, which takes a third of a second with numba. Only for our own processes."""
    atexit.register(gc.freeze)
