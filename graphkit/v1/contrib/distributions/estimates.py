"""Statistics of samples: moving moments, autocorrelation and conjugate posteriors."""

from __future__ import annotations

import hashlib
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.continuous import Normal
from graphkit.v1.state import assignments
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.scopes import get_variable, variable_scope
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast, concat
from graphkit.v1.tensors.math import log, log1p, square
from graphkit.v1.tensors.reductions import reduce_logsumexp

_MODULE = "contrib.distributions"


def _like(variable: Any, *values: Any) -> list[Tensor]:
    if not variable.dtype.is_floating:
        raise TypeError(f"A moving statistic must be of floating point type, not {variable.dtype.name}")
    return [convert_to_tensor(value, variable.dtype) for value in values]


@export(f"{_MODULE}.assign_moving_mean_variance")
def assign_moving_mean_variance(
    mean_var: Any, variance_var: Any, value: Any, decay: Any, name: str | None = None
) -> tuple[Any, Any]:
    if mean_var.dtype.base_dtype != variance_var.dtype.base_dtype:
        raise TypeError(f"The mean is {mean_var.dtype.name}, but the variance is {variance_var.dtype.name}")
    with name_scope(name, "assign_moving_mean_variance", [mean_var, value]):
        value, decay = _like(mean_var, value, decay)
        surprise = value - mean_var
        with control_dependencies([surprise]):
            mean = assignments.assign_add(mean_var, (1 - decay) * surprise)
            return mean, assignments.assign_add(
                variance_var, (1 - decay) * (decay * square(surprise) - variance_var)
            )


@export(f"{_MODULE}.assign_log_moving_mean_exp")
def assign_log_moving_mean_exp(
    log_mean_exp_var: Any, log_value: Any, decay: Any, name: str | None = None
) -> Any:
    with name_scope(name, "assign_log_moving_mean_exp", [log_mean_exp_var, log_value]):
        log_value, decay = _like(log_mean_exp_var, log_value, decay)
        new = log_value - log_mean_exp_var + log1p(-decay)
        step = reduce_logsumexp([log(decay) + raw.ZerosLike(new), new], 0)
        return assignments.assign_add(log_mean_exp_var, step)


@export(f"{_MODULE}.moving_mean_variance")
def moving_mean_variance(
    value: Any, decay: Any, collections: Any = None, name: str | None = None
) -> tuple[Any, Any]:
    with variable_scope(name, "moving_mean_variance", [value, decay]):
        value = convert_to_tensor(value, name="value")
        variance, mean = (
            get_variable(key, value.shape, value.dtype, Zeros(), trainable=False, collections=collections)
            for key in ("moving_variance", "moving_mean")
        )
        return assign_moving_mean_variance(mean, variance, value, decay)


@export(f"{_MODULE}.normal_conjugates_known_scale_posterior")
def posterior(prior: Normal, scale: Any, s: Any, n: Any) -> Normal:
    """The mean of normal data with a known scale, after `n` observations that sum to `s`."""
    if not isinstance(prior, Normal) or convert_to_tensor(s).dtype != prior.dtype:
        raise TypeError("prior must be a Normal, and s must have its dtype")
    before, each = 1 / square(prior.scale), 1 / square(convert_to_tensor(scale, prior.dtype))
    precision = before + cast(n, prior.dtype) * each
    return Normal((prior.loc * before + s * each) / precision, raw.Rsqrt(precision))


@export(f"{_MODULE}.normal_conjugates_known_scale_predictive")
def predictive(prior: Normal, scale: Any, s: Any, n: Any) -> Normal:
    mean = posterior(prior, scale, s, n)
    return Normal(mean.loc, raw.Sqrt(square(mean.scale) + square(convert_to_tensor(scale, prior.dtype))))


@export(f"{_MODULE}.auto_correlation")
def auto_correlation(
    x: Any,
    axis: int = -1,
    max_lags: Any = None,
    center: bool = True,
    normalize: bool = True,
    name: str = "auto_correlation",
) -> Tensor:
    with name_scope(name, values=[x]):
        x = convert_to_tensor(x, name="x")
        rank = raw.Rank(x)
        order = concat([arrays.range(axis % rank), arrays.range(axis % rank + 1, rank), [axis % rank]], 0)
        rows = arrays.transpose(x, order)
        rows = rows - raw.Mean(rows, -1, keep_dims=True) if center else rows
        size, wide = (
            raw.Shape(rows)[-1],
            dtypes.complex128 if x.dtype.real_dtype.size == 8 else dtypes.complex64,
        )
        waves = raw.FFT(cast(concat([rows, raw.ZerosLike(rows)], -1), wide))
        count = size if max_lags is None else raw.Minimum(size, convert_to_tensor(max_lags) + 1)
        sums = cast(raw.IFFT(waves * raw.Conj(waves)), x.dtype)[..., :count]
        result = sums / cast(size - arrays.range(count), x.dtype)
        return arrays.transpose(
            result / result[..., :1] if normalize else result, arrays.invert_permutation(order)
        )


@export(f"{_MODULE}.SeedStream")
class SeedStream:
    """Each call gives a new seed, or None if there is no first one."""

    def __init__(self, seed: Any, salt: Any) -> None:
        self.original_seed: Any = seed.original_seed if isinstance(seed, SeedStream) else seed
        self.salt, self._calls = salt, 0

    def __call__(self) -> int | None:
        self._calls += 1
        if self.original_seed is None:
            return None
        return int.from_bytes(
            hashlib.sha512(str((self.original_seed, self._calls, self.salt)).encode()).digest()
        )
