"""Layers that pool, drop or rearrange, and the two that chain layers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.framework.argument_scopes import add_arg_scope
from graphkit.v1.contrib.layers.frame import Frame, channels_of, layer_function
from graphkit.v1.contrib.layers.utils import (
    collect_named_outputs,
    known_size,
    last_dimension,
    n_positive_integers,
)
from graphkit.v1.layers import pooling as pooling_layers
from graphkit.v1.layers import scoped_layers
from graphkit.v1.nn import activations, pooling
from graphkit.v1.state import initializers
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import identity, reshape, sizes_of, transpose
from graphkit.v1.tensors.gradients import custom_gradient
from graphkit.v1.tensors.indexing import gather_nd, one_hot, where
from graphkit.v1.tensors.reductions import reduce_max, reduce_sum


def _pooling(name: str, default_name: str, kind: Any, default_format: str, *, doc: str) -> Any:
    def pool(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str = default_format,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Tensor:
        channels = channels_of(data_format, len(default_format) - 2)
        with name_scope(scope, default_name, [inputs]) as opened:
            outputs = kind(kernel_size, stride, padding, channels, name=name).call(convert_to_tensor(inputs))
            return collect_named_outputs(outputs_collections, opened, outputs)

    pool.__name__ = pool.__qualname__ = name
    pool.__doc__ = doc
    return layer_function(name)(pool)


max_pool2d = _pooling(
    "max_pool2d",
    "MaxPool2D",
    pooling_layers.MaxPooling2D,
    "NHWC",
    doc="The maximum of each window of a batch of images. The defaults are a stride of 2 and VALID padding.",
)
max_pool3d = _pooling(
    "max_pool3d",
    "MaxPool3D",
    pooling_layers.MaxPooling3D,
    "NDHWC",
    doc="The maximum of each window of a batch of volumes, at a stride of 2 by default.",
)
avg_pool2d = _pooling(
    "avg_pool2d",
    "AvgPool2D",
    pooling_layers.AveragePooling2D,
    "NHWC",
    doc="The mean of each window of a batch of images. The defaults are a stride of 2 and VALID padding.",
)
avg_pool3d = _pooling(
    "avg_pool3d",
    "AvgPool3D",
    pooling_layers.AveragePooling3D,
    "NDHWC",
    doc="The mean of each window of a batch of volumes, at a stride of 2 by default.",
)


@export("contrib.slim.pool")
@add_arg_scope
def pool(
    inputs: Any,
    kernel_size: Any,
    pooling_type: str,
    padding: str = "VALID",
    data_format: Any = None,
    dilation_rate: Any = 1,
    stride: Any = 1,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:
    with name_scope(scope, f"{pooling_type.lower()}_pool", [inputs]) as opened:
        x = convert_to_tensor(inputs)
        if (x.shape.ndims or 0) < 3:
            raise ValueError(f"pool needs a known rank of at least 3, but the input has shape {x.shape}")
        window, rates, strides = (
            n_positive_integers(len(x.shape) - 2, value) for value in (kernel_size, dilation_rate, stride)
        )
        outputs = pooling.pool(x, window, pooling_type, padding, rates, strides, opened, data_format)
        return collect_named_outputs(outputs_collections, opened, outputs)


@layer_function("dropout")
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: Any = None,
) -> Tensor:
    """Keeps the share `keep_prob` of the elements, and scales them up.

    It is on unless `is_training` is false.
    """
    with Frame("Dropout", locals()) as frame:
        layer = frame.layer(scoped_layers.Dropout, rate=1 - keep_prob, noise_shape=noise_shape, seed=seed)
        return frame.finish(layer(frame.inputs, training=is_training))


@layer_function("flatten")
def flatten(inputs: Any, outputs_collections: Any = None, scope: Any = None) -> Tensor:
    """Reshapes to `[batch, features]`, joining all axes but the first."""
    with name_scope(scope, "Flatten", [inputs]) as opened:
        outputs = scoped_layers.Flatten()(convert_to_tensor(inputs))
        return collect_named_outputs(outputs_collections, opened, outputs)


@layer_function("one_hot_encoding")
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:
    with name_scope(scope, "OneHotEncoding", [labels, num_classes]) as opened:
        return collect_named_outputs(
            outputs_collections, opened, one_hot(labels, num_classes, on_value, off_value)
        )


@layer_function("softmax")
def softmax(logits: Any, scope: Any = None) -> Tensor:
    with variable_scope(scope, "softmax", [logits]):
        # Published graphs are cut at the second reshape, by its name.
        rows = activations.softmax(reshape(logits, [-1, last_dimension(logits.shape, 2)]))
        outputs = reshape(rows, arrays.shape(logits))
        outputs.set_shape(logits.shape)
        return outputs


@layer_function("spatial_softmax")
def spatial_softmax(
    features: Any,
    temperature: Any = None,
    name: str | None = None,
    variables_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
) -> Tensor:
    """For each channel, the expected row and column under a softmax over the image, each from -1 to 1."""
    with Frame("spatial_softmax", {**locals(), "inputs": features, "scope": name}) as frame:
        x = (
            frame.inputs
            if channels_of(data_format) == "channels_first"
            else transpose(frame.inputs, [0, 3, 1, 2])
        )
        channels, (_, _, height, width) = known_size(x.shape, 1, 4), sizes_of(x)
        start = initializers.Constant(1.0 if temperature is None else temperature)
        rows = reshape(x, [-1, height * width]) / frame.variable("temperature", (), start)
        weights = reshape(activations.softmax(rows), [-1, height, width])
        points = [
            reduce_sum(reduce_sum(weights, other) * math.linspace(-1.0, 1.0, size), 1)
            for other, size in ((2, height), (1, width))
        ]
        return reshape(arrays.stack(points, 1), [-1, channels * 2])


@layer_function("maxout")
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Tensor:
    with Frame("MaxOut", locals()) as frame:
        channels, sizes = known_size(frame.inputs.shape, axis), sizes_of(frame.inputs)
        if channels % num_units:
            raise ValueError(f"{channels} channels do not divide into {num_units} units")
        sizes[axis] = num_units
        return reduce_max(reshape(frame.inputs, [*sizes, channels // num_units]), -1)


@layer_function("dense_to_sparse")
def dense_to_sparse(
    tensor: Any, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None
) -> SparseTensor:
    with Frame("dense_to_sparse", {**locals(), "inputs": tensor}) as frame:
        x = frame.inputs
        indices = where(raw.NotEqual(x, eos_token))
        return frame.finish(
            SparseTensor(indices, gather_nd(x, indices), arrays.shape(x, out_type=dtypes.int64))
        )


@layer_function("images_to_sequence")
def images_to_sequence(
    inputs: Any, data_format: str = "NHWC", outputs_collections: Any = None, scope: Any = None
) -> Tensor:
    """Each row of each image as a sequence of its pixels, time first."""
    with name_scope(scope, "ImagesToSequence", [inputs]) as opened:
        x = transpose(inputs, [3, 0, 2, 1] if channels_of(data_format) == "channels_first" else [2, 0, 1, 3])
        width, batch, height, depth = sizes_of(x)
        return collect_named_outputs(outputs_collections, opened, reshape(x, [width, batch * height, depth]))


@layer_function("sequence_to_images")
def sequence_to_images(
    inputs: Any,
    height: int,
    output_data_format: str = "channels_last",
    outputs_collections: Any = None,
    scope: Any = None,
) -> Tensor:
    with name_scope(scope, "SequenceToImages", [inputs]) as opened:
        width, _, depth = sizes_of(convert_to_tensor(inputs))
        order = [1, 3, 2, 0] if output_data_format == "channels_first" else [1, 2, 0, 3]
        outputs = transpose(reshape(inputs, [width, -1, height, depth]), order)
        return collect_named_outputs(outputs_collections, opened, outputs)


@export("contrib.layers.scale_gradient")
def scale_gradient(inputs: Any, gradient_multiplier: Any) -> Tensor:
    scaled = custom_gradient(lambda x: (identity(x), lambda g: g * gradient_multiplier))
    return scaled(convert_to_tensor(inputs))


def _chain(
    default_name: str,
    inputs: Any,
    layer: Any,
    calls: Iterable[Sequence[Any]],
    scope: Any = None,
    **kwargs: Any,
) -> Any:
    named = layer if hasattr(layer, "__name__") else getattr(layer, "func", None)
    stem = getattr(named, "__name__", default_name.lower()) if scope is None else scope
    with variable_scope(scope, default_name, [inputs]):
        outputs = convert_to_tensor(inputs)
        for count, args in enumerate(calls, 1):
            outputs = layer(outputs, *args, scope=f"{stem}_{count}", **kwargs)
        return outputs


@export("contrib.layers.repeat")
def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Applies a layer function several times in a row, each time with new variables in a numbered scope."""
    return _chain("Repeat", inputs, layer, [args] * repetitions, **kwargs)


@export("contrib.layers.stack")
def stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    if not isinstance(stack_args, (list, tuple)):
        raise ValueError(f"stack_args must be a list with an item for each layer, not {stack_args!r}")
    calls = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _chain("Stack", inputs, layer, calls, **kwargs)
