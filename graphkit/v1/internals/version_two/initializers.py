"""TF2's initializers. They get their dtype when they are called, and with a seed they draw without state."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.internals.version_two.changed import constant
from graphkit.v1.state import initializers as old
from graphkit.v1.tensors import arrays, random

_MODULE = "compat.v2.initializers"
_DRAWS: dict[str, tuple[Any, Any]] = {
    "uniform": (random.random_uniform, random.stateless_uniform),
    "untruncated_normal": (random.random_normal, random.stateless_normal),
    "truncated_normal": (random.truncated_normal, random.stateless_truncated_normal),
}


def _draw(distribution: str, seed: int | None, shape: Any, first: Any, second: Any, dtype: Any) -> Tensor:
    stateful, stateless = _DRAWS[distribution]
    if seed is None:
        return stateful(shape, first, second, dtype)
    return stateless(shape, [seed, 0], first, second, dtype)


@export(f"{_MODULE}.Initializer")
class Initializer:
    _config: tuple[str, ...] = ()

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def get_config(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self._config}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return cls(**{key: value for key, value in config.items() if key != "dtype"})


@export(f"{_MODULE}.Zeros")
class Zeros(Initializer):
    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        return arrays.zeros(shape, as_dtype(dtype))


@export(f"{_MODULE}.Ones")
class Ones(Initializer):
    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        if as_dtype(dtype).kind in "SO":
            raise ValueError(f"There is no one of dtype {as_dtype(dtype).name}")
        return arrays.ones(shape, as_dtype(dtype))


@export(f"{_MODULE}.Constant")
class Constant(Initializer):
    _config = ("value",)

    def __init__(self, value: Any = 0) -> None:
        self.value = old.Constant(value).value

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return constant(self.value, dtype, shape)


@export(f"{_MODULE}.RandomUniform")
class RandomUniform(Initializer):
    _config = ("minval", "maxval", "seed")

    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        return _draw("uniform", self.seed, shape, self.minval, self.maxval, dtype)


class _Normal(Initializer):
    _config = ("mean", "stddev", "seed")
    _distribution: str

    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        return _draw(self._distribution, self.seed, shape, self.mean, self.stddev, old.floating(dtype))


@export(f"{_MODULE}.RandomNormal")
class RandomNormal(_Normal):
    _distribution = "untruncated_normal"


@export(f"{_MODULE}.TruncatedNormal")
class TruncatedNormal(_Normal):
    _distribution = "truncated_normal"


@export(f"{_MODULE}.VarianceScaling")
class VarianceScaling(Initializer):
    _config: tuple[str, ...] = ("scale", "mode", "distribution", "seed")

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: Any = None,
    ) -> None:
        distribution = old.VarianceScaling(scale, mode, distribution).distribution
        self.distribution = "truncated_normal" if distribution == "normal" else distribution
        self.scale, self.mode, self.seed = scale, mode, seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        variance = self.scale / old.fan(shape, self.mode)
        if self.distribution == "uniform":
            spread = -math.sqrt(3 * variance), math.sqrt(3 * variance)
        else:
            cut = old.TRUNCATED_STDDEV if self.distribution == "truncated_normal" else 1
            spread = 0.0, math.sqrt(variance) / cut
        return _draw(self.distribution, self.seed, shape, *spread, old.floating(dtype))


@export(f"{_MODULE}.GlorotUniform")
class GlorotUniform(VarianceScaling):
    _config = ("seed",)

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed)


@export(f"{_MODULE}.GlorotNormal")
class GlorotNormal(VarianceScaling):
    _config = ("seed",)

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed)


def _preset(name: str, scale: float, distribution: str) -> None:
    export_as(f"{_MODULE}.{name}", lambda seed=None: VarianceScaling(scale, "fan_in", distribution, seed))


_preset("he_normal", 2.0, "truncated_normal")
_preset("he_uniform", 2.0, "uniform")
_preset("lecun_normal", 1.0, "truncated_normal")
_preset("lecun_uniform", 1.0, "uniform")


@export(f"{_MODULE}.Orthogonal")
class Orthogonal(Initializer):
    _config = ("gain", "seed")

    def __init__(self, gain: Any = 1.0, seed: int | None = None) -> None:
        self.gain, self.seed = gain, seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        normal = lambda sizes: _draw("untruncated_normal", self.seed, sizes, 0.0, 1.0, old.floating(dtype))
        return self.gain * old.orthogonal(shape, normal)


@export(f"{_MODULE}.Identity")
class Identity(Initializer):
    _config = ("gain",)

    def __init__(self, gain: Any = 1.0) -> None:
        self.gain = gain

    def __call__(self, shape: Any, dtype: Any = dtypes.float32) -> Tensor:
        return old.Identity(self.gain, dtype)(shape)
