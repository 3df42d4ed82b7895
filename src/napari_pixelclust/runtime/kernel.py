"""The one home of compiler options and of the kernel cache."""

import hashlib
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from ..core.arrays import Array
from ..core.progress import report

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = "Compiling (first use only)"

# Never parallel=True: two concurrent calls abort the process.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_MAX_UNROLLED = 8  # each length of tuple compiles anew


def _cache_folder() -> str | None:
    """Make a folder named after every kernel's source, or return None if there is nowhere to write.

    numba does not notice a changed callee in another file, so with plain ``cache=True`` an upgrade can give the old
    version's results. Hashing the sources takes 6 ms.
    """
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source)).hexdigest()
    for parent in (numba.config.CACHE_DIR or platformdirs.user_cache_dir("napari-pixelclust"), package / "__pycache__"):
        with suppress(OSError):
            (folder := Path(parent, digest[:16])).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return None


_CACHE = _cache_folder()
_CONFIGURING = threading.Lock()  # numba's setting is global, and threads may import kernels at once


def _compile_lazily(function: Function, fastmath: set[str], inline: str = "never") -> Function:
    with _CONFIGURING:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
        try:
            compiled = numba.njit(cache=bool(_CACHE), fastmath=fastmath, inline=inline, **_OPTIONS)(function)
        finally:
            numba.config.CACHE_DIR = usual
    # Sent by name, a worker finds it in its own cache. Sent by value, as numba does, the grid's kernels compile again
    # in each worker: 1.5 s in place of 0.08 s.
    compiled.__reduce_ex__ = lambda _: function.__qualname__
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Use as ``@kernel``: compile on first call, release the GIL and keep the arithmetic in its written order."""
    return _compile_lazily(function, {"contract"})


def kernel_with_sums(function: Function) -> Function:
    """Compile like `kernel`, but let float sums be reordered, so that they vectorise."""
    return _compile_lazily(function, {"contract", "reassoc"})


def kernel_part(function: Function) -> Function:
    """Compile as part of each kernel that calls it, with that kernel's options. With one caller, this is quicker."""
    return _compile_lazily(function, {"contract"}, inline="always")


def unrolled(values: Array) -> Any:
    """Prepare a kernel argument that has a value for each feature.

    A few become a tuple: the compiler then knows their number, and can vectorise across interleaved pixels.
    """
    return tuple(values.flat) if len(values) <= _MAX_UNROLLED else values


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, event: object) -> None:
        report(COMPILING)

    def on_end(self, event: object) -> None:
        pass


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time during which any thread compiles or loads a kernel."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._starts: list[float] = []

    def on_start(self, event: object) -> None:
        self._starts.append(time.perf_counter())

    def on_end(self, event: object) -> None:
        start = self._starts.pop()
        if not self._starts:
            self.seconds += time.perf_counter() - start


_timer = _CompileTimer()
event.register("numba:compile", _CompileNotice())
event.register("numba:compiler_lock", _timer)


def working_clock() -> float:
    """Read a clock, in seconds, that stops while kernels compile, so that a first run compares with later ones."""
    return time.perf_counter() - _timer.seconds
