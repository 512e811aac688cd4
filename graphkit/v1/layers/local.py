"""Convolutions whose weights are not shared between positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.v1.layers import spatial
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer, known_size
from graphkit.v1.tensors import arrays, indexing, linalg


class _LocallyConnected(Standard):
    """The three implementations compute alike here, but each keeps its own layout of the kernel."""

    def __init__(self, rank: int, settings: dict[str, Any]) -> None:
        super().__init__(**settings["kwargs"])
        self.rank = rank
        self._configure(
            settings,
            kernel_size=spatial.normalize_tuple(settings["kernel_size"], rank, "kernel_size"),
            strides=spatial.normalize_tuple(settings["strides"], rank, "strides"),
            padding=spatial.normalize_padding(settings["padding"]),
            data_format=spatial.normalize_data_format(settings["data_format"]),
        )
        if self.implementation not in (1, 2, 3):
            raise ValueError(f"implementation must be 1, 2 or 3, got {self.implementation!r}")
        if self.padding not in (("valid",) if self.implementation == 1 else ("valid", "same")):
            raise ValueError(
                f"Implementation {self.implementation} does not support padding {self.padding!r}"
            )
        self.input_spec = InputSpec(ndim=rank + 2)

    def build(self, input_shape: Any) -> None:
        row = [known_size(self, input_shape, axis) for axis in range(1, self.rank + 2)]
        first = self.data_format == "channels_first"
        space = row[1:] if first else row[:-1]
        places = [
            spatial.conv_output_length(size, window, self.padding, stride)
            for size, window, stride in zip(space, self.kernel_size, self.strides)
        ]
        self._output_row = spatial.in_layout(self.data_format, None, places, self.filters)[1:]
        self._reads = self._windows(row, places)
        inside = self._reads >= 0
        shape = {
            1: [*self._reads.shape, self.filters],
            2: [*row, *self._output_row],
            3: [int(inside.sum()) * self.filters],
        }[self.implementation]
        self.kernel = self._weight("kernel", shape)
        self.bias = self._weight("bias", [*places, self.filters]) if self.use_bias else None
        self.input_spec = InputSpec(shape=[None, *row])
        self.built = True

    def _windows(self, row: list[int], places: list[int]) -> np.ndarray:
        """For each output position, the indices that it reads in a flattened input row; -1 is padding."""
        margins = [(window // 2, window) if self.padding == "same" else (0, 0) for window in self.kernel_size]
        indices = np.pad(
            np.arange(np.prod(row)).reshape(row),
            spatial.in_layout(self.data_format, None, margins, (0, 0))[1:],
            constant_values=-1,
        )
        windows = []
        for place in np.ndindex(*places):
            slices = [
                slice(at * stride, at * stride + window)
                for at, stride, window in zip(place, self.strides, self.kernel_size)
            ]
            windows.append(
                indices[tuple(spatial.in_layout(self.data_format, None, slices, slice(None))[1:])].ravel()
            )
        return np.stack(windows)

    def _kernel_by_position(self) -> Any:
        """The kernel as [position, window, filter]."""
        if self.implementation == 1:
            return self.kernel
        places, inside = len(self._reads), self._reads >= 0
        flat = np.arange(places * self.filters)
        is_first = self.data_format == "channels_first"
        outputs = flat.reshape(-1, places).T if is_first else flat.reshape(places, -1)
        if self.implementation == 2:
            entries = self._reads[:, :, None] * outputs.size + outputs[:, None, :]
        else:  # Only the connections, ordered by output and then by input.
            counts = np.empty(outputs.size, int)
            counts[outputs] = inside.sum(1, keepdims=True)
            entries = (np.cumsum(counts) - counts)[outputs][:, None, :] + np.cumsum(inside, 1)[:, :, None] - 1
        picked = indexing.gather(arrays.reshape(self.kernel, [-1]), np.maximum(entries, 0))
        return picked * inside[:, :, None].astype(picked.dtype.as_numpy_dtype)

    def call(self, inputs: Any) -> Any:
        rows = arrays.reshape(inputs, [-1, inputs.shape[1:].num_elements()])
        windows = indexing.gather(arrays.transpose(rows), np.maximum(self._reads, 0))
        outputs = linalg.matmul(windows, self._kernel_by_position(), transpose_a=True)
        order = [1, 2, 0] if self.data_format == "channels_first" else [1, 0, 2]
        outputs = arrays.reshape(arrays.transpose(outputs, order), [-1, *self._output_row])
        outputs.set_shape([inputs.shape[0], *self._output_row])
        if self.use_bias:
            outputs += arrays.reshape(self.bias, self._output_row)
        return self.activation(outputs)


@keras_layer
class LocallyConnected1D(_LocallyConnected):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: Any = None,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        implementation: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(1, locals())


@keras_layer
class LocallyConnected2D(_LocallyConnected):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        data_format: Any = None,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        implementation: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(2, locals())
