"""The classes and functions of `tf.layers`, derived from the Keras layers.

Each class is its Keras class on `ScopedLayer`, with other defaults; each function builds one and applies it.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import Any

from graphkit.v1.api import export, export_as
from graphkit.v1.layers import convolution, core, noise, normalization, pooling, reshaping
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.layers.standard import arguments
from graphkit.v1.state import keras_initializers


def _parameter(name: str, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default)


def _bind(signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any], owner: str) -> dict[str, Any]:
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"tf.layers.{owner}: {error}") from None
    bound.apply_defaults()
    return arguments(bound.arguments)


def _scoped(
    keras: Any, added: Sequence[str] = ("trainable", "name"), without: Sequence[str] = (), **defaults: Any
) -> Any:
    """The `tf.layers` class for a Keras class. A kernel's initializer is by default the scope's."""
    given = inspect.signature(keras.__init__).parameters
    defaults = {"data_format": "channels_last", "trainable": True, "name": None, **defaults}
    parameters = [_parameter("self")]
    for name in dict.fromkeys([*list(given)[1:-1], *added]):
        default = defaults[name] if name in defaults else given[name].default
        if name.endswith("_initializer"):
            default = None if default == "glorot_uniform" else keras_initializers.get(default)
        if name not in without:
            parameters.append(_parameter(name, default))
    signature = Signature([*parameters, Parameter("kwargs", Parameter.VAR_KEYWORD)])

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given = _bind(signature, (self, *args), kwargs, keras.__name__)
        if given.get("strides", 1) is None:
            raise ValueError(f"The `strides` of tf.layers.{keras.__name__} cannot be None.")
        keras.__init__(self, **given)

    vars(__init__)["__signature__"] = signature
    members = {"__init__": __init__, "__module__": __name__, "__doc__": keras.__doc__}
    return export(f"layers.{keras.__name__}")(type(keras.__name__, (keras, ScopedLayer), members))


def _function(name: str, kind: Any, *, doc: str) -> Any:
    """The function that applies a new layer of a class; with weights, it takes `reuse`."""
    parameters = list(inspect.signature(kind.__init__).parameters.values())[1:-1]
    has_weights = any(parameter.name == "trainable" for parameter in parameters)
    signature = Signature([_parameter("inputs"), *parameters, *[_parameter("reuse", None)] * has_weights])

    def function(*args: Any, **kwargs: Any) -> Any:
        options = _bind(signature, args, kwargs, name)
        inputs = options.pop("inputs")
        if has_weights:
            options.update(_scope=options["name"], _reuse=options.pop("reuse"))
        return kind(**options)(inputs)

    vars(function)["__signature__"] = signature
    return export_as(f"layers.{name}", function, doc=doc)


def _pooling(keras: Any) -> Any:
    return _scoped(keras, ["name"], pool_size=Parameter.empty, strides=Parameter.empty)


Dense = _scoped(core.Dense)
Conv1D = _scoped(convolution.Conv1D)
Conv2D = _scoped(convolution.Conv2D)
Conv3D = _scoped(convolution.Conv3D)
Conv2DTranspose = _scoped(convolution.Conv2DTranspose, without=["output_padding", "dilation_rate"])
Conv3DTranspose = _scoped(convolution.Conv3DTranspose, without=["output_padding"])
SeparableConv1D = _scoped(convolution.SeparableConv1D)
SeparableConv2D = _scoped(convolution.SeparableConv2D)
Flatten = _scoped(reshaping.Flatten, [], data_format=None)

dense = _function(
    "dense",
    Dense,
    doc="`activation(inputs @ kernel + bias)` on the last axis, with new variables. There is no activation "
    "by default.",
)
conv1d = _function(
    "conv1d",
    Conv1D,
    doc="A convolution of `[batch, length, channels]`, with new variables. The defaults are valid padding "
    "and no activation.",
)
conv2d = _function(
    "conv2d",
    Conv2D,
    doc="A convolution of `[batch, height, width, channels]`, with new variables. The defaults are valid "
    "padding and no activation.",
)
conv3d = _function("conv3d", Conv3D, doc="A convolution of a batch of volumes, with new variables.")
conv2d_transpose = _function(
    "conv2d_transpose",
    Conv2DTranspose,
    doc="A transposed convolution with new variables, which enlarges images by `strides`.",
)
conv3d_transpose = _function(
    "conv3d_transpose",
    Conv3DTranspose,
    doc="A transposed convolution with new variables, which enlarges volumes by `strides`.",
)
separable_conv1d = _function(
    "separable_conv1d",
    SeparableConv1D,
    doc="Convolves each channel of a sequence alone, and then mixes the channels.",
)
separable_conv2d = _function(
    "separable_conv2d",
    SeparableConv2D,
    doc="Convolves each channel of an image alone, and then mixes the channels.",
)
max_pooling1d = _function(
    "max_pooling1d",
    _pooling(pooling.MaxPooling1D),
    doc="The maximum of each window of `[batch, length, channels]`.",
)
max_pooling2d = _function(
    "max_pooling2d",
    _pooling(pooling.MaxPooling2D),
    doc="The maximum of each window of `[batch, height, width, channels]`. `strides` has no default.",
)
max_pooling3d = _function(
    "max_pooling3d", _pooling(pooling.MaxPooling3D), doc="The maximum of each window of a batch of volumes."
)
average_pooling1d = _function(
    "average_pooling1d",
    _pooling(pooling.AveragePooling1D),
    doc="The mean of each window of `[batch, length, channels]`.",
)
average_pooling2d = _function(
    "average_pooling2d",
    _pooling(pooling.AveragePooling2D),
    doc="The mean of each window of `[batch, height, width, channels]`.",
)
average_pooling3d = _function(
    "average_pooling3d",
    _pooling(pooling.AveragePooling3D),
    doc="The mean of each window of a batch of volumes.",
)


@export("layers.Dropout")
class Dropout(noise.Dropout, ScopedLayer):
    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: Any = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(rate, noise_shape, seed, name=name, **kwargs)

    def call(self, inputs: Any, training: Any = False) -> Any:
        return super().call(inputs, training)


@export("layers.BatchNormalization")
class BatchNormalization(normalization.BatchNormalization, ScopedLayer):
    def _build_statistics(self, shape: list[int]) -> Any:
        if self._scope is None:
            return super()._build_statistics(shape)
        partitioner = self._scope.partitioner
        self._scope.set_partitioner(None)
        try:
            return super()._build_statistics(shape)
        finally:
            self._scope.set_partitioner(partitioner)

    def call(self, inputs: Any, training: Any = False) -> Any:
        return super().call(inputs, training)


@export("layers.flatten")
def flatten(inputs: Any, name: Any = None, data_format: str = "channels_last") -> Any:
    return Flatten(data_format, name=name)(inputs)


@export("layers.dropout")
def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: Any = None,
    training: Any = False,
    name: Any = None,
) -> Any:
    """Zeroes the share `rate` of the elements and scales the rest up.

    It does nothing unless `training` is true.
    """
    return Dropout(rate, noise_shape, seed, name)(inputs, training=training)


@export("layers.batch_normalization")
def batch_normalization(
    inputs: Any,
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
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_momentum: Any = 0.99,
    fused: Any = None,
    virtual_batch_size: Any = None,
    adjustment: Any = None,
) -> Any:
    """Normalizes by the batch's statistics if `training` is true, and else by their moving averages.

    Those change only if the ops in `GraphKeys.UPDATE_OPS` are run.
    """
    options = arguments(locals(), "inputs", "training", "reuse")
    return BatchNormalization(**options, _scope=name, _reuse=reuse)(inputs, training=training)
