"""Explicit vector code for Numba.

A *strip* is as many float32 hidden units as fit, twice over, in this processor's vector registers. LLVM's vectoriser
keeps running sums in memory; a strip keeps them in registers, which is most of the engine's speed.

A function under `@stripwise` says what happens to one vector. It runs at compile time, once for each vector of the
strip, and its operators emit LLVM's portable vector instructions. Only `Vector.look_up` is particular to a processor.
A *line* is 16 floats, the size of a cache line, which LLVM splits into as many vectors as it takes.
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
LINE = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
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

    def mix(self, other: "Vector", lanes: list[int]) -> "Vector":
        """The named lanes of this vector followed by the other."""
        chosen = ir.Constant(ir.VectorType(_INT, len(lanes)), lanes)
        return Vector(self.builder, self.builder.shuffle_vector(self.value, other.value, chosen))


class Memory:
    """The place of one vector in a matrix."""

    def __init__(self, builder: Any, first: Any, lanes: int) -> None:
        self.builder, self.first, self.lanes = builder, first, lanes
        self.address = builder.bitcast(first, ir.VectorType(first.type.pointee, lanes).as_pointer())

    def __add__(self, elements: int) -> "Memory":
        return Memory(self.builder, self.builder.gep(self.first, [_INT(elements)]), self.lanes)

    def choose(self, word: "Memory", first_bit: int) -> "Memory":
        """Of the 16 vectors from here on, the one that four bits of a 32-bit word name."""
        builder = self.builder
        index = builder.and_(builder.lshr(builder.load(word.first), _INT(first_bit)), _INT(15))
        return Memory(builder, builder.gep(self.first, [builder.mul(index, _INT(self.lanes))]), self.lanes)

    def load(self) -> Vector:
        return Vector(self.builder, self.builder.load(self.address, align=4))

    def store(self, vector: Vector) -> None:
        self.builder.store(vector.value, self.address, align=4)

    def add(self, vector: Vector) -> None:
        self.store(self.load() + vector)


class _Vectors(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"vectors({count} x {LANES})")


@register_model(_Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(_FLOATS, kind.count))


def _argument_at(builder: Any, kind: Any, value: Any, position: int, lanes: int) -> Vector | Memory:
    if isinstance(kind, types.CPointer):
        return Memory(builder, value, lanes) + position * lanes
    if isinstance(kind, _Vectors):
        return Vector(builder, builder.extract_value(value, position % kind.count))
    first = Vector(builder, builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, _INT(0)))
    return first.mix(first, [0] * lanes)


def _unrolled(function: Callable[..., Any], count: int, lanes: int = LANES, folds: bool = False) -> Any:
    returns_pair = bool(get_args(inspect.signature(function).return_annotation))
    result = types.UniTuple(_Vectors(1 if folds else count), 2) if returns_pair else types.none

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = list(zip(signature.args, values, strict=True))
        pairs: list[Any] = []
        for position in range(count):
            given = [_argument_at(builder, *each, position, lanes) for each in arguments]
            if folds and pairs:
                given[:2] = pairs.pop()
            pairs.append(function(*given))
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


def folding(function: Callable[..., Any]) -> Any:
    """As `stripwise`, but each pair returned is the next vector's first two arguments. The last is the result."""
    return _unrolled(function, _VECTORS, folds=True)


def linewise(function: Callable[..., Any]) -> Any:
    """As `stripwise`, for one line. The function returns nothing."""
    return _unrolled(function, 1, LINE)


def _load_pair(first: Memory, second: Memory) -> tuple[Vector, Vector]:
    return first.load(), second.load()


def _store_pair(upper: Vector, lower: Vector, first: Memory, second: Memory) -> None:
    first.store(upper)
    second.store(lower)


load_strips, load_vectors = stripwise(_load_pair), vectorwise(_load_pair)
store_strips, store_vectors = stripwise(_store_pair), vectorwise(_store_pair)


@linewise
def copy_line(source: Memory, target: Memory) -> None:
    target.store(source.load())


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
