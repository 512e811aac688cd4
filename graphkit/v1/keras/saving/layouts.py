"""Brings a layer's stored arrays from the layouts of Keras 1, Theano and cuDNN into the layer's own."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.layers import backend, tracking

_CONVOLUTIONS = ("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose", "ConvLSTM2D")
# Keras 1 kept a kernel, a recurrent kernel and a bias for each gate. This is their order in Keras 2.
_GATES_OF_KERAS_1 = {"GRU": (0, 1, 2), "LSTM": (0, 2, 1, 3), "ConvLSTM2D": (0, 2, 1, 3)}


def listed(layer: Any) -> list[Any]:
    """A layer's weights in the order of an HDF5 file."""
    return tracking.unique(layer.trainable_weights + layer.non_trainable_weights)


@export("python.keras.saving.hdf5_format.preprocess_weights_for_loading")
def converted(
    layer: Any, weights: Any, original_keras_version: Any = None, original_backend: Any = None
) -> list[Any]:
    """Arrays that fit no known layout are left as they are, for the caller to report."""
    kind, arrays, origin = type(layer).__name__, list(weights), (original_keras_version, original_backend)
    if not arrays:
        return arrays
    if kind == "Bidirectional":
        half = len(arrays) // 2
        halves = (layer.forward_layer, arrays[:half]), (layer.backward_layer, arrays[half:])
        return [array for one, own in halves for array in converted(one, own, *origin)]
    if kind == "TimeDistributed":
        return converted(layer.layer, arrays, *origin)
    if kind in ("Model", "Sequential"):
        return _of_model(layer, arrays, origin)
    if original_keras_version == "1":
        arrays = _from_keras_1(layer, kind, arrays)
    if kind in _CONVOLUTIONS:
        for at in range(min(_kernels(kind), len(arrays))):
            kernel = flipped(arrays[at]) if original_backend == "theano" else arrays[at]
            misfits = kernel.ndim == 4 and kernel.shape != tuple(layer.weights[at].shape.as_list())
            turned = kernel.transpose(3, 2, 0, 1) if misfits else kernel
            arrays[at] = turned if layer.weights[at].shape.is_compatible_with(turned.shape) else kernel
    return _for_device(kind, layer, arrays) if kind.removeprefix("CuDNN") in ("GRU", "LSTM") else arrays


def _kernels(kind: str) -> int:
    return 2 if kind == "ConvLSTM2D" else 1


def _of_model(model: Any, arrays: list[Any], origin: tuple[Any, Any]) -> list[Any]:
    variables = listed(model)
    if len(variables) != len(arrays):
        return arrays
    values = dict(zip(variables, arrays))
    for layer in model.layers:
        own = listed(layer)
        values.update(zip(own, converted(layer, [arrays[variables.index(each)] for each in own], *origin)))
    return list(values.values())


def _from_keras_1(layer: Any, kind: str, arrays: list[Any]) -> list[Any]:
    gates = _GATES_OF_KERAS_1.get(kind)
    if gates:
        if len(arrays) != 3 * len(gates):
            return arrays
        arrays = [np.concatenate([arrays[3 * gate + part] for gate in gates], -1) for part in range(3)]
    if kind not in _CONVOLUTIONS or arrays[0].ndim < 4:
        return arrays
    channels_first = layer.data_format == "channels_first"
    for at, kernel in enumerate(arrays[: _kernels(kind)]):
        if kind == "Conv1D":
            channels_first = (*kernel.shape[:2], kernel.shape[3]) != (layer.kernel_size[0], 1, layer.filters)
        if channels_first:  # Outputs, inputs, then space.
            kernel = np.moveaxis(kernel, (0, 1), (-1, -2))
        if kind == "Conv2DTranspose":
            kernel = kernel.swapaxes(-1, -2)
        arrays[at] = kernel[:, 0] if kind == "Conv1D" else kernel
    return arrays


def _for_device(kind: str, layer: Any, arrays: list[Any]) -> list[Any]:
    """To or from cuDNN, which transposes each gate's block and has a bias for each of the two kernels."""
    if len(arrays) != 3:
        return arrays
    gates, bias = 4 if kind.endswith("LSTM") else 3, arrays[2]
    is_cudnn, wants_cudnn = bias.shape == (2 * gates * layer.units,), kind.startswith("CuDNN")
    plain = (gates * layer.units,) if gates == 4 else (2, gates * layer.units)
    if is_cudnn == wants_cudnn or not (is_cudnn or bias.shape == plain):
        return arrays
    if is_cudnn:
        bias = bias.reshape(2, -1).sum(0) if gates == 4 else bias.reshape(2, -1)
    else:
        bias = np.tile(bias / 2, 2) if gates == 4 else bias.ravel()
    kernel, recurrent = (np.split(array, gates, axis=1) for array in arrays[:2])
    return [
        np.hstack([gate.T.reshape(gate.shape, order="F" if is_cudnn else "C") for gate in kernel]),
        np.hstack([gate.T for gate in recurrent]),
        bias,
    ]


@export("python.keras.utils.conv_utils.convert_kernel")
def flipped(kernel: Any) -> np.ndarray:
    """Theano convolves where TensorFlow correlates, so their kernels are mirror images in space."""
    kernel = np.asarray(kernel)
    if not 3 <= kernel.ndim <= 5:
        raise ValueError(f"A convolution's kernel has 3 to 5 axes, but this has shape {kernel.shape}")
    return np.flip(kernel, tuple(range(kernel.ndim - 2))).copy()


@export("keras.utils.convert_all_kernels_in_model")
def convert_all_kernels_in_model(model: Any) -> None:
    kernels = [layer.kernel for layer in model.layers if type(layer).__name__ in _CONVOLUTIONS[:4]]
    backend.batch_set_value(zip(kernels, map(flipped, backend.batch_get_value(kernels))))
