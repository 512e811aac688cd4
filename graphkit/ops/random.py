"""Random ops. Each uses its stream as TensorFlow's CPU kernel does, and so draws the same numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array, Fails, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import philox, rules
from graphkit.ops.arithmetic import binary
from graphkit.ops.philox import RESERVED, Lanes, Words

Draw = Callable[[Backend, Array, np.dtype, Array], Words]
"""`draw(xp, stream, dtype, indices)` gives one group of numbers for each index."""


def _uniform(xp: Backend, stream: Array, dtype: np.dtype, indices: Array) -> Words:
    return philox.uniforms(xp, philox.blocks(stream, indices), dtype)


def _normal(xp: Backend, stream: Array, dtype: np.dtype, indices: Array) -> Words:
    return philox.normals(xp, philox.blocks(stream, indices), dtype)


def _truncated(xp: Backend, stream: Array, dtype: np.dtype, indices: Array) -> Words:
    """Each group reads its own stretch of the stream, and keeps the first numbers inside (-2, 2)."""
    width = philox.per_block(dtype)

    def attempt(offsets: Array, found: Array, *kept: Array) -> tuple[Array, Lanes]:
        for x in _normal(xp, stream, dtype, offsets):
            kept = tuple(xp.where(found == i, x, old) for i, old in enumerate(kept))
            found = found + (xp.abs(x) < 2)
        return found >= width, (offsets + np.uint64(1), found, *kept)

    offsets = indices * np.uint64(width * RESERVED // 4)
    first = _normal(xp, stream, dtype, offsets)
    done = functools.reduce(xp.maximum, map(xp.abs, first)) < 2
    return xp.repeat_until(done, attempt, (offsets, xp.zeros(indices.shape, np.int8), *first))[2:]


def _floats(xp: Backend, draw: Draw, stream: Array, shape: Array, dtype: DType) -> Array:
    sizes = shape.tolist()
    group = functools.partial(draw, xp, stream, dtype.numpy)
    return philox.fill(xp, math.prod(sizes), dtype.numpy, group).reshape(sizes)


def _floats_rule(shape: Spec, *seed: Spec, dtype: DType) -> Spec:
    if not dtype.is_floating:
        raise TypeError(f"The dtype must be a floating-point one, not {dtype.name}")
    _check_seed(*seed)
    return Spec(dtype, rules.requested_shape(shape))


def _check_seed(seed: Spec | None = None) -> None:
    if seed is not None and not (seed.dtype.is_integer and shapes.compatible(seed.shape, (2,))):
        raise ValueError(f"The seed must be two integers, not {seed.dtype.name} {shapes.show(seed.shape)}")


def _define_floats(name: str, stateless_name: str, draw: Draw) -> None:
    @op(name, _floats_rule, static=[0], grad=None, state=philox.start)
    def kernel(
        xp: Backend, stream: Array, shape: Array, *, dtype: DType, seed: int = 0, seed2: int = 0
    ) -> Any:
        result = _floats(xp, draw, stream, shape, dtype)
        return philox.skip(stream, result.size * RESERVED), result

    @op(stateless_name, _floats_rule, static=[0], grad=None)
    def stateless(xp: Backend, shape: Array, seed: Array, *, dtype: DType = dtypes.float32) -> Array:
        return _floats(xp, draw, philox.scrambled(xp, seed), shape, dtype)


_define_floats("RandomUniform", "StatelessRandomUniform", _uniform)
_define_floats("RandomStandardNormal", "StatelessRandomNormal", _normal)
_define_floats("TruncatedNormal", "StatelessTruncatedNormal", _truncated)


def _cut_normal_rule(shape: Spec, *parameters: Spec) -> Spec:
    sizes = rules.requested_shape(shape)
    with rules.when_run(result := parameters[0].like(sizes)):
        rules.require_rank(result, 1, "The result")
        for x in parameters:
            if x.shape not in ((), (1,)) and not shapes.compatible(x.shape, sizes and sizes[:1]):
                raise ValueError("Each parameter must be one number, or one for each row of the result")
    return result


@op(
    "ParameterizedTruncatedNormal",
    _cut_normal_rule,
    static=[0],
    same=range(1, 5),
    grad=None,
    runs=Runs.HOST,
    state=philox.start,
)
def _cut_normal(
    xp: Backend, stream: Array, shape: Array, *parameters: Array, seed: int = 0, seed2: int = 0
) -> Any:
    """Inverts the distribution function, so the numbers are not those that TensorFlow finds by rejection."""
    from scipy.stats import truncnorm

    mean, stddev, low, high = (x.astype(np.float64).reshape(-1, *[1] * (shape.size - 1)) for x in parameters)
    xp.check((stddev > 0) & (low < high), "Need stddev > 0 and minval < maxval")
    shares = _floats(xp, _uniform, stream, shape, dtypes.float64)
    drawn = truncnorm.ppf(shares, (low - mean) / stddev, (high - mean) / stddev, mean, stddev)
    return philox.skip(stream, shares.size * RESERVED), np.clip(drawn, low, high)


def _integers_rule(shape: Spec, *others: Spec) -> Spec:
    *seed, low, high = others
    _check_seed(*seed)
    low.dims(0, "minval")
    high.dims(0, "maxval")
    if low.dtype not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"The bounds must be int32 or int64, not {low.dtype.name}")
    return low.like(rules.requested_shape(shape))


def _integers(xp: Backend, stream: Array, shape: Array, low: Array, high: Array) -> Array:
    sizes, unsigned = shape.tolist(), np.dtype(f"u{low.dtype.itemsize}")
    if math.prod(sizes):
        xp.check(low < high, "Need minval < maxval, got {} >= {}", low, high)
    first, span = low.astype(unsigned), (high - low).astype(unsigned)

    def draw(indices: Array) -> Words:
        words = philox.blocks(stream, indices)
        if unsigned.itemsize == 8:
            words = [philox.joined(*words[:2]), philox.joined(*words[2:])]
        return [(first + word % span).astype(low.dtype) for word in words]

    return philox.fill(xp, math.prod(sizes), low.dtype, draw).reshape(sizes)


@op(
    "RandomUniformInt",
    _integers_rule,
    static=[0],
    same=[1, 2],
    grad=None,
    state=philox.start,
    fails=Fails([1, 2]),
)
def _random_uniform_int(
    xp: Backend, stream: Array, shape: Array, minval: Array, maxval: Array, *, seed: int = 0, seed2: int = 0
) -> Any:
    result = _integers(xp, stream, shape, minval, maxval)
    return philox.skip(stream, result.size * RESERVED), result


@op("StatelessRandomUniformInt", _integers_rule, static=[0], same=[2, 3], grad=None, fails=Fails([2, 3]))
def _stateless_uniform_int(xp: Backend, shape: Array, seed: Array, minval: Array, maxval: Array) -> Array:
    return _integers(xp, philox.scrambled(xp, seed), shape, minval, maxval)


def _swapped(xp: Backend, partners: Array) -> Array:
    """The permutation in which each position in turn has changed places with its partner."""
    order = list(range(len(partners) + 1))
    for i, j in enumerate(partners.tolist()):
        order[i], order[j] = order[j], order[i]
    return np.array(order)


def shuffle(
    xp: Backend, stream: Array, value: Array, swapped: Callable[[Backend, Array], Array]
) -> tuple[Array, Array]:
    """The new stream, and the rows in the order of a Fisher-Yates shuffle whose swaps `swapped` makes."""
    if value.size <= 1 or len(value) <= 1:
        return stream, value
    swaps = len(value) - 1
    words = philox.fill(xp, swaps, np.dtype(np.uint32), functools.partial(philox.blocks, stream))
    places = xp.arange(swaps, dtype=np.int64)
    return philox.skip(stream, (swaps + 3) // 4), value[swapped(xp, places + words % (len(value) - places))]


def _shuffle_grad(node: Operation, g: Tensor) -> Any:
    raise LookupError(f"No gradient is defined for {node.describe()}: gather by shuffled indices instead")


@op("RandomShuffle", rules.unchanged, grad=_shuffle_grad, state=philox.start)
def _random_shuffle(xp: Backend, stream: Array, value: Array, *, seed: int = 0, seed2: int = 0) -> Any:
    return shuffle(xp, stream, value, _swapped)


def _classes_rule(logits: Spec, num_samples: Spec, *seed: Spec, output_dtype: DType) -> Spec:
    _check_seed(*seed)
    batch, classes = logits.dims(2, "The logits")
    num_samples.dims(0, "num_samples")
    if output_dtype not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"The dtype must be int32 or int64, not {output_dtype.name}")
    if (num_samples.partial or 0) < 0:
        raise ValueError(f"num_samples must be >= 0, but is {num_samples.partial}")
    result = Spec(output_dtype, (batch, num_samples.partial))
    if classes == 0:
        with rules.when_run(result):
            raise ValueError("The logits must have at least one class")
    return result


def _classes(xp: Backend, stream: Array, logits: Array, count: int) -> Array:
    """Inverts each row's cumulative distribution. Logits that are not finite are never drawn."""
    logits = xp.where(xp.isfinite(logits), logits.astype(np.float64), -np.inf)
    top = xp.max(logits, 1, keepdims=True, initial=np.finfo(np.float64).min)
    totals = xp.cumsum(xp.exp(logits - top), 1)
    attrs = {"dtype": dtypes.float64, "seed": 0, "seed2": 0}
    _, shares = xp.apply(OPS["RandomUniform"], (stream, np.array([logits.shape[0], count])), attrs)
    targets = shares * totals[:, -1:]
    if isinstance(count, int) and count <= 8:
        return xp.sum(totals[:, None, :] <= targets[:, :, None], 2)
    return xp.search_rows(totals, targets, "right")


@op("Multinomial", _classes_rule, static=[1], kinds="iuf", grad=None, state=philox.start)
def _multinomial(
    xp: Backend,
    stream: Array,
    logits: Array,
    num_samples: Array,
    *,
    seed: int = 0,
    seed2: int = 0,
    output_dtype: DType = dtypes.int64,
) -> Any:
    count = num_samples.item()
    used = logits.shape[0] * -(-count // 4) * 8
    return philox.skip(stream, used * RESERVED), _classes(xp, stream, logits, count)


@op("StatelessMultinomial", _classes_rule, static=[1], kinds="iuf", grad=None)
def _stateless_multinomial(
    xp: Backend, logits: Array, num_samples: Array, seed: Array, *, output_dtype: DType = dtypes.int64
) -> Array:
    return _classes(xp, philox.scrambled(xp, seed), logits, num_samples.item())


def _samples_rule(shape: Spec, parameter: Spec) -> Spec:
    sizes = rules.requested_shape(shape)
    return parameter.like(None if sizes is None or parameter.shape is None else sizes + parameter.shape)


def _samples(xp: Backend, stream: Array, shape: Array, parameter: Array, sample: Callable[..., Array]) -> Any:
    """The new stream, and samples for each parameter, each from its own stretch of the stream."""
    count = math.prod(shape.tolist())
    offsets = xp.arange(parameter.size * count, dtype=np.uint64) * np.uint64(RESERVED)
    drawn = sample(xp, stream, offsets, xp.repeat(parameter.reshape(-1), count))
    result = drawn.reshape(parameter.size, count).T.reshape((*shape.tolist(), *parameter.shape))
    return philox.skip(stream, result.size * RESERVED), result


def _next_double(
    xp: Backend, draw: Draw, stream: Array, offsets: Array, spare: Array, wanted: Array
) -> tuple[Array, Array, Array]:
    """A number, the new offsets and the new spare. A block gives two; the spare is NaN once it is used."""
    first, second = draw(xp, stream, np.dtype(np.float64), offsets)
    empty = xp.isnan(spare)
    left = xp.where(wanted, xp.where(empty, first, np.nan), spare)
    return xp.where(empty, second, spare), offsets + (wanted & empty).astype(np.uint64), left


def _gamma(xp: Backend, stream: Array, offsets: Array, alpha: Array) -> Array:
    """Marsaglia and Tsang's method. An alpha that is not positive gives NaN."""
    alpha = alpha.astype(np.float64)

    def attempt(alpha: Array, offsets: Array, normal: Array, uniform: Array, _: Array) -> tuple[Array, Lanes]:
        d = alpha + xp.where(alpha < 1, 2 / 3, -1 / 3)
        x, offsets, normal = _next_double(xp, _normal, stream, offsets, normal, np.True_)
        v = (1 + x / (3 * xp.sqrt(d))) ** 3
        u, offsets, uniform = _next_double(xp, _uniform, stream, offsets, uniform, v > 0)
        accepted = (u < 1 - 0.0331 * x**4) | (xp.log(u) < x * x / 2 + d * (1 - v + xp.log(v)))
        return (v > 0) & accepted, (alpha, offsets, normal, uniform, d * v)

    unset = xp.full_like(alpha, np.nan)
    lanes = xp.repeat_until(~(alpha > 0), attempt, (alpha, offsets, unset, unset, unset))
    boost = _next_double(xp, _uniform, stream, lanes[1], lanes[3], np.True_)[0] ** (1 / alpha)
    exponential = -xp.log(1 - _uniform(xp, stream, alpha.dtype, offsets)[1])
    return xp.where(alpha == 1, exponential, xp.where(alpha < 1, boost, 1) * lanes[4])


def _gamma_grad(node: Operation, g: Tensor) -> Any:
    alpha = node.inputs[1]
    return [None, rules.unbroadcast(g * raw.RandomGammaGrad(alpha, node.outputs[0]), alpha)]


@op("RandomGamma", _samples_rule, static=[0], grad=_gamma_grad, state=philox.start)
def _random_gamma(
    xp: Backend, stream: Array, shape: Array, alpha: Array, *, seed: int = 0, seed2: int = 0
) -> Any:
    return _samples(xp, stream, shape, alpha, _gamma)


@binary("RandomGammaGrad", "f", None, runs=Runs.XLA)
def _random_gamma_grad(xp: Backend, alpha: Array, sample: Array) -> Array:
    """How a sample moves with alpha while its quantile stays."""
    return xp.lax.random_gamma_grad(*xp.broadcast_arrays(alpha.astype(np.float64), sample.astype(np.float64)))


def _poisson(xp: Backend, stream: Array, offsets: Array, rate: Array) -> Array:
    """Knuth's products for small rates and Hörmann's transformed rejection for the rest."""
    rate = rate.astype(np.float64)
    one = np.uint64(1)

    def multiply(rate: Array, offsets: Array, product: Array, k: Array) -> tuple[Array, Lanes]:
        for u in _uniform(xp, stream, rate.dtype, offsets)[::-1]:
            product = product * u
            k = k + (product > xp.exp(-rate))
        return product <= xp.exp(-rate), (rate, offsets + one, product, k)

    def reject(rate: Array, offsets: Array, k: Array) -> tuple[Array, Lanes]:
        numbers, done = _uniform(xp, stream, rate.dtype, offsets), np.False_
        for v, u in zip(numbers[::2], numbers[1::2]):  # Blocks are read from the end: the last pair wins.
            accepted, candidate = _poisson_candidate(xp, rate, u - 0.5, v)
            done, k = done | accepted, xp.where(accepted, candidate, k)
        return done, (rate, offsets + one, k)

    lanes = (rate, offsets, xp.ones_like(rate), xp.zeros_like(rate))
    small = xp.repeat_until(~(rate < 10), multiply, lanes)[3]
    large = xp.repeat_until(~((rate >= 10) & (rate < np.inf)), reject, (rate, offsets, rate))[2]
    return xp.where(rate < 10, small, large)


def _poisson_candidate(xp: Backend, rate: Array, u: Array, v: Array) -> tuple[Array, Array]:
    b = 0.931 + 2.53 * xp.sqrt(rate)
    a = -0.059 + 0.02483 * b
    edge = 0.5 - xp.abs(u)
    k = xp.floor((2 * a / edge + b) * u + rate + 0.43)
    surely = (edge >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    never = (k < 0) | ((edge < 0.013) & (v > edge))
    height = xp.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b))
    return surely | (~never & (height <= k * xp.log(rate) - rate - xp.special.gammaln(k + 1))), k


def _poisson_rule(shape: Spec, rate: Spec, *, dtype: DType) -> Spec:
    return Spec(dtype, _samples_rule(shape, rate).shape)


@op("RandomPoissonV2", _poisson_rule, static=[0], grad=None, state=philox.start)
def _random_poisson(
    xp: Backend,
    stream: Array,
    shape: Array,
    rate: Array,
    *,
    seed: int = 0,
    seed2: int = 0,
    dtype: DType = dtypes.int64,
) -> Any:
    return _samples(xp, stream, shape, rate, _poisson)
