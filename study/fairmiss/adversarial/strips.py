"""Explicit vector code for Numba.

A *strip* is as many float32 hidden units as fit, twice over, in this processor's vector registers. LLVM's vectoriser
keeps running sums in memory; a strip keeps them in registers, which is most of the engine's speed.

A function under `@stripwise` says what happens to one vector. It runs at compile time, once for each vector of the
strip, and its operators emit LLVM's portable vector instructions. Only `Vector.look_up` is particular to a processor.
"""

import inspect
import platform
from collections.abc import Callable
from functools import partialmethod, wraps
from typing import Any, get_args

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_LOOK_UP = "+avx512f" in _FEATURES
if HAS_LOOK_UP:
    LANES, _VECTORS = 16, 13
elif "+avx2" in _FEATURES:
    LANES, _VECTORS = 8, 5
else:
    LANES, _VECTORS = 4, (10 if platform.machine().lower() in ("arm64", "aarch64") else 5)
WIDTH = LANES * _VECTORS

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
_FUSABLE = ("contract", "nsz")


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


class Vector:
    """A vector of floats, of 32-bit words or of truth values, in the code being compiled."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _operand(self, other: "Vector | float") -> Any:
        return other.value if isinstance(other, Vector) else ir.Constant(self.value.type, other)

    def _emit(self, instruction: str, other: "Vector | float", flags: tuple[str, ...] = ()) -> "Vector":
        return Vector(self.builder, getattr(self.builder, instruction)(self.value, self._operand(other), flags=flags))

    __add__ = partialmethod(_emit, "fadd", flags=_FUSABLE)
    __sub__ = partialmethod(_emit, "fsub", flags=_FUSABLE)
    __mul__ = partialmethod(_emit, "fmul", flags=_FUSABLE)
    __truediv__ = partialmethod(_emit, "fdiv")
    __and__ = partialmethod(_emit, "and_")
    __or__ = partialmethod(_emit, "or_")
    __rshift__ = partialmethod(_emit, "lshr")

    def is_positive(self) -> "Vector":
        return Vector(self.builder, self.builder.fcmp_ordered(">", self.value, self._operand(0)))

    def has(self, bit: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.icmp_unsigned("!=", (self & bit).value, self._operand(0)))

    def where(self, condition: "Vector", otherwise: "Vector | float" = 0) -> "Vector":
        return Vector(self.builder, self.builder.select(condition.value, self.value, self._operand(otherwise)))

    def sqrt(self) -> "Vector":
        return Vector(self.builder, _call(self.builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, self.value))

    def as_floats(self) -> "Vector":
        return Vector(self.builder, self.builder.sitofp(self.value, _FLOATS))

    def look_up(self, indices: "Vector") -> "Vector":
        """For each index, the lane that its lowest four bits name."""
        name = "llvm.x86.avx512.permvar.sf.512"
        return Vector(self.builder, _call(self.builder, name, _FLOATS, self.value, indices.value))


class Memory:
    """The place of one vector in a matrix."""

    def __init__(self, builder: Any, first: Any, element: Any, position: int) -> None:
        self.builder, self.kind = builder, ir.VectorType(element, LANES)
        self.address = builder.gep(builder.bitcast(first, self.kind.as_pointer()), [_INT(position)])

    def load(self) -> Vector:
        return Vector(self.builder, self.builder.load(self.address, align=4))

    def store(self, vector: Vector) -> None:
        self.builder.store(vector.value, self.address, align=4)

    def add(self, vector: Vector) -> None:
        self.store(self.load() + vector)

    def copy(self, source: "Memory", count: Vector) -> None:
        """Copy the first `count` floats, and touch no memory beyond them."""
        builder = self.builder
        mask = builder.icmp_signed("<", ir.Constant(_INTS, list(range(LANES))), count.value)
        values = _call(
            builder,
            f"llvm.masked.load.v{LANES}f32.p0",
            _FLOATS,
            source.address,
            _INT(4),
            mask,
            ir.Constant(_FLOATS, None),
        )
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values, self.address, _INT(4), mask)


class _Vectors(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"vectors({count} x {LANES})")


@register_model(_Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(_FLOATS, kind.count))


def _argument_at(context: Any, builder: Any, kind: Any, value: Any, position: int) -> Vector | Memory:
    if isinstance(kind, types.CPointer):
        return Memory(builder, value, context.get_data_type(kind.dtype), position)
    if isinstance(kind, _Vectors):
        return Vector(builder, builder.extract_value(value, position % kind.count))
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, _INT(0))
    return Vector(builder, builder.shuffle_vector(first, first, ir.Constant(_INTS, None)))


def _unrolled(function: Callable[..., Any], count: int) -> Any:
    returns_pair = bool(get_args(inspect.signature(function).return_annotation))
    result = types.UniTuple(_Vectors(count), 2) if returns_pair else types.none

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = list(zip(signature.args, values, strict=True))
        pairs = [function(*(_argument_at(context, builder, *each, at) for each in arguments)) for at in range(count)]
        if not returns_pair:
            return context.get_dummy_value()
        halves = [cgutils.pack_array(builder, [pair[half].value for pair in pairs]) for half in range(2)]
        return context.make_tuple(builder, result, halves)

    @wraps(function)
    def define(typing: Any, *kinds: Any) -> Any:
        return result(*kinds), generate

    signature = inspect.signature(function)
    first = inspect.Parameter("typing", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    define.__signature__ = signature.replace(parameters=[first, *signature.parameters.values()])  # type: ignore[attr-defined]
    return intrinsic(define)


def stripwise(function: Callable[..., Any]) -> Any:
    """Apply a function along a strip. It returns nothing or a pair of vectors, which become a pair of strips.

    Pass `at(...)` for a `Memory`. For a `Vector` pass a strip, or one vector or 32-bit number to be repeated.
    """
    return _unrolled(function, _VECTORS)


def vectorwise(function: Callable[..., Any]) -> Any:
    """As `stripwise`, for one vector."""
    return _unrolled(function, 1)


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """The address of an element. Nothing is checked, and the array's last axis must be contiguous."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        indices = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
        wide = [context.cast(builder, value, kind, types.intp) for value, kind in indices]
        return cgutils.get_item_pointer(
            context, builder, array, context.make_array(array)(context, builder, values[0]), wide
        )

    return types.CPointer(array.dtype)(array, index), generate


def _zero_pair(count: int) -> Any:
    result = types.UniTuple(_Vectors(count), 2)
    return intrinsic(lambda typing: (result(), lambda context, *_: context.get_constant_null(result)))


zero_strips, zero_vectors = _zero_pair(_VECTORS), _zero_pair(1)


@intrinsic
def total(typing: Any, vectors: Any) -> Any:
    """The sum of all the lanes of a strip or vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [builder.extract_value(values[0], position) for position in range(vectors.count)]
        while len(terms) > 1:  # As a tree, so that the additions overlap.
            terms = [*terms[2:], builder.fadd(terms[0], terms[1], flags=_FUSABLE)]
        name, start = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
        return _call(builder, name, start.type, start, terms[0], fastmath=("reassoc",))

    return types.float32(vectors), generate
