"""Dense and convolutional layers: weights, then biases or a normalizer, then an activation."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.layers.frame import Frame, channels_of, layer_function
from graphkit.v1.contrib.layers.initializing import XAVIER, ZEROS
from graphkit.v1.contrib.layers.utils import channel_dimension, last_dimension, two_element_tuple
from graphkit.v1.layers import scoped_layers
from graphkit.v1.nn import activations
from graphkit.v1.nn.activations import relu
from graphkit.v1.nn.convolution import depthwise_conv2d
from graphkit.v1.state.scopes import get_variable, variable_scope
from graphkit.v1.tensors.arrays import tile
from graphkit.v1.tensors.graphs import add_to_collections
from graphkit.v1.tensors.linalg import tensordot

_CONVOLUTIONS = {3: scoped_layers.Conv1D, 4: scoped_layers.Conv2D, 5: scoped_layers.Conv3D}


def _has_biases(frame: Frame) -> bool:
    return not frame["normalizer_fn"] and frame["biases_initializer"] is not None


def _apply(frame: Frame, kind: Any, kernels: Sequence[str] = ("kernel",), **options: Any) -> Tensor:
    """Runs a `tf.layers` class with the frame's initializers and regularizers."""
    for kernel in kernels:
        options.setdefault(f"{kernel.removesuffix('_kernel')}_initializer", frame["weights_initializer"])
        options[f"{kernel.removesuffix('_kernel')}_regularizer"] = frame["weights_regularizer"]
    layer = frame.layer(
        kind,
        use_bias=_has_biases(frame),
        bias_initializer=frame["biases_initializer"],
        bias_regularizer=frame["biases_regularizer"],
        dtype=frame.inputs.dtype.base_dtype,
        **options,
    )
    outputs = layer(frame.inputs)
    for kernel in kernels:
        frame.collect("weights", getattr(layer, kernel))
    frame.collect("biases", layer.bias)
    return frame.finish(outputs)


def _window(frame: Frame, dimensions: int | None) -> dict[str, Any]:
    return {
        "filters": frame["num_outputs"],
        "kernel_size": frame["kernel_size"],
        "strides": frame["stride"],
        "padding": frame["padding"],
        "data_format": channels_of(frame["data_format"], dimensions),
    }


@layer_function("fully_connected")
def fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """A dense layer on the last axis, with new variables.

    The default activation is ReLU: pass `activation_fn=None` for logits.
    """
    if not isinstance(num_outputs, numbers.Integral):
        raise ValueError(f"num_outputs must be an integer, not {num_outputs!r}")
    with Frame("fully_connected", locals(), adopts=True, renames=True) as frame:
        return _apply(frame, scoped_layers.Dense, units=num_outputs)


export_value("contrib.layers.linear", partial(fully_connected, activation_fn=None))
for _name in ("relu", "relu6", "elu"):
    export_value(
        f"contrib.layers.{_name}", partial(fully_connected, activation_fn=getattr(activations, _name))
    )


@layer_function("convolution")
def convolution(
    inputs: Any,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: Any = None,
    rate: Any = 1,
    activation_fn: Any = relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    conv_dims: Any = None,
) -> Tensor:
    with Frame("Conv", locals(), adopts=True, renames=True) as frame:
        ranks = list(_CONVOLUTIONS) if conv_dims is None else [conv_dims + 2]
        if frame.inputs.shape.ndims not in ranks:
            raise ValueError(
                f"This convolution takes inputs of rank {ranks}, not of shape {frame.inputs.shape}"
            )
        return _apply(
            frame, _CONVOLUTIONS[frame.inputs.shape.ndims], dilation_rate=rate, **_window(frame, None)
        )


def _convolution_of(dimensions: int) -> Any:
    def convolve(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: Any = None,
        rate: Any = 1,
        activation_fn: Any = relu,
        normalizer_fn: Any = None,
        normalizer_params: Any = None,
        weights_initializer: Any = XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = ZEROS,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> Tensor:
        arguments = dict(locals())
        return convolution(conv_dims=arguments.pop("dimensions", dimensions), **arguments)

    convolve.__name__ = convolve.__qualname__ = f"convolution{dimensions}d"
    convolve.__doc__ = (
        f"A {dimensions}-D convolution with new variables, a bias or `normalizer_fn`, and an activation. "
        "The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."
    )
    return layer_function(convolve.__name__)(convolve)


conv1d = _convolution_of(1)
conv2d = _convolution_of(2)
conv3d = _convolution_of(3)


def _transposed(dimensions: int, kind: Any, default_format: str) -> Any:
    def convolve(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str = default_format,
        activation_fn: Any = relu,
        normalizer_fn: Any = None,
        normalizer_params: Any = None,
        weights_initializer: Any = XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = ZEROS,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> Tensor:
        with Frame(f"Conv{dimensions}d_transpose", locals(), adopts=True, renames=True) as frame:
            return _apply(frame, kind, **_window(frame, dimensions))

    convolve.__name__ = convolve.__qualname__ = f"convolution{dimensions}d_transpose"
    return layer_function(convolve.__name__)(convolve)


conv2d_transpose = _transposed(2, scoped_layers.Conv2DTranspose, "NHWC")
conv3d_transpose = _transposed(3, scoped_layers.Conv3DTranspose, "NDHWC")


def _kernel(frame: Frame, name: str, *channels: int) -> Any:
    shape = [*two_element_tuple(frame["kernel_size"]), *channels]
    return frame.variable(name, shape, frame["weights_initializer"], frame["weights_regularizer"], "weights")


def _depthwise(frame: Frame, kernel: Any, data_format: str = "NHWC", rate: Any = 1) -> Tensor:
    steps = two_element_tuple(frame["stride"])
    strides = [1, 1, *steps] if data_format == "NCHW" else [1, *steps, 1]
    outputs = depthwise_conv2d(
        frame.inputs, kernel, strides, frame["padding"], two_element_tuple(rate), data_format=data_format
    )
    if _has_biases(frame):
        size = kernel.shape[2:].num_elements()
        biases = frame.variable("biases", [size], frame["biases_initializer"], frame["biases_regularizer"])
        outputs = activations.bias_add(outputs, biases, data_format)
    return frame.finish(outputs)


@layer_function("separable_convolution2d")
def separable_convolution2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: Any = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """Without `num_outputs`, the depthwise step alone."""
    with Frame("SeparableConv2d", locals(), adopts=True, renames=True) as frame:
        if num_outputs is None:
            channels = channel_dimension(frame.inputs.shape, channels_of(data_format), 4)
            kernel = _kernel(frame, "depthwise_weights", channels, depth_multiplier)
            return _depthwise(frame, kernel, data_format, rate)
        return _apply(
            frame,
            scoped_layers.SeparableConv2D,
            ["depthwise_kernel", "pointwise_kernel"],
            dilation_rate=two_element_tuple(rate),
            depth_multiplier=depth_multiplier,
            pointwise_initializer=weights_initializer
            if pointwise_initializer is None
            else pointwise_initializer,
            **_window(frame, 2),
        )


@layer_function("convolution2d_in_plane")
def convolution2d_in_plane(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    activation_fn: Any = relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """Applies one kernel to each channel."""
    with Frame("ConvInPlane", locals()) as frame:
        channels = last_dimension(frame.inputs.shape, 4)
        return _depthwise(frame, tile(_kernel(frame, "weights", 1, 1), [1, 1, channels, 1]))


@layer_function("bias_add")
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = ZEROS,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    with Frame("BiasAdd", locals()) as frame:
        size = channel_dimension(frame.inputs.shape, channels_of(data_format))
        biases = frame.variable("biases", [size], initializer, regularizer)
        return frame.finish(activations.bias_add(frame.inputs, biases, data_format))


@export("contrib.layers.legacy_fully_connected")
def legacy_fully_connected(
    x: Any,
    num_output_units: int,
    activation_fn: Any = None,
    weight_init: Any = XAVIER,
    bias_init: Any = ZEROS,
    name: str | None = None,
    weight_collections: Any = (GraphKeys.WEIGHTS,),
    bias_collections: Any = (GraphKeys.BIASES,),
    output_collections: Any = (GraphKeys.ACTIVATIONS,),
    trainable: bool = True,
    weight_regularizer: Any = None,
    bias_regularizer: Any = None,
) -> Tensor:
    with variable_scope(name, "fully_connected", [x]):
        x = convert_to_tensor(x)

        def variable(name: str, shape: list[int], initializer: Any, regularizer: Any, keys: Any) -> Any:
            keys = list(dict.fromkeys([*(keys or ()), GraphKeys.GLOBAL_VARIABLES]))
            return get_variable(name, shape, x.dtype.base_dtype, initializer, regularizer, trainable, keys)

        shape = [last_dimension(x.shape, 2), num_output_units]
        y = tensordot(x, variable("weights", shape, weight_init, weight_regularizer, weight_collections), 1)
        if bias_init is not None:
            y = activations.bias_add(
                y, variable("bias", shape[1:], bias_init, bias_regularizer, bias_collections)
            )
        y = y if activation_fn is None else activation_fn(y)
        add_to_collections({*(output_collections or ()), GraphKeys.ACTIVATIONS}, y)
        return y


export_value("contrib.layers.legacy_linear", partial(legacy_fully_connected, activation_fn=None))
export_value("contrib.layers.legacy_relu", partial(legacy_fully_connected, activation_fn=relu))
