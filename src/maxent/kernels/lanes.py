"""Eight floats at a time: a SIMD value for kernels, which LLVM maps onto any processor's registers.

A row has only a few dozen classes. The compiler's own vectoriser leaves such short loops scalar, and
calls `exp` and `log` one number at a time. Lanes take `+ - * /` with each other and with scalars.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from maxent.arrays import aligned_zeros as aligned_zeros

LANES = 8

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if isinstance(kind, _Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * lanes.count)


def _signature(*kinds: Any) -> Any:
    lanes = [kind for kind in kinds if isinstance(kind, _Lanes)]
    return lanes[0](*kinds) if lanes else None


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for `emit(builder, *vectors)`, with scalar arguments copied to every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, signature.return_type) for pair in pairs))

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def typer(_: Any) -> Any:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, _Lanes)), None)

    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
_define_operator(operator.iadd, "fadd")


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: _Lanes | None) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    if lanes and context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(lanes.count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    target = context.get_value_type(lanes) if lanes else ir.IntType(8)
    return builder.bitcast(builder.gep(array.data, [at]), target.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values, signature.return_type), align=4)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array[at : at + LANES]` of a flat, contiguous array."""
    return _Lanes(array.dtype)(array, at), _load


@intrinsic
def load_pair(_: Any, array: Any, at: Any) -> Any:
    """`array[at : at + 2]`, as two lanes that take all but `exp` and `log`."""
    return _Lanes(array.dtype, 2)(array, at), _load


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write lanes to `array`, from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=4)

    return types.void(array, at, _Lanes(array.dtype, lanes.count)), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching `array[at]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, word = _address(context, builder, signature, values, None), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep near, data

    return types.void(array, at), generate


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the precision of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], signature.args[1], signature.return_type)

    return _Lanes(like.dtype)(like, value), generate


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _signature(a, b), _lanewise(_larger)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _signature(a, b), _lanewise(_smaller)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, count = values[0], signature.args[0].count
        for half in (4, 2, 1) if count == LANES else (1,):
            vector = combine(builder, vector, _shuffle(builder, vector, [at ^ half for at in range(count)]))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return generate


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(ir.IRBuilder.fadd)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(_larger)


class _Format:
    """Arithmetic on the IEEE 754 format of one vector type."""

    def __init__(self, builder: Any, kind: Any) -> None:
        self.builder, self.kind = builder, kind
        self.double = isinstance(kind.element, ir.DoubleType)
        self.mantissa, self.bias = (52, 1023) if self.double else (23, 127)
        self.integers = ir.VectorType(ir.IntType(64 if self.double else 32), LANES)
        self.shift = _constant(self.integers, self.mantissa)

    def number(self, value: Any) -> Any:
        return _constant(self.kind, value) if isinstance(value, float) else value

    def bits(self, value: Any) -> Any:
        return self.builder.bitcast(self.number(value), self.integers)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        product = self.builder.fmul(self.number(a), self.number(b), flags=["contract"])
        return self.builder.fadd(product, self.number(c), flags=["contract"])

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        result: Any = coefficients[-1]
        for coefficient in reversed(coefficients[:-1]):
            result = self.fma(result, x, coefficient)
        return result


def _exp(builder: Any, x: Any) -> Any:
    # exp(x) = 2^n exp(r), with n = round(x / ln 2) and |r| <= ln 2 / 2, where a Taylor series suffices.
    f = _Format(builder, x.type)
    reach = 600.0 if f.double else 70.0  # well short of subnormal numbers, which are slow
    vanishes = builder.fcmp_ordered("<", x, f.number(-reach))
    x = _smaller(builder, f.number(reach), _larger(builder, f.number(-reach), x))
    rounder = 1.5 * 2.0**f.mantissa  # adding it leaves n in the low bits
    shifted = f.fma(x, 1 / math.log(2), rounder)
    n = builder.fsub(shifted, f.number(rounder))
    r = f.fma(n, 2.1219444005469058e-4, f.fma(n, -0.693359375, x))  # ln 2 in two parts; the first is exact
    series = f.polynomial(r, [1 / math.factorial(k) for k in range(13 if f.double else 7)])
    power = builder.bitcast(builder.add(builder.shl(f.bits(shifted), f.shift), f.bits(1.0)), x.type)
    return builder.select(vanishes, f.number(0.0), builder.fmul(series, power))


def _log(builder: Any, x: Any) -> Any:
    # log(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)), with m between 1/√2 and √2.
    f = _Format(builder, x.type)
    n = builder.ashr(builder.sub(f.bits(x), f.bits(math.sqrt(0.5))), f.shift)
    m = builder.bitcast(builder.sub(f.bits(x), builder.shl(n, f.shift)), x.type)
    s = builder.fdiv(builder.fsub(m, f.number(1.0)), builder.fadd(m, f.number(1.0)))
    series = f.polynomial(builder.fmul(s, s), [2 / (2 * k + 1) for k in range(10 if f.double else 4)])
    exponent = builder.sitofp(builder.trunc(n, ir.VectorType(ir.IntType(32), LANES)), x.type)
    return f.fma(exponent, math.log(2), builder.fmul(s, series))


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """Zero below -600 (-70 in float32), and capped as far above."""
    return _signature(x), _lanewise(_exp)


@intrinsic
def log(_: Any, x: Any) -> Any:
    """For x >= 0. The log of zero is large and negative but finite, so that 0 log 0 = 0."""
    return _signature(x), _lanewise(_log)
