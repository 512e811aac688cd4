"""Moments, and the normalizations."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, index_tensor
from graphkit.graph.dtypes import DType
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import graph_of, name_scope, unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn import arguments
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import either, reduce_mean, reduce_sum

_LEAST_EPSILON = 1.001e-5  # TensorFlow raises a fused batch norm's epsilon to this.


def _widened(x: Tensor) -> Tensor:
    return cast(x, dtypes.float32) if x.dtype == dtypes.float16 else x


def _finished(moments: list[Tensor], axes: Any, keep: Any, dtype: DType) -> tuple[Tensor, Tensor]:
    if not keep:
        known = None if axes is None else constant_value(axes)
        if axes is not None and known is None:
            moments = [reduce_sum(moment, axes) for moment in moments]
        else:
            dims = () if axes is None else arguments.integers(known, "axes")
            moments = [raw.Squeeze(moment, squeeze_dims=dims) for moment in moments]
    return cast(moments[0], dtype), cast(moments[1], dtype)


@export("nn.moments")
def moments(
    x: Any, axes: Any, shift: Any = None, name: str | None = None, keep_dims: Any = None, keepdims: Any = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`; the variance divides by n, not n - 1.

    `shift` changes nothing.
    """
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x, name="x")
        wide = _widened(x)
        mean = reduce_mean(wide, axes, keepdims=True, name="mean")
        squares = raw.SquaredDifference(wide, raw.StopGradient(mean))
        variance = reduce_mean(squares, axes, keepdims=True, name="variance")
        return _finished(
            [mean, variance], axes, either("keepdims", keepdims, "keep_dims", keep_dims), x.dtype
        )


@export("nn.weighted_moments")
def weighted_moments(
    x: Any,
    axes: Any,
    frequency_weights: Any,
    name: str | None = None,
    keep_dims: Any = None,
    keepdims: Any = None,
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "weighted_moments", [x, frequency_weights, axes]):
        x = convert_to_tensor(x, name="x")
        wide = _widened(x)
        weights = cast(frequency_weights, wide.dtype)
        share = raw.Reciprocal(reduce_sum(weights + raw.ZerosLike(wide), axes, keepdims=True))
        mean = reduce_sum(weights * wide, axes, keepdims=True) * share
        variance = reduce_sum(weights * raw.SquaredDifference(wide, mean), axes, keepdims=True) * share
        return _finished(
            [mean, variance], axes, either("keepdims", keepdims, "keep_dims", keep_dims), x.dtype
        )


@export("nn.sufficient_statistics")
def sufficient_statistics(
    x: Any, axes: Any, shift: Any = None, keep_dims: Any = None, name: str | None = None, keepdims: Any = None
) -> tuple[Any, ...]:
    """The count, the sum of x - shift, the sum of its squares, and the shift."""
    keep, axes = bool(either("keepdims", keepdims, "keep_dims", keep_dims)), sorted(set(axes))
    with name_scope(name, "sufficient_statistics", [x, shift]):
        x = convert_to_tensor(x, name="x")
        sizes = raw.GatherV2(raw.Shape(x), index_tensor(axes) % raw.Rank(x), 0)
        count = raw.Prod(cast(sizes, x.dtype), 0, name="count")
        if shift is not None:
            shift = convert_to_tensor(shift, name="shift")
            x -= shift
        total = reduce_sum(x, axes, keepdims=keep, name="mean_ss")
        return count, total, reduce_sum(raw.Square(x), axes, keepdims=keep, name="var_ss"), shift


@export("nn.normalize_moments")
def normalize_moments(
    counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = raw.Reciprocal(counts, name="divisor")
        mean = raw.Mul(mean_ss, share, name="mean" if shift is None else "shifted_mean")
        variance = raw.Sub(raw.Mul(variance_ss, share), raw.Square(mean), name="variance")
        return mean if shift is None else raw.Add(mean, shift, name="mean"), variance


@export("nn.batch_normalization")
def batch_normalization(
    x: Any, mean: Any, variance: Any, offset: Any, scale: Any, variance_epsilon: Any, name: str | None = None
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`.

    It makes no variables and keeps no averages.
    """
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]), unit("batch_norm", [x]):
        x, factor = convert_to_tensor(x, name="x"), raw.Rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor *= scale
        scaled = x * cast(factor, x.dtype)
        return scaled + cast(-(factor * mean) if offset is None else offset - factor * mean, x.dtype)


@export("nn.batch_norm_with_global_normalization")
def batch_norm_with_global_normalization(
    t: Any = None,
    m: Any = None,
    v: Any = None,
    beta: Any = None,
    gamma: Any = None,
    variance_epsilon: Any = None,
    scale_after_normalization: Any = None,
    name: str | None = None,
    input: Any = None,
    mean: Any = None,
    variance: Any = None,
) -> Tensor:
    t, m, v = (
        either("input", input, "t", t),
        either("mean", mean, "m", m),
        either("variance", variance, "v", v),
    )
    return batch_normalization(
        t, m, v, beta, gamma if scale_after_normalization else None, variance_epsilon, name
    )


@export("nn.fused_batch_norm")
def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The normalized input, and the mean and the unbiased variance of the batch."""
    if (mean is None, variance is None) != (bool(is_training),) * 2:
        raise ValueError(
            "mean and variance must both be None if is_training is true, and both be given if not"
        )
    scale = convert_to_tensor(scale, name="scale")
    # An eager call would have to run at once for an empty input, or for V3's last result of unknown shape.
    is_eager = graph_of([x, scale]).is_eager
    normalize = raw.FusedBatchNormV2 if is_eager else raw.FusedBatchNormV3
    if is_training:
        with scale.graph.as_default():
            mean = variance = constant([], scale.dtype, scale.spec.shape if is_eager else None)
    y, mean, variance, *_ = normalize(
        x,
        scale,
        offset,
        mean,
        variance,
        epsilon=max(float(epsilon), _LEAST_EPSILON),
        data_format=arguments.text(data_format),
        is_training=bool(is_training),
        name=name,
    )
    return y, mean, variance


@export("nn.lrn")
def lrn(
    input: Any,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Local response normalization: divides by `(bias + alpha * s) ** beta`, where `s` sums the squares of
    nearby channels.
    """
    return raw.LRN(
        input,
        depth_radius=int(depth_radius),
        bias=float(bias),
        alpha=float(alpha),
        beta=float(beta),
        name=name,
    )


@export("nn.l2_normalize")
def l2_normalize(
    x: Any, axis: Any = None, epsilon: Any = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    """Divides by the Euclidean norm over `axis`. By default that is all axes, not each row."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        squares = reduce_sum(raw.Square(x), either("axis", axis, "dim", dim), keepdims=True)
        return raw.Mul(x, raw.Rsqrt(raw.Maximum(squares, epsilon)), name=scope)


@export("nn.l2_loss")
def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares of all elements, with no square root."""
    return raw.L2Loss(t, name=name)
