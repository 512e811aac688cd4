"""Fake quantization, as arithmetic on floats: ONNX's QuantizeLinear rounds a half otherwise."""

from __future__ import annotations

from typing import Any

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Term


@converts("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def _quantized(g: Builder, x: Term, low: Term, high: Term, *, num_bits: int, narrow_range: bool) -> Term:
    first, last = float(narrow_range), float(2**num_bits - 1)
    step = (high - low) / (last - first)
    zero = g.Floor(g.Min(g.Max(first - low / step, first), last) + 0.5)
    start, stop = (first - zero) * step, (last - zero) * step
    found = g.Floor((g.Min(g.Max(x, start), stop) - start) / step + 0.5) * step + start
    is_unset = g.Equal(low, 0) & g.Equal(high, 0)
    return found if is_unset.holds(False) else g.Where(is_unset, 0, found)


@converts("FakeQuantWithMinMaxArgs")
def _quantized_between(g: Builder, x: Term, *, min: float, max: float, **attrs: Any) -> Term:
    return _quantized(g, x, g.constant(min, x.dtype), g.constant(max, x.dtype), **attrs)


@converts("QuantizeAndDequantizeV2")
def _quantized_around_zero(
    g: Builder,
    x: Term,
    *ends: Term,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str,
    narrow_range: bool,
) -> Term:
    low, high = ends if range_given else (g.reduce("Min", x), g.reduce("Max", x))
    first = float(narrow_range - 2 ** (num_bits - 1)) if signed_input else 0.0
    last = float(2 ** (num_bits - signed_input) - 1)
    scale = g.Min(*(g.Where(n * end > 0, n / end, x.dtype.max) for n, end in ((first, low), (last, high))))
    scaled = g.Clip(x * scale, first, last) if range_given else x * scale
    return (g.Round(scaled) if round_mode == "HALF_TO_EVEN" else g.Floor(scaled + 0.5)) / scale
