"""Convolutions, pools, normalization, dropout and CTC."""

from __future__ import annotations

import itertools
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.keras.backend.layout import temporal_padding
from graphkit.v1.keras.backend.values import internal, public, seed_or_drawn
from graphkit.v1.layers import spatial
from graphkit.v1.layers.config import data_format_or_default, epsilon
from graphkit.v1.layers.convolution import add_bias, convolve
from graphkit.v1.nn import convolution, ctc, normalization, pooling
from graphkit.v1.nn.dropout import dropout as nn_dropout
from graphkit.v1.tensors import arrays, indexing, linalg, math, sorting
from graphkit.v1.tensors.sparse import sparse_tensor_to_dense


def _options(strides: Any, padding: str, data_format: Any) -> dict[str, Any]:
    """The arguments that `tf.nn` takes, from those that Keras does."""
    data_format = data_format_or_default(data_format)
    return {
        "strides": spatial.in_layout(data_format, 1, strides, 1),
        "padding": padding.upper(),
        "data_format": spatial.convert_data_format(data_format, len(strides) + 2),
    }


def _convolved(x: Any, kernel: Any, rank: int, strides: Any, padding: str, layout: Any, rate: Any) -> Tensor:
    strides = spatial.normalize_tuple(strides, rank, "strides")
    rate = spatial.normalize_tuple(rate, rank, "dilation_rate")
    return convolve(x, kernel, strides, padding, data_format_or_default(layout), rate)


@public
def conv1d(
    x: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Tensor:
    if padding == "causal":
        (rate,) = spatial.normalize_tuple(dilation_rate, 1, "dilation_rate")
        x, padding = temporal_padding(x, (rate * (int(kernel.shape[0]) - 1), 0)), "valid"
    return _convolved(x, kernel, 1, strides, padding, data_format, dilation_rate)


@public
def conv2d(
    x: Any,
    kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    return _convolved(x, kernel, 2, strides, padding, data_format, dilation_rate)


@public
def conv3d(
    x: Any,
    kernel: Any,
    strides: Any = (1, 1, 1),
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = (1, 1, 1),
) -> Tensor:
    return _convolved(x, kernel, 3, strides, padding, data_format, dilation_rate)


def _with_batch(output_shape: Any, x: Any) -> Any:
    if isinstance(output_shape, (list, tuple)) and output_shape[0] is None:
        return [arrays.shape(x)[0], *output_shape[1:]]
    return output_shape


@public
def conv2d_transpose(
    x: Any,
    kernel: Any,
    output_shape: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    dilations = spatial.in_layout(data_format_or_default(data_format), 1, dilation_rate, 1)
    return convolution.conv2d_transpose(
        x,
        kernel,
        _with_batch(output_shape, x),
        dilations=dilations,
        **_options(strides, padding, data_format),
    )


@internal
def conv3d_transpose(
    x: Any,
    kernel: Any,
    output_shape: Any,
    strides: Any = (1, 1, 1),
    padding: str = "valid",
    data_format: Any = None,
) -> Tensor:
    options = _options(strides, padding, data_format)
    return convolution.conv3d_transpose(x, kernel, _with_batch(output_shape, x), **options)


@public
@internal
def depthwise_conv2d(
    x: Any,
    depthwise_kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    options = _options(strides, padding, data_format)
    return convolution.depthwise_conv2d(x, depthwise_kernel, rate=dilation_rate, **options)


@public
def separable_conv2d(
    x: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    spread = depthwise_conv2d(x, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv2d(spread, pointwise_kernel, data_format=data_format)


@internal
def local_conv(
    inputs: Any, kernel: Any, kernel_size: Any, strides: Any, output_shape: Any, data_format: Any = None
) -> Tensor:
    """A convolution whose kernel holds one matrix for each place in the output."""
    data_format = data_format_or_default(data_format)
    inputs, kernel = convert_to_tensor(inputs), convert_to_tensor(kernel)
    _, features, channels = kernel.shape.as_list()
    patches = []
    for place in itertools.product(*map(range, output_shape)):
        window = [slice(at * step, at * step + size) for at, step, size in zip(place, strides, kernel_size)]
        patch = inputs[tuple(spatial.in_layout(data_format, slice(None), window, slice(None)))]
        patches.append(arrays.reshape(patch, [-1, features]))
    rank = len(output_shape)
    products = arrays.reshape(linalg.matmul(arrays.stack(patches), kernel), [*output_shape, -1, channels])
    return arrays.transpose(products, spatial.in_layout(data_format, rank, range(rank), rank + 1))


@public
def local_conv1d(inputs: Any, kernel: Any, kernel_size: Any, strides: Any, data_format: Any = None) -> Tensor:
    return local_conv(inputs, kernel, kernel_size, strides, [int(kernel.shape[0])], data_format)


@public
def local_conv2d(
    inputs: Any, kernel: Any, kernel_size: Any, strides: Any, output_shape: Any, data_format: Any = None
) -> Tensor:
    return local_conv(inputs, kernel, kernel_size, strides, output_shape, data_format)


def _pooled(pools: dict[str, Any], mode: str, x: Any, size: Any, strides: Any, *layout: Any) -> Tensor:
    if mode not in pools:
        raise ValueError(f"pool_mode must be 'max' or 'avg', got {mode!r}")
    return pools[mode](x, _options(size, *layout)["strides"], **_options(strides, *layout))


@public
def pool2d(
    x: Any,
    pool_size: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: Any = None,
    pool_mode: str = "max",
) -> Tensor:
    pools = {"max": pooling.max_pool, "avg": pooling.avg_pool}
    return _pooled(pools, pool_mode, x, pool_size, strides, padding, data_format)


@public
def pool3d(
    x: Any,
    pool_size: Any,
    strides: Any = (1, 1, 1),
    padding: str = "valid",
    data_format: Any = None,
    pool_mode: str = "max",
) -> Tensor:
    pools = {"max": pooling.max_pool3d, "avg": pooling.avg_pool3d}
    return _pooled(pools, pool_mode, x, pool_size, strides, padding, data_format)


@public
def bias_add(x: Any, bias: Any, data_format: Any = None) -> Tensor:
    x, bias = convert_to_tensor(x), convert_to_tensor(bias)
    data_format = data_format_or_default(data_format)
    if len(bias.shape) == 1:
        return add_bias(x, bias, data_format if len(x.shape) > 2 else "channels_last")
    if len(bias.shape) != len(x.shape) - 1:
        raise ValueError(f"A bias of shape {bias.shape} cannot be added to a tensor of shape {x.shape}")
    *space, channels = bias.shape.as_list()
    return x + arrays.reshape(bias, spatial.in_layout(data_format, 1, space, channels))


@public
def batch_normalization(
    x: Any, mean: Any, var: Any, beta: Any, gamma: Any, axis: int = -1, epsilon: float = 1e-3
) -> Tensor:
    x = convert_to_tensor(x)
    statistics = [mean, var, beta, gamma]
    if x.spec.rank == 4 and axis in (1, -3):
        statistics = [None if each is None else arrays.reshape(each, [-1, 1, 1]) for each in statistics]
    mean, var, beta, gamma = statistics
    return normalization.batch_normalization(x, mean, var, beta, gamma, epsilon)


@public
def normalize_batch_in_training(
    x: Any, gamma: Any, beta: Any, reduction_axes: Any, epsilon: float = 1e-3
) -> tuple[Tensor, ...]:
    x, axes = convert_to_tensor(x), list(reduction_axes)
    sizes = arrays.sizes_of(x)
    if len(sizes) == 4 and axes == [0, 1, 2]:  # The fused form gives the unbiased variance.
        gamma = arrays.ones(sizes[-1:], x.dtype) if gamma is None else gamma
        beta = arrays.zeros(sizes[-1:], x.dtype) if beta is None else beta
        return tuple(normalization.fused_batch_norm(x, gamma, beta, epsilon=epsilon))
    with unit("batch_norm", [x]):
        moments = normalization.moments(x, axes)
        kept = [1 if axis in axes else size for axis, size in enumerate(sizes)]
        mean, var, beta, gamma = (
            None if each is None else arrays.reshape(each, kept) for each in (*moments, beta, gamma)
        )
        return normalization.batch_normalization(x, mean, var, beta, gamma, epsilon), *moments


@public
def dropout(x: Any, level: Any, noise_shape: Any = None, seed: Any = None) -> Tensor:
    return nn_dropout(x, rate=level, noise_shape=noise_shape, seed=seed_or_drawn(seed))


@public
def in_top_k(predictions: Any, targets: Any, k: Any) -> Tensor:
    return sorting.in_top_k(predictions, targets, k)


@public
def ctc_label_dense_to_sparse(labels: Any, label_lengths: Any) -> SparseTensor:
    lengths = arrays.reshape(label_lengths, [-1])
    indices = indexing.where(indexing.sequence_mask(lengths, arrays.shape(labels)[1]))
    size = arrays.shape(labels, out_type=dtypes.int64)
    return SparseTensor(indices, indexing.gather_nd(labels, indices), size)


def _time_major_logits(y_pred: Any) -> Tensor:
    return math.log(arrays.transpose(y_pred, [1, 0, 2]) + epsilon())


@public
def ctc_batch_cost(y_true: Any, y_pred: Any, input_length: Any, label_length: Any) -> Tensor:
    steps, lengths = (
        arrays.cast(arrays.squeeze(x, [-1]), dtypes.int32) for x in (input_length, label_length)
    )
    labels = ctc_label_dense_to_sparse(arrays.cast(y_true, dtypes.int32), lengths)
    return arrays.expand_dims(ctc.ctc_loss(labels, _time_major_logits(y_pred), steps), 1)


@public
def ctc_decode(
    y_pred: Any, input_length: Any, greedy: bool = True, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Tensor], Tensor]:
    given = _time_major_logits(y_pred), arrays.cast(input_length, dtypes.int32)
    if greedy:
        paths, scores = ctc.ctc_greedy_decoder(*given)
    else:
        paths, scores = ctc.ctc_beam_search_decoder(*given, beam_width, top_paths)
    return [sparse_tensor_to_dense(path, -1) for path in paths], scores
