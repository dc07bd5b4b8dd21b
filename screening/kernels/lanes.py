"""Vector lanes for numba kernels: 64 bytes of numbers that are added, compared and chosen between at once.

numba's own vectoriser gives up on loops as branchy as an alignment's, and widens small integers. These lower straight
to LLVM's portable vector instructions, so the same kernel runs on AVX-512, AVX2 or NEON. Lanes take ``+ - *``, ``abs``,
comparisons, and ``& |`` between masks; a plain number stands for itself in every lane. Integer sums saturate.
Loads and stores are not checked: arrays need `WIDTH_BYTES` of padding after their last value.
"""

# mypy: disable-error-code=untyped-decorator

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH_BYTES = 64


class Lanes(types.Type):  # type: ignore[misc]
    """numba's type for a vector of numbers, or of booleans."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def load(array: Any, at: Any) -> Any:
    """The values of a contiguous array from flat index `at` on."""


def store(array: Any, at: Any, values: Any) -> Any:
    """Write lanes into a contiguous array from flat index `at` on."""


def where(mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. Two plain numbers are taken as the type that fills the mask's lanes."""


def maximum(a: Any, b: Any) -> Any:
    """The larger in each lane."""


def minimum(a: Any, b: Any) -> Any:
    """The smaller in each lane."""


def largest(values: Any) -> Any:
    """The largest of the lanes, as a number."""


def total(values: Any) -> Any:
    """The sum of the lanes, as a number. Floats are added pairwise, in the same order on every processor."""


def first(values: Any) -> Any:
    """The first lane, as a number."""


def _lanes_of(array: Any) -> Lanes:
    return Lanes(array.dtype, WIDTH_BYTES * 8 // array.dtype.bitwidth)


def _among(*arguments: Any) -> Lanes | None:
    return next((argument for argument in arguments if isinstance(argument, Lanes)), None)


def _mask_of(a: Any, b: Any) -> Lanes | None:
    lanes = _among(a, b)
    return None if lanes is None else Lanes(types.boolean, lanes.count)


def _chosen(mask: Lanes, yes: Any, no: Any) -> Lanes:
    return _among(yes, no) or Lanes({64: types.int8, 32: types.int16, 16: types.float32}[mask.count], mask.count)


def _spread(context: Any, builder: Any, lanes: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments as lanes, with each plain number copied into all of them."""
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None)

    def spread(kind: Any, value: Any) -> Any:
        one = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
        return builder.shuffle_vector(one, blank, zeros)

    return [v if isinstance(kind, Lanes) else spread(kind, v) for kind, v in zip(kinds, values, strict=True)]


def _intrinsic(builder: Any, name: str, result: Any, *values: Any) -> Any:
    vector = values[0].type
    signature = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, at = signature.args[:2]
    data = context.make_array(array)(context, builder, values[0]).data
    address = builder.gep(data, [context.cast(builder, values[1], at, types.intp)])
    return builder.bitcast(address, context.get_value_type(_lanes_of(array)).as_pointer())


def _declare(function: Any, typer: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: typer)


def _binary(function: Any, floats: Callable[..., Any], integers: Callable[..., Any], *, mask: bool = False) -> None:
    """Define a function of two arguments, of which one or both are lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _among(*signature.args)
        build = floats if isinstance(lanes.dtype, types.Float) else integers
        return build(builder, *_spread(context, builder, lanes, signature.args, values))

    _declare(function, _mask_of if mask else lambda a, b: _among(a, b))
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(lower)


def _call(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: _intrinsic(builder, name, a.type, a, b)


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _compare(method: Callable[..., Any], symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: method(builder, symbol, a, b)


_binary(operator.add, ir.IRBuilder.fadd, _call("sadd.sat"))
_binary(operator.sub, ir.IRBuilder.fsub, _call("ssub.sat"))
_binary(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_binary(operator.and_, ir.IRBuilder.and_, ir.IRBuilder.and_)
_binary(operator.or_, ir.IRBuilder.or_, ir.IRBuilder.or_)
_binary(maximum, _pick(">"), _call("smax"))
_binary(minimum, _pick("<"), _call("smin"))
for _function, _symbol in ((operator.eq, "=="), (operator.lt, "<"), (operator.le, "<="), (operator.gt, ">")):
    _tests = (_compare(method, _symbol) for method in (ir.IRBuilder.fcmp_ordered, ir.IRBuilder.icmp_signed))
    _binary(_function, *_tests, mask=True)

_declare(load, lambda array, at: _lanes_of(array))
_declare(store, lambda array, at, values: types.none if values == _lanes_of(array) else None)
_declare(where, _chosen)
_declare(abs, lambda values: _among(values))
_declare(largest, lambda values: values.dtype)
_declare(total, lambda values: values.dtype if isinstance(values.dtype, types.Float) else types.int32)
_declare(first, lambda values: values.dtype)


@lower_builtin(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, values), align=1)


@lower_builtin(store, types.Array, types.Integer, Lanes)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


@lower_builtin(where, Lanes, types.Any, types.Any)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.select(*_spread(context, builder, signature.return_type, signature.args, values))


@lower_builtin(abs, Lanes)
def _abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = values[0].type
    if isinstance(signature.return_type.dtype, types.Float):
        return _intrinsic(builder, "fabs", kind, values[0])
    return _intrinsic(builder, "abs", kind, values[0], cgutils.false_bit)


@lower_builtin(largest, Lanes)
def _largest(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    name = "fmax" if isinstance(signature.return_type, types.Float) else "smax"
    return _intrinsic(builder, f"vector.reduce.{name}", values[0].type.element, values[0])


@lower_builtin(total, Lanes)
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    sums, count = values[0], signature.args[0].count
    if not isinstance(signature.return_type, types.Float):
        wide = builder.sext(sums, ir.VectorType(ir.IntType(32), count))
        return _intrinsic(builder, "vector.reduce.add", ir.IntType(32), wide)
    while count := count // 2:
        halves = (ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(k, k + count))) for k in (0, count))
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
    return builder.extract_element(sums, ir.IntType(32)(0))


@lower_builtin(first, Lanes)
def _first(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(values[0], ir.IntType(32)(0))
