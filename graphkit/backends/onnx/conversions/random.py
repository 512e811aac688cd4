"""Random ops. They draw from TensorFlow's distributions, but other numbers."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.searching import bound
from graphkit.backends.onnx.conversions.special import normal_quantile
from graphkit.backends.onnx.registry import convert_all
from graphkit.backends.onnx.terms import Operand, Term
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

Noise = Callable[..., Term]
"""`noise(kind, shape)` draws "Uniform" or "Normal" numbers in float64."""
_TAIL = math.erfc(math.sqrt(2)) / 2


def _uniform(g: Builder, noise: Noise, shape: Term, *, dtype: DType) -> Term:
    """On the grid of the dtype, so that none rounds to 1."""
    steps = 2.0 ** {dtypes.float64: 52, dtypes.float32: 23, dtypes.float16: 10}.get(dtype, 7)
    return g.Floor(noise("Uniform", shape) * steps) / steps


def _integers(g: Builder, noise: Noise, shape: Term, low: Term, high: Term) -> Term:
    span = high.to(dtypes.float64) - low.to(dtypes.float64)
    return g.Min(g.index(low) + g.index(noise("Uniform", shape) * span), g.index(high) - 1)


def _shuffled(g: Builder, noise: Noise, x: Term) -> Term:
    if x.shape == ():
        return x
    count = [g.size(x, 0)]
    return g.Gather(x, g.TopK(noise("Uniform", count), count, outputs=2)[1]).shaped(x.shape)


def _classes(g: Builder, noise: Noise, logits: Term, count: Term, *, output_dtype: DType) -> Term:
    """ONNX's Multinomial needs a constant count. Logits that are not finite are never drawn."""
    logits = logits.to(dtypes.float64)
    totals = g.CumSum(g.Softmax(g.Where(abs(logits) < math.inf, logits, -math.inf), axis=1), 1)
    return bound(True, g, totals, noise("Uniform", [g.size(logits, 0), count]) * g.cut(totals, 1, -1))


def _drawing(
    draw: Callable[..., Term], g: Builder, stream: Term, *inputs: Term, seed: int, seed2: int, **attrs: Any
) -> list[Term]:
    def noise(kind: str, shape: Operand) -> Term:
        # Without a seed, ONNX Runtime gives neighbouring nodes streams that start alike.
        own = float(zlib.crc32(stream.constant.tobytes()) >> 8)
        return g.node(f"Random{kind}Like", g.full(shape, g.zero(dtypes.float64)), seed=own)

    return [stream, draw(g, noise, *inputs, **attrs)]


_DRAWS: dict[str, Callable[..., Term]] = {
    "RandomUniform": _uniform,
    "RandomStandardNormal": lambda g, noise, shape, dtype: noise("Normal", shape),
    "TruncatedNormal": lambda g, noise, shape, dtype: normal_quantile(
        g, _TAIL + noise("Uniform", shape) * (1 - 2 * _TAIL)
    ),
    "RandomUniformInt": _integers,
    "RandomShuffle": _shuffled,
    "Multinomial": _classes,
}
convert_all({name: functools.partial(_drawing, draw) for name, draw in _DRAWS.items()})
