"""Ask for memory ahead of its use. The processor does not foresee a loop that takes many channels apart."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ..core.arrays import Array
from .kernel import kernel

PIXELS = 64  # between two calls; longer bursts of requests stall
_AHEAD, _LINE = 16384, 64  # bytes


@intrinsic  # type: ignore[untyped-decorator]
def _request(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, flag = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, into every cache, as data

    return numba.void(array, numba.intp), generate


@kernel
def fetch_ahead(values: Array, start: int, count: int) -> None:
    """A stretch of this many values, some way beyond `start`. It is only a hint, so it may pass the array's end."""
    for offset in range(0, count, _LINE // values.itemsize):
        _request(values, start + offset + _AHEAD // values.itemsize)
