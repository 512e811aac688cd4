"""Batch and layer normalization."""

from __future__ import annotations

import functools
import numbers
import operator
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import beside, control_dependencies, name_scope, unit
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.layers import backend, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer, known_size, same_shape
from graphkit.v1.nn import normalization as nn
from graphkit.v1.state import assignments
from graphkit.v1.tensors import arithmetic, arrays, indexing, math, reductions


def positive_axes(axis: Any, rank: int | None, layer: Layer) -> list[int]:
    if not rank:
        raise ValueError(f"Layer {layer.name} needs an input of known rank (at {user_line()})")
    given = list(axis) if isinstance(axis, (list, tuple)) else [axis]
    axes = [operator.index(a) % rank for a in given if -rank <= a < rank]
    if len(set(axes)) != len(given):
        raise ValueError(f"Invalid or repeated axis {axis} for an input of rank {rank} in layer {layer.name}")
    return axes


def _if_training(flag: bool | Tensor, value: Any, otherwise: Any) -> Any:
    """One of two small tensors, chosen without a branch."""
    if isinstance(flag, bool):
        return value if flag else otherwise
    return indexing.where(flag, value, otherwise)


def _then(scale: Any, offset: Any, next_scale: Any, next_offset: Any) -> tuple[Any, Any]:
    """Two affine maps as one. The second may lack either part."""
    if next_scale is not None:
        scale, offset = scale * next_scale, offset * next_scale
    return scale, offset if next_offset is None else offset + next_offset


@keras_layer
class BatchNormalization(Standard):
    """With a fed `training` flag the updates are still plain assigns, which change nothing when it is off."""

    axis: Any
    fused: bool
    _is_traced = True
    compute_output_shape = same_shape

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: Any = 0.99,
        fused: Any = None,
        trainable: bool = True,
        virtual_batch_size: Any = None,
        adjustment: Any = None,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, trainable=trainable, **kwargs)
        self._configure(locals(), renorm_clipping=renorm_clipping or {}, fused=fused is None or fused)
        if not isinstance(axis, (numbers.Integral, list, tuple)):
            raise TypeError(f"`axis` must be an int or a list of them, got {axis!r}")
        if renorm and set(self.renorm_clipping) - {"rmax", "rmin", "dmax"}:
            raise ValueError(
                f"renorm_clipping may hold only 'rmax', 'rmin' and 'dmax', got {renorm_clipping}"
            )
        self.supports_masking = True

    def get_config(self) -> dict[str, Any]:
        if self.adjustment is not None:
            raise UnsupportedError(f"The `adjustment` function of layer {self.name} cannot be saved")
        unused = {"fused", "adjustment"}
        unused |= set() if self.renorm else {"renorm", "renorm_clipping", "renorm_momentum"}
        unused |= {"virtual_batch_size"} if self.virtual_batch_size is None else set()
        return {key: value for key, value in super().get_config().items() if key not in unused}

    @property
    def _param_dtype(self) -> Any:
        return dtypes.float32 if self.dtype in (None, "float16", "bfloat16") else dtypes.as_dtype(self.dtype)

    def build(self, input_shape: Any) -> None:
        rank = TensorShape(input_shape).rank
        self.axis = positive_axes(self.axis, rank, self)
        virtual = self.virtual_batch_size is not None
        if virtual and (self.virtual_batch_size <= 0 or 0 in self.axis or self.adjustment):
            raise ValueError(
                "virtual_batch_size must be positive, and goes with neither axis 0 nor `adjustment`."
            )
        special = virtual or self.renorm or self.adjustment is not None
        self.fused = bool(self.fused) and rank == 4 and self.axis in ([1], [3]) and not special
        sizes = {axis: known_size(self, input_shape, axis) for axis in self.axis}
        self.input_spec = InputSpec(ndim=rank, axes=sizes)
        shape = [sizes.get(axis, 1) for axis in range(rank)]
        if virtual:
            shape.insert(1, 1)
        elif len(sizes) == 1:
            shape = list(sizes.values())
        exact = {"dtype": self._param_dtype, "experimental_autocast": False}
        self.gamma = self._weight("gamma", shape, **exact) if self.scale else None
        self.beta = self._weight("beta", shape, **exact) if self.center else None
        self._build_statistics(shape)
        self.built = True

    def _build_statistics(self, shape: list[int]) -> None:
        def statistic(name: str, initializer: Any) -> Any:
            exact = {"dtype": self._param_dtype, "experimental_autocast": False}
            return self.add_weight(name=name, shape=shape, initializer=initializer, trainable=False, **exact)

        def stddev(*args: Any, **kwargs: Any) -> Any:
            return math.sqrt(self.moving_variance_initializer(*args, **kwargs))

        self.moving_mean = statistic("moving_mean", self.moving_mean_initializer)
        self.moving_variance = statistic("moving_variance", self.moving_variance_initializer)
        if self.renorm:
            self.moving_stddev = statistic("moving_stddev", stddev)
            self.renorm_mean = statistic("renorm_mean", self.moving_mean_initializer)
            self.renorm_stddev = statistic("renorm_stddev", stddev)

    def _average(self, variable: Any, value: Any, momentum: Any, flag: bool | Tensor) -> Tensor:
        with name_scope("AssignMovingAvg") as scope, beside(variable):
            decay = arrays.cast(1.0 - momentum, self._param_dtype)
            step = (variable - arrays.cast(value, self._param_dtype)) * decay
            if flag is not True:
                step = _if_training(flag, step, arrays.zeros_like(step))
            return assignments.assign_sub(variable, step, name=scope)

    def _track(self, mean: Any, variance: Any, flag: bool | Tensor) -> None:
        """The updates are functions, which an eager call of a frozen layer leaves out."""
        self.add_update(lambda: self._average(self.moving_mean, mean, self.momentum, flag))
        self.add_update(lambda: self._average(self.moving_variance, variance, self.momentum, flag))

    def call(self, inputs: Any, training: Any = None) -> Any:
        flag = backend.training_flag(training)
        with unit("batch_norm", [inputs]):
            if self.fused:
                return self._fused(inputs, flag)
            if self.virtual_batch_size is None:
                return self._plain(inputs, self.axis, flag)
            rest = arrays.sizes_of(inputs)[1:]
            groups = arrays.reshape(inputs, [self.virtual_batch_size, -1, *rest])
            return arrays.reshape(self._plain(groups, [axis + 1 for axis in self.axis], flag), [-1, *rest])

    def _fused(self, inputs: Any, flag: bool | Tensor) -> Tensor:
        shape, dtype = self.moving_mean.shape, self._param_dtype
        gamma = self.gamma if self.scale else arrays.ones(shape, dtype)
        beta = self.beta if self.center else arrays.zeros(shape, dtype)
        normalize = functools.partial(
            nn.fused_batch_norm,
            inputs,
            gamma,
            beta,
            epsilon=self.epsilon,
            data_format="NCHW" if self.axis == [1] else "NHWC",
        )
        outputs, mean, variance = backend.in_train_phase(
            normalize, lambda: normalize(self.moving_mean, self.moving_variance, is_training=False), flag
        )
        if flag is not False:
            self._track(mean, variance, flag)
        return outputs

    def _plain(self, inputs: Any, axes: list[int], flag: bool | Tensor) -> Tensor:
        rank, virtual = inputs.shape.rank, self.virtual_batch_size is not None
        mean, variance, scale, offset = self.moving_mean, self.moving_variance, self.gamma, self.beta

        def spread(value: Any) -> Any:
            if value is None or value.get_shape().rank != 1 or axes == [rank - 1]:
                return value
            return arrays.reshape(value, [-1 if axis == axes[0] else 1 for axis in range(rank)])

        scale, offset = spread(scale), spread(offset)
        if flag is not False:
            if self.adjustment:
                factor, shift = self.adjustment(arrays.shape(inputs))
                factor = _if_training(flag, factor, arrays.ones_like(factor))
                scale, offset = _then(
                    factor, _if_training(flag, shift, arrays.zeros_like(shift)), scale, offset
                )
            reduced = [axis for axis in range(rank) if axis not in axes and not (virtual and axis == 1)]
            moments = nn.moments(
                arrays.cast(inputs, self._param_dtype), reduced, keep_dims=virtual or len(axes) > 1
            )
            seen: Any = moments
            if virtual:
                seen = tuple(reductions.reduce_mean(moment, 1, keepdims=True) for moment in moments)
                mean, variance = (moving + arrays.zeros_like(moments[0]) for moving in (mean, variance))
            mean, variance = _if_training(flag, moments[0], mean), _if_training(flag, moments[1], variance)
            if self.renorm:
                r, d = self._renormalize(seen[0], seen[1], flag)
                scale, offset = _then(spread(r), spread(d), scale, offset)
            else:
                self._track(seen[0], seen[1], flag)
        mean, variance, offset, scale = [
            None if value is None else arrays.cast(value, inputs.dtype)
            for value in (spread(mean), spread(variance), offset, scale)
        ]
        outputs = nn.batch_normalization(inputs, mean, variance, offset, scale, self.epsilon)
        outputs.set_shape(inputs.shape)
        return outputs

    def _renormalize(self, mean: Any, variance: Any, flag: bool | Tensor) -> tuple[Tensor, Tensor]:
        """Add batch renormalization's updates, and give its corrections of scale and offset."""
        stddev = math.sqrt(variance + self.epsilon)
        usual = arithmetic.maximum(self.renorm_stddev, self.epsilon**0.5)
        r, d = stddev / usual, (mean - self.renorm_mean) / usual
        with control_dependencies([r, d]):
            tracked = [
                self._average(self.renorm_mean, mean, self.renorm_momentum, flag),
                self._average(self.renorm_stddev, stddev, self.renorm_momentum, flag),
            ]

        def track_variance() -> Tensor:
            moving = self._average(self.moving_stddev, stddev, self.momentum, flag)
            squared = _if_training(
                flag, arithmetic.maximum(moving * moving - self.epsilon, 0.0), self.moving_variance
            )
            return assignments.assign(self.moving_variance, squared, name="AssignNewValue")

        with control_dependencies(tracked):
            self.add_update(lambda: self._average(self.moving_mean, mean, self.momentum, flag))
            self.add_update(track_variance)
        rmin, rmax, dmax = (self.renorm_clipping.get(key) for key in ("rmin", "rmax", "dmax"))
        r = r if rmin is None else arithmetic.maximum(r, rmin)
        r = r if rmax is None else arithmetic.minimum(r, rmax)
        d = d if dmax is None else arithmetic.minimum(arithmetic.maximum(d, -dmax), dmax)
        r, d = _if_training(flag, r, arrays.ones_like(r)), _if_training(flag, d, arrays.zeros_like(d))
        return arrays.stop_gradient(r, name="renorm_r"), arrays.stop_gradient(d, name="renorm_d")


# TensorFlow 1.13 wrote these names into files.
serialization.LAYERS.update(BatchNormalizationV1=BatchNormalization, BatchNormalizationV2=BatchNormalization)


@keras_layer
class LayerNormalization(Standard):
    axis: Any
    _is_traced = True
    compute_output_shape = same_shape

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, trainable=trainable, **kwargs)
        self._configure(locals())
        if not isinstance(axis, (numbers.Integral, list, tuple)):
            raise ValueError(f"`axis` must be an int or a list of them, got {axis!r}")
        self.supports_masking = True

    def build(self, input_shape: Any) -> None:
        self.axis = positive_axes(self.axis, TensorShape(input_shape).rank, self)
        shape = [known_size(self, input_shape, axis) for axis in self.axis]
        self.gamma = self._weight("gamma", shape) if self.scale else None
        self.beta = self._weight("beta", shape) if self.center else None
        self.built = True

    def call(self, inputs: Any) -> Any:
        shape = [size if axis in self.axis else 1 for axis, size in enumerate(inputs.shape.as_list())]
        last_only = self.axis == [len(shape) - 1]
        beta, gamma = (
            weight if weight is None or last_only else arrays.reshape(weight, shape)
            for weight in (self.beta, self.gamma)
        )
        with unit("layer_norm", [inputs]):
            mean, variance = nn.moments(inputs, self.axis, keep_dims=True)
            return nn.batch_normalization(inputs, mean, variance, beta, gamma, self.epsilon)
