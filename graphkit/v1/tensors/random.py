"""Random tensors and their seeds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export

DEFAULT_GRAPH_SEED = 87654321
_SEED_LIMIT = 2**31 - 1

Draw = Callable[..., Tensor]


@export("random.set_random_seed", "compat.v2.random.set_seed")
def set_random_seed(seed: int | None) -> None:
    """Seeds the default graph, so that the random ops built after it repeat from session to session.

    The numbers are TensorFlow's only for ops with a seed of their own too.
    """
    graph = get_default_graph()
    if graph.is_eager:
        graph.eager.set_seed(seed)
    else:
        graph.seed = seed


@export("random.get_seed")
def get_seed(op_seed: int | None) -> tuple[Any, Any]:
    """The two seeds of an op, or two Nones where neither it nor the graph has one."""
    graph = get_default_graph()
    if graph.seed is None and op_seed is None:
        return None, None
    first = DEFAULT_GRAPH_SEED if graph.seed is None else graph.seed % _SEED_LIMIT
    if op_seed is None:
        op_seed = graph.eager.next_seed() if graph.is_eager else graph.version
    second = op_seed % _SEED_LIMIT
    return (first, second) if first or second else (0, _SEED_LIMIT)


def seeds(op_seed: int | None) -> dict[str, int]:
    """The `seed` and `seed2` attributes of a random op."""
    if op_seed is not None and not isinstance(op_seed, (int, float, np.number)):
        raise TypeError(f"A seed must be a number or None, not {op_seed!r}")
    first, second = get_seed(op_seed)
    return {"seed": int(first or 0), "seed2": int(second or 0)}


def _stateful(kind: str, seed: int | None) -> Draw:
    return lambda *inputs, **attrs: getattr(raw, kind)(*inputs, **attrs, **seeds(seed))


def _stateless(kind: str, seed: Any) -> Draw:
    return lambda shape, *inputs, **attrs: getattr(raw, kind)(shape, seed, *inputs, **attrs)


def _bell(draw: Draw, shape: Any, mean: Any, stddev: Any, dtype: Any, name: str) -> Tensor:
    with name_scope(name, values=[shape, mean, stddev]) as scope:
        shape = index_tensor(shape, "shape")
        mean, stddev = convert_to_tensor(mean, dtype, "mean"), convert_to_tensor(stddev, dtype, "stddev")
        return raw.Add(draw(shape, dtype=as_dtype(dtype).base_dtype) * stddev, mean, name=scope)


def _flat(floats: Draw, integers: Draw, shape: Any, low: Any, high: Any, dtype: Any, name: str) -> Tensor:
    dtype = as_dtype(dtype).base_dtype
    if not dtype.is_floating and dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"Invalid dtype {dtype!r}: it must be a floating-point one, int32 or int64")
    if high is None and dtype.is_integer:
        raise ValueError(f"Must specify maxval for integer dtype {dtype!r}")
    with name_scope(name, values=[shape, low, high]) as scope:
        shape = index_tensor(shape, "shape")
        low = convert_to_tensor(low, dtype, "min")
        high = convert_to_tensor(1 if high is None else high, dtype, "max")
        if dtype.is_integer:
            return integers(shape, low, high, name=scope)
        return raw.Add(floats(shape, dtype=dtype) * (high - low), low, name=scope)


@export("random.uniform")
def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Uniform numbers from `minval` up to but not including `maxval`, drawn anew in each run.

    Integers need a `maxval`.
    """
    draws = _stateful("RandomUniform", seed), _stateful("RandomUniformInt", seed)
    return _flat(*draws, shape, minval, maxval, dtype, name or "random_uniform")


@export("random.normal")
def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal numbers, drawn anew in each run. `stddev` is 1 by default."""
    return _bell(_stateful("RandomStandardNormal", seed), shape, mean, stddev, dtype, name or "random_normal")


@export("random.truncated_normal")
def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal numbers less than two standard deviations from the mean."""
    return _bell(_stateful("TruncatedNormal", seed), shape, mean, stddev, dtype, name or "truncated_normal")


@export("python.ops.random_ops.parameterized_truncated_normal")
def parameterized_truncated_normal(
    shape: Any,
    means: Any = 0.0,
    stddevs: Any = 1.0,
    minvals: Any = -2.0,
    maxvals: Any = 2.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Each parameter is a scalar, or has a value for each row."""
    with name_scope(name, "parameterized_truncated_normal", [shape, means, stddevs, minvals, maxvals]):
        parameters = [convert_to_tensor(x, dtype) for x in (means, stddevs, minvals, maxvals)]
        return raw.ParameterizedTruncatedNormal(shape, *parameters, **seeds(seed))


@export("random.stateless_uniform")
def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    draws = _stateless("StatelessRandomUniform", seed), _stateless("StatelessRandomUniformInt", seed)
    return _flat(*draws, shape, minval, maxval, dtype, name or "stateless_random_uniform")


@export("random.stateless_normal")
def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    draw = _stateless("StatelessRandomNormal", seed)
    return _bell(draw, shape, mean, stddev, dtype, name or "stateless_random_normal")


@export("random.stateless_truncated_normal")
def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    draw = _stateless("StatelessTruncatedNormal", seed)
    return _bell(draw, shape, mean, stddev, dtype, name or "stateless_truncated_normal")


@export("random.shuffle")
def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of a tensor in a new random order in each run. It has no gradient."""
    return raw.RandomShuffle(value, name=name, **seeds(seed))


@export("random.categorical")
def categorical(
    logits: Any, num_samples: Any, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    with name_scope(name, "categorical", [logits]):
        return raw.Multinomial(
            logits, num_samples, output_dtype=as_dtype(dtype or dtypes.int64), **seeds(seed)
        )


@export("random.multinomial")
def multinomial(
    logits: Any, num_samples: Any, seed: int | None = None, name: str | None = None, output_dtype: Any = None
) -> Tensor:
    """Draws `num_samples` class indices for each row of `[batch, classes]`.

    It takes logits, not probabilities.
    """
    return categorical(logits, num_samples, output_dtype, seed, name or "multinomial")


@export("random.stateless_categorical")
def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    with name_scope(name, "stateless_categorical", [logits, seed]):
        return raw.StatelessMultinomial(logits, num_samples, seed, output_dtype=as_dtype(dtype))


@export("random.stateless_multinomial")
def stateless_multinomial(
    logits: Any, num_samples: Any, seed: Any, output_dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    return stateless_categorical(logits, num_samples, seed, output_dtype, name or "stateless_multinomial")


@export("random.gamma")
def random_gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples of shape `shape` for each pair of a concentration `alpha` and a rate `beta`."""
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        alpha = convert_to_tensor(alpha, dtype, "alpha")
        beta = convert_to_tensor(1 if beta is None else beta, dtype, "beta")
        samples = raw.RandomGamma(shape, alpha + raw.ZerosLike(beta), **seeds(seed))
        return raw.Maximum(samples / beta, np.finfo(alpha.dtype.numpy).tiny)


@export("random.poisson")
def random_poisson(
    lam: Any, shape: Any, dtype: Any = dtypes.float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    with name_scope(name, "random_poisson", [lam, shape]):
        return raw.RandomPoissonV2(shape, lam, dtype=as_dtype(dtype), **seeds(seed))


@export("image.random_crop")
def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A block of the shape `size` from a random place.

    `size` has an entry for every axis, channels included.
    """
    with name_scope(name, "random_crop", [value, size]) as scope:
        value, size = convert_to_tensor(value, name="value"), convert_to_tensor(size, dtypes.int32, "size")
        shape = raw.Shape(value)
        fits = raw.Assert(
            raw.All(shape >= size, 0), "Need value.shape >= size, got ", shape, size, summarize=-1
        )
        with value.graph.control_dependencies([fits]):
            bits = random_uniform(raw.Shape(shape), maxval=dtypes.int32.max, dtype=dtypes.int32, seed=seed)
        crop = raw.Slice(value, bits % (shape - size + 1), size, name=scope)
        crop.set_shape(folding.constant_shape(size))
        return crop
