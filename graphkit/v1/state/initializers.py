"""Initializers: callables that build a variable's first value from its shape and dtype."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, index_tensor
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import random

TRUNCATED_STDDEV = 0.87962566103423978
"""The standard deviation of a unit normal that is cut at two standard deviations."""


def floating(dtype: Any) -> DType:
    dtype = as_dtype(dtype)
    if not dtype.is_floating:
        raise ValueError(f"This initializer needs a floating point type, not {dtype.name} (at {user_line()})")
    return dtype


def _whole_shape(shape: Any, partition_info: Any) -> list[int]:
    return [int(size) for size in (shape if partition_info is None else partition_info.full_shape)]


@export("python.ops.init_ops._compute_fans")
def compute_fans(shape: Sequence[Any]) -> tuple[int, int]:
    """How many inputs and outputs each unit of a dense or convolution kernel has."""
    sizes = [int(size) for size in shape]
    if len(sizes) < 2:
        return (math.prod(sizes),) * 2
    window = math.prod(sizes[:-2])
    return sizes[-2] * window, sizes[-1] * window


def fan(shape: Sequence[Any], mode: str) -> float:
    fan_in, fan_out = compute_fans(shape)
    return max(1.0, {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[mode])


def orthogonal(shape: Any, normal: Callable[[list[int]], Tensor]) -> Tensor:
    """A random orthogonal matrix, from a function that draws normal numbers."""
    sizes = _whole_shape(shape, None)
    if len(sizes) < 2:
        raise ValueError(f"An orthogonal value needs two dimensions or more, not {sizes} (at {user_line()})")
    rows, columns = math.prod(sizes[:-1]), sizes[-1]
    q, r = raw.Qr(normal([max(rows, columns), min(rows, columns)]))
    q *= raw.Sign(raw.MatrixDiagPart(r))  # The signs make the factorisation unique, and so q uniform.
    return raw.Reshape(raw.Transpose(q, [1, 0]) if rows < columns else q, sizes)


@export("keras.initializers.Initializer")
class Initializer:
    """A subclass defines `__call__`; those here define `_make`, and list their settings in `_config`."""

    _config: tuple[str, ...] = ()
    dtype: Any

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        dtype = getattr(self, "dtype", dtypes.float32) if dtype is None else dtype
        return self._make(shape, as_dtype(dtype).base_dtype, partition_info)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def get_config(self) -> dict[str, Any]:
        config = {key: getattr(self, key) for key in self._config}
        return {**config, "dtype": self.dtype.name} if "dtype" in config else config

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return cls(**config)


def _filled(shape: Any, value: Any, dtype: DType, name: str) -> Tensor:
    sizes = index_tensor([shape] if isinstance(shape, int) else shape)
    return raw.Fill(sizes, constant(value, dtype), name=name)


@export("zeros_initializer")
class Zeros(Initializer):
    """Starts a variable with every element 0, as is usual for biases."""

    _config = ("dtype",)

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return _filled(shape, "" if dtype.kind == "S" else 0, dtype, "zeros")


@export("ones_initializer")
class Ones(Initializer):
    """Starts a variable with every element 1, as is usual for scales."""

    _config = ("dtype",)

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return _filled(shape, 1, dtype, "ones")


@export("constant_initializer")
class Constant(Initializer):
    """Starts a variable at `value`: one number for all its elements, or an array of them."""

    _config = ("value", "dtype")

    def __init__(self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, (list, tuple, np.ndarray))):
            raise TypeError(
                f"A constant initializer takes a scalar, a list or a NumPy array, "
                f"not a {type(value).__name__} (at {user_line()})"
            )
        self.value = value
        self.dtype = as_dtype(dtype)
        self._verify_shape = verify_shape

    def __call__(
        self, shape: Any, dtype: Any = None, partition_info: Any = None, verify_shape: bool | None = None
    ) -> Tensor:
        verify_shape = self._verify_shape if verify_shape is None else verify_shape
        return constant(self.value, self.dtype if dtype is None else dtype, shape, verify_shape=verify_shape)


@export("random_uniform_initializer")
class RandomUniform(Initializer):
    """Starts a variable with uniform numbers, from 0 to 1 by default."""

    _config = ("minval", "maxval", "seed", "dtype")

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        self.minval, self.maxval, self.seed, self.dtype = minval, maxval, seed, as_dtype(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return random.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _Normal(Initializer):
    _config = ("mean", "stddev", "seed", "dtype")

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, floating(dtype)


@export("random_normal_initializer")
class RandomNormal(_Normal):
    """Starts a variable with normal numbers. `stddev` is 1 by default, which is large for weights."""

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return random.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


@export("truncated_normal_initializer")
class TruncatedNormal(_Normal):
    """Starts a variable with normal numbers that are less than two standard deviations from the mean."""

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@export("uniform_unit_scaling_initializer")
class UniformUnitScaling(Initializer):
    _config = ("factor", "seed", "dtype")

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        self.factor, self.seed, self.dtype = factor, seed, floating(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        inputs = max(1, math.prod(_whole_shape(shape, partition_info)[:-1]))
        limit = math.sqrt(3 / inputs) * self.factor
        return random.random_uniform(shape, -limit, limit, dtype, self.seed)


@export("variance_scaling_initializer")
class VarianceScaling(Initializer):
    """Values of variance `scale / n`, where `mode` says which fan `n` is."""

    _config: tuple[str, ...] = ("scale", "mode", "distribution", "seed", "dtype")
    _MODES = ("fan_in", "fan_out", "fan_avg")
    _DISTRIBUTIONS = ("normal", "truncated_normal", "untruncated_normal", "uniform")

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        if scale <= 0 or mode not in self._MODES or distribution.lower() not in self._DISTRIBUTIONS:
            raise ValueError(
                f"Expected a positive scale, a mode in {self._MODES} and a distribution in "
                f"{self._DISTRIBUTIONS}, got {scale}, {mode!r} and {distribution!r} (at {user_line()})"
            )
        self.scale, self.mode, self.distribution = scale, mode, distribution.lower()
        self.seed, self.dtype = seed, floating(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        variance = self.scale / fan(_whole_shape(shape, partition_info), self.mode)
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return random.random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.random_normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        return random.truncated_normal(shape, 0.0, math.sqrt(variance) / TRUNCATED_STDDEV, dtype, self.seed)


@export("glorot_uniform_initializer")
class GlorotUniform(VarianceScaling):
    _config = ("seed", "dtype")

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


@export("glorot_normal_initializer")
class GlorotNormal(VarianceScaling):
    _config = ("seed", "dtype")

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


@export("initializers.he_normal")
def he_normal(seed: int | None = None) -> Initializer:
    return VarianceScaling(2.0, "fan_in", "truncated_normal", seed)


@export("initializers.he_uniform")
def he_uniform(seed: int | None = None) -> Initializer:
    return VarianceScaling(2.0, "fan_in", "uniform", seed)


@export("initializers.lecun_normal")
def lecun_normal(seed: int | None = None) -> Initializer:
    return VarianceScaling(1.0, "fan_in", "truncated_normal", seed)


@export("initializers.lecun_uniform")
def lecun_uniform(seed: int | None = None) -> Initializer:
    return VarianceScaling(1.0, "fan_in", "uniform", seed)


@export("orthogonal_initializer")
class Orthogonal(Initializer):
    _config = ("gain", "seed", "dtype")

    def __init__(self, gain: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, floating(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        return self.gain * orthogonal(
            shape, lambda tall: random.random_normal(tall, dtype=dtype, seed=self.seed)
        )


@export("initializers.identity")
class Identity(Initializer):
    _config = ("gain", "dtype")

    def __init__(self, gain: Any = 1.0, dtype: Any = dtypes.float32) -> None:
        self.gain, self.dtype = gain, floating(dtype)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        sizes = shapes.plain(shape)
        if sizes is None or len(sizes) != 2:
            raise ValueError(f"An identity value needs two dimensions, not {sizes} (at {user_line()})")
        row, column = (0, 0) if partition_info is None else partition_info.var_offset
        return self.gain * constant(np.eye(sizes[0], sizes[1], row - column, dtype.numpy))
