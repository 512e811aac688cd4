"""Ops on the bits of numbers, and simulated quantization."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, Fails, Runs, Spec, op
from graphkit.ops import rules
from graphkit.ops.arithmetic import binary

binary("BitwiseAnd", "iu", None)(lambda xp, x, y: x & y)
binary("BitwiseOr", "iu", None)(lambda xp, x, y: x | y)
binary("BitwiseXor", "iu", None)(lambda xp, x, y: x ^ y)
binary("LeftShift", "iu", None)(lambda xp, x, y: x << xp.clip(y, 0, 8 * x.dtype.itemsize - 1))
binary("RightShift", "iu", None)(lambda xp, x, y: x >> xp.clip(y, 0, 8 * x.dtype.itemsize - 1))
op("Invert", rules.unchanged, kinds="iu", grad=None, elementwise=True)(lambda xp, x: ~x)


@op("PopulationCount", rules.giving(dtypes.uint8), kinds="iu", grad=None, elementwise=True)
def _population_count(xp: Backend, x: Array) -> Array:
    return xp.bitwise_count(xp.bitcast(x, f"u{x.dtype.itemsize}"))


def _bitpack_rule(x: Spec, threshold: Spec) -> Spec:
    rules.require_rank(x, 1)
    threshold.dims(0, "The threshold")
    if x.shape is None or x.shape[-1] is None:
        return Spec(dtypes.uint8, x.shape)
    if x.shape[-1] % 8:
        raise ValueError(f"The last dimension must be a multiple of 8, but is {x.shape[-1]}")
    return Spec(dtypes.uint8, rules.replaced(x.shape, -1, x.shape[-1] // 8))


@op("CompareAndBitpack", _bitpack_rule, same=ALL, kinds="bif", grad=None)
def _compare_and_bitpack(xp: Backend, input: Array, threshold: Array) -> Array:
    return xp.packbits(input if input.dtype == bool else input > threshold, axis=-1)


def _bitcast_rule(x: Spec, *, type: DType) -> Spec:
    if type.kind not in "iufcq":
        raise TypeError(f"Cannot bitcast to {type.name}")
    if x.shape is None or x.dtype.size == type.size:
        return Spec(type, x.shape)
    if x.dtype.size > type.size:
        return Spec(type, (*x.shape, x.dtype.size // type.size))
    rules.require_rank(x, 1)
    rules.equal_size(x.shape[-1], type.size // x.dtype.size, "The last dimension and the ratio of the widths")
    return Spec(type, x.shape[:-1])


@op("Bitcast", _bitcast_rule, kinds="iufcq", grad=None)
def _bitcast(xp: Backend, input: Array, *, type: DType) -> Array:
    if input.dtype.itemsize < type.size:
        return input.copy().view(type.numpy)[..., 0]
    parts = input[..., None].view(type.numpy)
    return parts if input.dtype.itemsize > type.size else parts[..., 0]


def _grid(
    xp: Backend, low: Array, high: Array, num_bits: int, narrow_range: bool
) -> tuple[Array, Array, Array]:
    """The ends and the step of the quantized range, moved so that zero lies on it."""
    first, last = np.float32(narrow_range), np.float32(2**num_bits - 1)
    step = xp.divide(high - low, last - first)
    zero = xp.floor(xp.clip(first - xp.divide(low, step), first, last) + np.float32(0.5))
    return xp.rounded((first - zero) * step), (last - zero) * step, step


def _quantized(xp: Backend, x: Array, low: Array, high: Array, num_bits: int, narrow_range: bool) -> Array:
    start, stop, step = _grid(xp, low, high, num_bits, narrow_range)
    level = xp.floor(xp.divide(xp.clip(x, start, stop) - start, step) + np.float32(0.5))
    return xp.where((low == 0) & (high == 0), np.float32(0), xp.rounded(level * step) + start)


def _quantized_grad(
    xp: Backend, g: Array, x: Array, low: Array, high: Array, num_bits: int, narrow_range: bool
) -> Any:
    """The gradient goes straight through inside the range, and to the range's ends outside it."""
    start, stop, _ = _grid(xp, low, high, num_bits, narrow_range)
    below, above, axes = x < start, x > stop, tuple(range(x.ndim - low.ndim))
    return g * ~(below | above), (g * below).sum(axes), (g * above).sum(axes)


def _check_bits(num_bits: int) -> None:
    if not 2 <= num_bits <= 16:
        raise ValueError(f"num_bits must be between 2 and 16, but is {num_bits}")


def _args_rule(x: Spec, *others: Spec, min: float, max: float, num_bits: int) -> Spec:
    _check_bits(num_bits)
    if min >= max:
        raise ValueError(f"min has to be smaller than max, but they are {min} and {max}")
    for other in others:
        shapes.merge(x.shape, other.shape)
    return x.like(x.shape)


def _gradient_op(node: Any, g: Any) -> Any:
    found = getattr(raw, f"{node.type}Gradient")(g, *node.inputs, **node.attrs)
    return found if isinstance(found, list) else [found]


@op("FakeQuantWithMinMaxArgs", _args_rule, kinds="f", grad=_gradient_op)
def _fake_quant_args(
    xp: Backend,
    inputs: Array,
    *,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Array:
    return _quantized(xp, inputs, np.float32(min), np.float32(max), num_bits, narrow_range)


@op("FakeQuantWithMinMaxArgsGradient", _args_rule, kinds="f", same=ALL)
def _fake_quant_args_gradient(
    xp: Backend,
    gradients: Array,
    inputs: Array,
    *,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Array:
    return _quantized_grad(xp, gradients, inputs, np.float32(min), np.float32(max), num_bits, narrow_range)[0]


def _fake_quant_vars(name: str, per_channel: bool) -> None:
    def like_inputs(*inputs: Spec, num_bits: int) -> list[Spec]:
        x, low, high = inputs[-3:]
        _check_bits(num_bits)
        shapes.merge(x.shape, inputs[0].shape)
        rules.require_rank(x, per_channel)
        wanted = () if not per_channel else x.shape[-1:] if x.shape else (None,)
        ends = shapes.merge(shapes.merge(low.shape, high.shape), wanted)
        return [x.like(x.shape), x.like(ends), x.like(ends)]

    def rule(*inputs: Spec, num_bits: int) -> Spec:
        return like_inputs(*inputs, num_bits=num_bits)[0]

    @op(name, rule, kinds="f", same=ALL, grad=_gradient_op)
    def forward(
        xp: Backend, inputs: Array, min: Array, max: Array, *, num_bits: int = 8, narrow_range: bool = False
    ) -> Array:
        return _quantized(xp, inputs, min, max, num_bits, narrow_range)

    @op(f"{name}Gradient", like_inputs, kinds="f", same=ALL)
    def backward(
        xp: Backend,
        gradients: Array,
        inputs: Array,
        min: Array,
        max: Array,
        *,
        num_bits: int = 8,
        narrow_range: bool = False,
    ) -> Any:
        return _quantized_grad(xp, gradients, inputs, min, max, num_bits, narrow_range)


_fake_quant_vars("FakeQuantWithMinMaxVars", per_channel=False)
_fake_quant_vars("FakeQuantWithMinMaxVarsPerChannel", per_channel=True)


def _rounded(xp: Backend, x: Array, mode: str) -> Array:
    if mode == "HALF_AWAY_FROM_ZERO":
        return xp.sign(x) * xp.floor(xp.abs(x) + 0.5)
    return xp.floor(x + 0.5) if mode == "HALF_UP" else xp.rint(x)


def _round_trip_rule(x: Spec, low: Spec, high: Spec, *, num_bits: int, round_mode: str) -> Spec:
    for end in (low, high):
        end.dims(0, "Each end of the range")
    if not 0 < num_bits < 62 or round_mode not in ("HALF_UP", "HALF_TO_EVEN"):
        raise ValueError(f"Cannot quantize to {num_bits} bits with the round_mode {round_mode}")
    return x.like(x.shape)


@op(
    "QuantizeAndDequantizeV2",
    _round_trip_rule,
    kinds="f",
    same=ALL,
    grad=lambda node, g: [g],
    fails=Fails([1, 2]),
)
def _quantize_and_dequantize(
    xp: Backend,
    input: Array,
    input_min: Array,
    input_max: Array,
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
) -> Array:
    """Zero stays zero, and the end of the range that reaches further decides the scale."""
    low, high = (input_min, input_max) if range_given or not input.size else (input.min(), input.max())
    xp.check(low <= high, "Invalid range: input_min {} > input_max {}", low, high)
    first = float(narrow_range - 2 ** (num_bits - 1)) if signed_input else 0.0
    last = float(2 ** (num_bits - signed_input) - 1)
    unbounded = ml_dtypes.finfo(input.dtype).max
    scales = [xp.where(n * end > 0, xp.divide(n, end), unbounded) for n, end in ((first, low), (last, high))]
    scale = xp.minimum(*scales)
    scaled = xp.rounded(input * scale)
    levels = _rounded(xp, xp.clip(scaled, first, last) if range_given else scaled, round_mode)
    return xp.divide(levels, scale)


def _quantize_rule(x: Spec, low: Spec, high: Spec, *, T: DType, mode: str, round_mode: str) -> list[Spec]:
    _dequantize_rule(x, low, high, mode=mode)
    if not T.is_quantized or x.dtype is not dtypes.float32:
        raise TypeError(
            f"Only float32 can be quantized, to a quantized dtype: got {x.dtype.name} and {T.name}"
        )
    if round_mode != "HALF_AWAY_FROM_ZERO" and (round_mode, mode) != ("HALF_TO_EVEN", "SCALED"):
        raise ValueError(f"The round_mode {round_mode} does not go with the mode {mode}")
    return [Spec(T, x.shape), low.like(()), high.like(())]


@op("QuantizeV2", _quantize_rule, same=ALL, grad=None, runs=Runs.HOST)
def _quantize(
    xp: Backend,
    input: Array,
    min_range: Array,
    max_range: Array,
    *,
    T: DType,
    mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO",
) -> Any:
    """The range is widened to hold zero, and to a hundredth of its size at least."""
    xp.check(min_range <= max_range, "The range from {} to {} is empty", min_range, max_range)
    single: Any = np.float32
    first, last = np.iinfo(T.numpy).min, np.iinfo(T.numpy).max
    low = min(single(min_range), single(0))
    high = max(
        single(max_range), low + max(single(1), abs(min_range), abs(max_range)) / single(100), single(0)
    )
    scale = single((last - first) / float(high - low))
    nearest = lambda x: _rounded(xp, np.asarray(x, np.float64), round_mode)
    if mode == "SCALED":
        sides = [single(n) / end for n, end in ((first, low), (last, high)) if n * float(end) > 0]
        scale = min(sides, default=np.finfo(single).max)
        low, high = single(first) / scale, single(last) / scale
        levels = nearest(np.clip(input, low, high) * scale)
    elif mode == "MIN_FIRST":
        levels = nearest(input * scale) - nearest(low * scale) + first
    else:
        levels = nearest((np.clip(input, low, high) - low) * scale + single(first))
    return np.clip(levels, first, last).astype(T.numpy), low, high


def _dequantize_rule(x: Spec, low: Spec, high: Spec, *, mode: str) -> Spec:
    if mode not in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        raise ValueError(f"mode must be MIN_COMBINED, MIN_FIRST or SCALED, but is {mode}")
    for end in (low, high):
        end.dims(0, "Each end of the range")
    return Spec(dtypes.float32, x.shape)


@op("Dequantize", _dequantize_rule, kinds="q", same=[1, 2], grad=None)
def _dequantize(
    xp: Backend, input: Array, min_range: Array, max_range: Array, *, mode: str = "MIN_COMBINED"
) -> Array:
    first, last = float(np.iinfo(input.dtype).min), float(np.iinfo(input.dtype).max)
    levels = input.astype(np.float32)
    if mode == "SCALED":
        step = xp.divide(max_range, last)
        return levels * (xp.maximum(xp.divide(min_range, first), step) if first else step)
    step = xp.divide(max_range - min_range, last - first)
    if mode == "MIN_FIRST":  # Zero lies on the grid.
        steps = _rounded(xp, xp.divide(min_range, step), "HALF_AWAY_FROM_ZERO")
        min_range = xp.where(step == 0, min_range, xp.rounded(steps * step))
    return xp.rounded((levels - first) * step) + min_range
