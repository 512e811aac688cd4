"""Which of the API's functions take ragged tensors, and what each then does."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1 import api
from graphkit.v1.tensors import arrays, reductions, segments
from graphkit.v1.tensors.ragged import arithmetic, rows, slicing
from graphkit.v1.tensors.ragged.factories import RaggedTensorSpec
from graphkit.v1.tensors.ragged.tensor import RaggedTensor, as_ragged_or_dense, is_ragged, parts_of

Handler = Callable[..., Any]  # Takes the dense function, and the arguments but `name` by their names.

_UNARY = """cast clip_by_value check_numerics saturate_cast identity ones_like zeros_like bitwise.invert
as_string io.decode_base64 io.encode_base64 io.decode_compressed strings.length strings.regex_full_match
strings.regex_replace strings.strip strings.substr substr strings.lower strings.upper strings.to_hash_bucket
strings.to_hash_bucket_fast strings.to_hash_bucket_strong strings.to_number strings.unicode_script
math.abs math.acos math.acosh math.angle math.asin math.asinh math.atan math.atanh math.ceil math.conj
math.cos math.cosh math.digamma math.erf math.erfc math.exp math.expm1 math.floor math.imag math.is_finite
math.is_inf math.is_nan math.lgamma math.log math.log1p math.log_sigmoid math.logical_not math.negative
math.real math.reciprocal math.rint math.round math.rsqrt math.sign math.sin math.sinh math.sqrt math.square
math.tan"""
_BINARY = """bitwise.bitwise_and bitwise.bitwise_or bitwise.bitwise_xor bitwise.left_shift bitwise.right_shift
complex div realdiv truncatediv truncatemod math.add math.atan2 math.divide math.divide_no_nan math.equal
math.floordiv math.floormod math.greater math.greater_equal math.less math.less_equal math.logical_and
math.logical_or math.logical_xor math.maximum math.minimum math.multiply math.not_equal math.pow
math.squared_difference math.subtract math.truediv"""
_OPERATORS = "add sub mul truediv floordiv mod pow and or xor"
_COMBINES = {
    "sum": segments.unsorted_segment_sum,
    "prod": segments.unsorted_segment_prod,
    "max": segments.unsorted_segment_max,
    "min": segments.unsorted_segment_min,
    "all": arithmetic.logical(segments.unsorted_segment_min),
    "any": arithmetic.logical(segments.unsorted_segment_max),
}


def _operands(values: Any) -> list[Any]:
    """Python's scalars stay, so that the dense function converts them by its own rules."""
    converted = rows.alike(values)
    return [x if isinstance(x, (bool, int, float, str, bytes)) else y for x, y in zip(values, converted)]


def _on_first(count: int) -> Handler:
    def handle(function: Callable[..., Any], **arguments: Any) -> Any:
        keys = [key for key, value in arguments.items() if value is not None][:count]
        apply = lambda *operands: function(**{**arguments, **dict(zip(keys, operands))})
        return arithmetic.elementwise(apply, _operands([arguments[key] for key in keys]))

    return handle


def _on_list(function: Callable[..., Any], inputs: Any, **options: Any) -> Any:
    return arithmetic.elementwise(lambda *operands: function(list(operands), **options), _operands(inputs))


def _reduce(
    kind: str,
    function: Any,
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
) -> Any:
    axis, keep = (
        arrays.either("axis", axis, "reduction_indices", reduction_indices),
        bool(keepdims or keep_dims),
    )
    if kind == "mean":
        return arithmetic.averaged(lambda x: _reduce("sum", None, x, axis, keep), input_tensor)
    return arithmetic.reduced(
        getattr(reductions, f"reduce_{kind}"), _COMBINES[kind], input_tensor, axis, keep
    )


def _segment(kind: str, function: Any, data: Any, segment_ids: Any, num_segments: Any) -> Any:
    if kind in ("mean", "sqrt_n"):
        total = lambda x: _segment("sum", None, x, segment_ids, num_segments)
        return arithmetic.averaged(total, data, root=kind == "sqrt_n")
    return arithmetic.by_segment(_COMBINES[kind], data, segment_ids, num_segments)


def _join(
    function: Callable[..., Any],
    inputs: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    separator: str = "",
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
) -> Any:
    whole = lambda x, along: function(x, axis=along, separator=separator)
    combine = lambda x, ids, count: raw.UnsortedSegmentJoin(x, ids, count, separator=separator)
    axis = arrays.either("axis", axis, "reduction_indices", reduction_indices)
    return arithmetic.reduced(whole, combine, inputs, axis, bool(keepdims or keep_dims))


def _instead(function: Callable[..., Any]) -> Handler:
    return lambda dense, **arguments: function(**arguments)


def _size(function: Callable[..., Tensor], input: Any, **options: Any) -> Tensor:
    return function(as_ragged_or_dense(input).flat_values, **options)


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_UNARY.split(), _on_first(1)),
    **dict.fromkeys(_BINARY.split(), _on_first(2)),
    **dict.fromkeys(("math.add_n", "strings.join"), _on_list),
    **{f"reduce_{kind}": functools.partial(_reduce, kind) for kind in (*_COMBINES, "mean")},
    **{
        f"math.unsorted_segment_{kind}": functools.partial(_segment, kind)
        for kind in ("sum", "prod", "max", "min", "mean", "sqrt_n")
    },
    **{
        name: _instead(getattr(rows, name))
        for name in "batch_gather concat dynamic_partition expand_dims gather gather_nd squeeze stack".split()
    },
    "one_hot": arithmetic.one_hot,
    "rank": lambda function, input: _size(function, input) + input.ragged_rank,
    "size": _size,
    "strings.reduce_join": _join,
    "tile": _instead(rows.tile),
    "where": _instead(rows.where),
}


def _holds_ragged(value: Any) -> bool:
    return any(map(is_ragged, value)) if isinstance(value, (list, tuple)) else is_ragged(value)


def _taking_ragged(handle: Handler, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def dispatched(*args: Any, **kwargs: Any) -> Any:
        if not (api.dispatch.is_needed and any(map(_holds_ragged, (*args, *kwargs.values())))):
            return function(*args, **kwargs)
        arguments = inspect.signature(function).bind(*args, **kwargs).arguments
        with name_scope(arguments.pop("name", None), "Ragged", parts_of(list(arguments.values()))):
            return handle(function, **arguments)

    return dispatched


for _name, _handle in _HANDLERS.items():
    api.dispatch.wrappers[_name] = functools.partial(_taking_ragged, _handle)
    if _name != "where":  # Version 2's broadcasts.
        api.dispatch.wrappers[f"compat.v2.{_name}"] = api.dispatch.wrappers[_name]


def _method(function: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        return arithmetic.elementwise(function, _operands(operands[::-1] if swapped else operands))

    return method


for _name in (*_OPERATORS.split(), "lt", "le", "gt", "ge", "neg", "abs", "invert"):
    setattr(RaggedTensor, f"__{_name}__", _method(getattr(operator, f"__{_name}__")))
for _name in _OPERATORS.split():
    setattr(RaggedTensor, f"__r{_name}__", _method(getattr(operator, f"__{_name}__"), swapped=True))
RaggedTensor.__getitem__ = slicing.getitem
RaggedTensor._type_spec = property(RaggedTensorSpec.from_value)
