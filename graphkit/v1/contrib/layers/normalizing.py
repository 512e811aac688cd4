"""Batch, layer, instance and group normalization."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope, unit
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.layers.frame import Frame, channels_of, layer_function
from graphkit.v1.contrib.layers.initializing import ONES, ZEROS
from graphkit.v1.contrib.layers.utils import constant_value, known_size, smart_cond
from graphkit.v1.layers import scoped_layers
from graphkit.v1.nn.normalization import batch_normalization, fused_batch_norm, moments, weighted_moments
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors import math
from graphkit.v1.tensors.arrays import ones, reshape, sizes_of, zeros
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.graphs import add_to_collections
from graphkit.v1.tensors.reductions import reduce_sum
from graphkit.v1.train.moving_averages import assign_moving_average

_STARTS = {"beta": ZEROS, "gamma": ONES, "moving_mean": ZEROS, "moving_variance": ONES}


def _start(frame: Frame, name: str) -> Any:
    return (frame["param_initializers"] or {}).get(name, _STARTS[name])


def _penalty(frame: Frame, name: str) -> Any:
    return (frame["param_regularizers"] or {}).get(name)


def _offset_and_scale(frame: Frame, shape: Any, penalized: bool = False, **options: Any) -> list[Any]:
    """The variables beta and gamma, or None for each that is turned off."""
    return [
        frame.variable(
            name, shape, _start(frame, name), _penalty(frame, name) if penalized else None, **options
        )
        if frame[switch]
        else None
        for name, switch in (("beta", "center"), ("gamma", "scale"))
    ]


def _channel_axis(frame: Frame) -> tuple[int, int]:
    """The position and the size of the channel axis."""
    axis = 1 if channels_of(frame["data_format"]) == "channels_first" else -1
    size = known_size(frame.inputs.shape, axis)
    return axis % len(frame.inputs.shape), size


def _along(axis: int, x: Tensor, vectors: Iterable[Any]) -> list[Any]:
    """Vectors in a shape that broadcasts along an axis of x."""
    after = [1] * (len(x.shape) - axis - 1)
    return [reshape(vector, [-1, *after]) if after and vector is not None else vector for vector in vectors]


def _layer_batch_norm(frame: Frame, fused: bool) -> Tensor:
    layer = frame.layer(
        scoped_layers.BatchNormalization,
        axis=1 if channels_of(frame["data_format"]) == "channels_first" else -1,
        momentum=frame["decay"],
        renorm_momentum=frame["renorm_decay"],
        fused=fused,
        **{
            key: frame[key]
            for key in ("epsilon", "center", "scale", "renorm", "renorm_clipping", "adjustment")
        },
        **{f"{name}_initializer": _start(frame, name) for name in _STARTS},
        **{f"{name}_regularizer": _penalty(frame, name) for name in ("beta", "gamma")},
    )
    outputs = layer(frame.inputs, training=frame["is_training"])
    for name in ("moving_mean", "moving_variance", "beta", "gamma"):
        frame.collect(name, getattr(layer, name))
    return outputs


def _fused_step(frame: Frame, size: int, beta: Any, gamma: Any, *statistics: Any) -> tuple[Any, ...]:
    """Normalizes by the given mean and variance, or else by the batch's. Gives the result and those two."""
    x, flat = frame.inputs, len(frame.inputs.shape) == 2
    outputs, *found = fused_batch_norm(
        reshape(x, [-1, 1, 1, size]) if flat else x,
        ones([size]) if gamma is None else gamma,
        zeros([size]) if beta is None else beta,
        **dict(zip(("mean", "variance"), statistics)),
        epsilon=frame["epsilon"],
        data_format="NHWC" if flat else frame["data_format"],
        is_training=not statistics,
    )
    return reshape(outputs, sizes_of(x)) if flat else outputs, *(statistics or found)


def _plain_step(frame: Frame, axis: int, beta: Any, gamma: Any, *statistics: Any) -> tuple[Any, ...]:
    x, weights = frame.inputs, frame["batch_weights"]
    if not statistics:
        axes = [other for other in range(len(x.shape)) if other != axis]
        if weights is None:
            statistics = moments(x, axes)
        else:
            x.shape[:1].assert_is_compatible_with(convert_to_tensor(weights).shape)
            statistics = weighted_moments(x, axes, _along(0, x, [weights])[0])
    mean, variance, beta, gamma = _along(axis, x, [*statistics, beta, gamma])
    return batch_normalization(x, mean, variance, beta, gamma, frame["epsilon"]), *statistics


def _own_batch_norm(frame: Frame, fused: bool) -> Tensor:
    """Batch normalization with the options that `tf.layers` lacks."""
    (axis, size), training, keys = _channel_axis(frame), frame["is_training"], frame["updates_collections"]
    dtype = dtypes.float32 if fused else frame.inputs.dtype.base_dtype
    beta, gamma = _offset_and_scale(frame, [size], penalized=fused, dtype=dtype)
    with variable_scope(frame.scope, auxiliary_name_scope=False) as whole:
        whole.set_partitioner(None)
        moving = [
            frame.variable(name, [size], _start(frame, name), dtype=dtype, trainable=False)
            for name in ("moving_mean", "moving_variance")
        ]
    step = (
        partial(_fused_step, frame, size, beta, gamma)
        if fused
        else partial(_plain_step, frame, axis, beta, gamma)
    )
    current = lambda: [convert_to_tensor(variable) for variable in moving]
    outputs, mean, variance = smart_cond(training, step, lambda: step(*current()))
    known = constant_value(training)
    if known is not None and not known:
        return outputs

    def update() -> list[Tensor]:
        return [
            assign_moving_average(moving[0], mean, frame["decay"], frame["zero_debias_moving_mean"]),
            assign_moving_average(moving[1], variance, frame["decay"], False),
        ]

    updates = smart_cond(training, update, current)
    if keys is None:
        return with_dependencies(updates, outputs, "Identity")
    for tensor in updates:
        add_to_collections(keys, tensor)
    return outputs


@layer_function("batch_norm")
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: Any = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: Any = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: Any = 0.99,
    adjustment: Any = None,
) -> Tensor:
    """Batch normalization, in training mode and without a learned scale by default.

    The moving averages change only if the ops in `GraphKeys.UPDATE_OPS` are run.

    With `updates_collections=None`, computing the result also moves the averages.

    The fused form, which serves inputs of rank 2 and 4, keeps an average of the unbiased variance.
    """
    arguments = dict(locals())
    rank, fused = convert_to_tensor(inputs).shape.ndims, fused is None or fused
    extended = renorm or adjustment is not None
    standard = (
        updates_collections == GraphKeys.UPDATE_OPS and batch_weights is None and not zero_debias_moving_mean
    )
    if extended and not standard:
        raise ValueError(
            "renorm and adjustment need the default updates_collections, batch_weights and debiasing"
        )
    fuses = fused and rank in (2, 4) and batch_weights is None and not extended
    by_layer = standard and not (fuses and rank == 2)
    with Frame("BatchNorm", arguments, adopts=by_layer or not fuses) as frame:
        with unit("batch_norm", [frame.inputs]):
            outputs = _layer_batch_norm(frame, fused) if by_layer else _own_batch_norm(frame, fuses)
        return frame.finish(outputs)


def _per_example(
    x: Tensor, axes: list[int], beta: Any, gamma: Any, epsilon: Any, name: str | None = None
) -> Tensor:
    """Layer, instance and group normalization differ only in their axes, so they are one kind of unit."""
    with unit("layer_norm", [x]):
        mean, variance = moments(x, axes, keep_dims=True)
        return batch_normalization(x, mean, variance, beta, gamma, epsilon, name)


@layer_function("layer_norm")
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    """Normalizes each example, by default over all its axes, with a learned scale and shift on the last."""
    with Frame("LayerNorm", locals()) as frame:
        x, rank = frame.inputs, frame.inputs.shape.ndims
        if rank is None or max(begin_norm_axis, begin_params_axis) >= rank:
            raise ValueError(f"Shape {x.shape} lacks axis {begin_norm_axis} or {begin_params_axis}")
        shape = [known_size(x.shape, axis) for axis in range(rank)[begin_params_axis:]]
        beta, gamma = _offset_and_scale(frame, shape)
        epsilon = 1e-3 if x.dtype == dtypes.float16 else 1e-12
        return frame.finish(_per_example(x, list(range(rank))[begin_norm_axis:], beta, gamma, epsilon))


@layer_function("instance_norm")
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: Any = 1e-06,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    with Frame("InstanceNorm", locals()) as frame:
        x, (axis, size) = frame.inputs, _channel_axis(frame)
        beta, gamma = _along(axis, x, _offset_and_scale(frame, [size]))
        axes = [at for at in range(1, len(x.shape)) if at != axis]
        return frame.finish(_per_example(x, axes, beta, gamma, epsilon, "instancenorm"))


@layer_function("group_norm")
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: Any = 1e-06,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """`mean_close_to_zero` only allows a cheaper formula for the same variance."""
    with Frame("GroupNorm", locals()) as frame:
        sizes = sizes_of(frame.inputs)
        given, rank = [channels_axis, *reduction_axes], len(sizes)
        if not all(-rank <= at < rank for at in given) or len({at % rank for at in given}) < len(given):
            raise ValueError(
                f"The channel and reduction axes {given} must be distinct axes of {frame.inputs.shape}"
            )
        axis, *reduced = (at % rank for at in given)
        channels = known_size(frame.inputs.shape, axis)
        if channels % groups:
            raise ValueError(f"{channels} channels do not divide into {groups} groups")
        split, after = [groups, channels // groups], sizes[axis + 1 :]
        x = reshape(frame.inputs, [*sizes[:axis], *split, *after])
        beta, gamma = (
            None if vector is None else reshape(vector, split + [1] * len(after))
            for vector in _offset_and_scale(frame, [channels])
        )
        axes = [axis + 1, *(at + (at > axis) for at in reduced)]
        return frame.finish(reshape(_per_example(x, axes, beta, gamma, epsilon), sizes))


@layer_function("unit_norm")
def unit_norm(inputs: Any, dim: int, epsilon: Any = 1e-07, scope: Any = None) -> Tensor:
    with Frame("UnitNorm", locals()) as frame:
        x = frame.inputs
        if not 0 <= dim < (x.shape.ndims or 0):
            raise ValueError(f"dim must be an axis of shape {x.shape}, counted from the front, not {dim}")
        return x / math.sqrt(epsilon + reduce_sum(math.square(x), dim, True))


@export("contrib.layers.python.layers.layers.poincare_normalize")
def poincare_normalize(x: Any, axis: Any = 1, epsilon: Any = 1e-05, name: str | None = None) -> Tensor:
    """Shrinks vectors that lie outside the open unit ball into it."""
    with name_scope(name, "poincare_normalize", [x]) as scope:
        inverse_length = math.rsqrt(reduce_sum(math.square(x), axis, True))
        return raw.Mul(x, raw.Minimum((1.0 - epsilon) * inverse_length, 1.0), name=scope)
