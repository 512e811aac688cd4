"""The LSTM whose products are convolutions."""

from __future__ import annotations

from typing import Any

from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import serialization, spatial
from graphkit.v1.layers.convolution import add_bias, convolve
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.recurrent import cells
from graphkit.v1.layers.recurrent.layers import WithCell
from graphkit.v1.layers.standard import keras_layer, known_size
from graphkit.v1.tensors import arrays


@export("python.keras.layers.convolutional_recurrent.ConvLSTM2DCell")
class ConvLSTM2DCell(cells.LSTMStep):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = (1, 1),
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self.units = filters
        super().__init__(
            locals(),
            kernel_size=spatial.normalize_tuple(kernel_size, 2, "kernel_size"),
            strides=spatial.normalize_tuple(strides, 2, "strides"),
            dilation_rate=spatial.normalize_tuple(dilation_rate, 2, "dilation_rate"),
            padding=spatial.normalize_padding(padding),
            data_format=spatial.normalize_data_format(data_format),
        )
        self._channel_axis = spatial.channel_axis(self.data_format)

    def _kernel_shapes(self, input_shape: Any) -> tuple[list[int], list[int]]:
        return [*self.kernel_size, known_size(self, input_shape, self._channel_axis)], [
            *self.kernel_size,
            self.units,
        ]

    def _preactivations(self, inputs: Any, h: Any, training: Any) -> Tensor:
        def of_inputs(x: Any, kernel: Any) -> Tensor:
            return convolve(x, kernel, self.strides, self.padding, self.data_format, self.dilation_rate)

        def of_state(x: Any, kernel: Any) -> Tensor:
            return convolve(x, kernel, (1, 1), "same", self.data_format, (1, 1))

        z = self._project(
            self._dropped("dropout", inputs, training), self.kernel, of_inputs, self._channel_axis
        )
        z += self._project(
            self._dropped("recurrent_dropout", h, training),
            self.recurrent_kernel,
            of_state,
            self._channel_axis,
        )
        return add_bias(z, self.bias, self.data_format) if self.use_bias else z


@keras_layer
class ConvLSTM2D(WithCell):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = (1, 1),
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        return_sequences: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(ConvLSTM2DCell, locals())
        self.input_spec = [InputSpec(ndim=5)]

    def _image_sizes(self, sequence: list[Any]) -> list[Any]:
        settings = zip(
            spatial.space_axes(self.data_format, 2), self.kernel_size, self.strides, self.dilation_rate
        )
        space = [
            spatial.conv_output_length(sequence[axis + 1], window, self.padding, stride, dilation)
            for axis, window, stride, dilation in settings
        ]
        return spatial.in_layout(self.data_format, sequence[int(self.time_major)], space, self.filters)

    def _sizes(self, sequence: TensorShape) -> tuple[Any, Any]:
        image = TensorShape(self._image_sizes(sequence.as_list())[1:])
        return image, [image, image]

    def get_initial_state(self, inputs: Any) -> Any:
        return [arrays.zeros(self._image_sizes(arrays.sizes_of(inputs)), inputs.dtype)] * 2


serialization.LAYERS.update(ConvLSTM2DCell=ConvLSTM2DCell)
