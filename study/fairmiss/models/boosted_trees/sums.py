"""The sums that a histogram keeps for each bin, as one vector."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: A row's or a bin's sums are its gradient, its hessian and its count, padded to the width of one vector.
GRADIENT, HESSIAN, COUNT, WIDTH = 0, 1, 2, 4


@intrinsic
def add_sums(typing: Any, bins: Any, place: Any, rows: Any, row: Any) -> tuple[Any, Callable[..., None]]:
    """`bins[place] += rows[row]`, as one vector instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(position: int) -> Any:
            data = cgutils.create_struct_proxy(signature.args[position])(context, builder, arguments[position]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.DoubleType(), WIDTH).as_pointer())
            return builder.gep(vectors, [arguments[position + 1]])

        target, source = address(0), address(2)
        builder.store(builder.fadd(builder.load(target, align=8), builder.load(source, align=8)), target, align=8)

    return types.void(bins, types.intp, rows, types.intp), generate
