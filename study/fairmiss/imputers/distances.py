"""The innermost step of `KNNImputer`, in explicit vectors: one row's squared distances to a tile of donors.

LLVM's vectoriser would keep the running sums in memory. As one wide vector they stay in registers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 128
#: What a column of the donors holds. Most have no holes, and so need no test for them.
NUMBERS, NUMBERS_WITH_HOLES, CODES = 0, 1, 2
#: Between the one-hot columns of two levels.
MISMATCH = 2.0

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, TILE)


@intrinsic
def measure(
    typing: Any, query: Any, tile: Any, kinds: Any, limit: Any, squares: Any, within: Any
) -> tuple[Any, Callable[..., None]]:
    """Fill `squares`, and set the bits of `within` for those at most `limit`. `tile` has a row for each column."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def array(position: int) -> Any:
            return context.make_array(signature.args[position])(context, builder, arguments[position])

        def item(position: int, index: Any, kind: Any) -> Any:
            return builder.load(builder.gep(builder.bitcast(array(position).data, kind.as_pointer()), [index]), align=1)

        def put(position: int, value: Any) -> None:
            builder.store(value, builder.bitcast(array(position).data, value.type.as_pointer()), align=4)

        def spread(value: Any) -> Any:
            first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), value, _INT(0))
            return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, TILE), None))

        def add_column(kind: int, value: Any, cells: Any) -> None:
            if kind == CODES:
                is_same = builder.fcmp_ordered("==", cells, spread(value))
                term = builder.select(is_same, ir.Constant(_FLOATS, None), spread(_FLOAT(MISMATCH)))
            else:
                gap = builder.fsub(cells, spread(value))
                term = builder.fmul(gap, gap)
            if kind == NUMBERS_WITH_HOLES:
                expected = builder.fadd(builder.fmul(value, value, flags=["contract"]), _FLOAT(1), flags=["contract"])
                term = builder.select(builder.fcmp_unordered("uno", gap, gap), spread(expected), term)
            builder.store(builder.fadd(builder.load(total), term), total)

        total = cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None))
        with cgutils.for_range(builder, array(0).nitems) as loop:
            value, own_kind = item(0, loop.index, _FLOAT), item(2, loop.index, ir.IntType(8))
            with builder.if_then(builder.fcmp_ordered("ord", value, value), likely=True):
                for kind in (NUMBERS, NUMBERS_WITH_HOLES, CODES):
                    with builder.if_then(builder.icmp_unsigned("==", own_kind, own_kind.type(kind))):
                        add_column(kind, value, item(1, loop.index, _FLOATS))
        put(4, builder.load(total))
        put(5, builder.bitcast(builder.fcmp_ordered("<=", builder.load(total), spread(arguments[3])), ir.IntType(TILE)))

    return types.void(query, tile, kinds, types.float32, squares, within), generate
