"""Convolution layers: plain, transposed, separable and depthwise."""

from __future__ import annotations

from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import spatial
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, arguments, keras_layer, known_size
from graphkit.v1.nn import convolution as nn
from graphkit.v1.nn.activations import bias_add
from graphkit.v1.tensors import arrays


def convolve(x: Any, kernel: Any, strides: Any, padding: Any, data_format: str, dilation_rate: Any) -> Tensor:
    """A convolution of any rank, with a layer's arguments."""
    rank = len(strides)
    layout = spatial.convert_data_format(data_format, rank + 2)
    padding = padding.upper() if isinstance(padding, str) else padding
    if max(strides) > 1 and max(dilation_rate) > 1:
        raise ValueError(
            f"strides > 1 cannot be used with dilation_rate > 1, got {strides} and {dilation_rate}"
        )
    if rank == 1:
        return nn.conv1d(x, kernel, strides[0], padding, data_format=layout, dilations=dilation_rate[0])
    steps, dilations = (spatial.in_layout(data_format, 1, sizes, 1) for sizes in (strides, dilation_rate))
    return (nn.conv2d if rank == 2 else nn.conv3d)(
        x, kernel, steps, padding, data_format=layout, dilations=dilations
    )


def add_bias(x: Any, bias: Any, data_format: str) -> Tensor:
    if data_format == "channels_last":
        return bias_add(x, bias)
    return x + arrays.reshape(bias, [-1, 1]) if x.shape.rank == 3 else bias_add(x, bias, "NCHW")


@export("python.keras.layers.convolutional.Conv")
class Conv(Standard):
    _is_traced = True

    def __init__(
        self,
        rank: int,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable=trainable, name=name, **kwargs)
        self._configure(
            arguments({**locals(), "kwargs": {}}, "rank"),
            filters=None if filters is None else int(filters),
            kernel_size=spatial.normalize_tuple(kernel_size, rank, "kernel_size"),
            strides=spatial.normalize_tuple(strides, rank, "strides"),
            dilation_rate=spatial.normalize_tuple(dilation_rate, rank, "dilation_rate"),
            padding=spatial.normalize_padding(padding),
            data_format=spatial.normalize_data_format(data_format),
        )
        if self.padding == "causal" and rank != 1:
            raise ValueError("Causal padding is only for Conv1D and SeparableConv1D.")
        self.rank = rank
        self.input_spec = InputSpec(ndim=rank + 2)

    def build(self, input_shape: Any) -> None:
        axis = spatial.channel_axis(self.data_format)
        channels = known_size(self, input_shape, axis)
        self.input_spec = InputSpec(ndim=self.rank + 2, axes={axis: channels})
        filters = self._build_kernels(channels)
        self.bias = self._weight("bias", (filters,)) if self.use_bias else None
        self.built = True

    def _build_kernels(self, channels: int) -> int:
        """Add the kernels, and give the number of output channels."""
        self.kernel = self._weight("kernel", (*self.kernel_size, channels, self.filters))
        return self.filters

    @property
    def _op_padding(self) -> Any:
        return "valid" if self.padding == "causal" else self.padding

    def _convolution_op(self, inputs: Any, kernel: Any) -> Tensor:
        return convolve(inputs, kernel, self.strides, self._op_padding, self.data_format, self.dilation_rate)

    def _convolve(self, inputs: Any) -> Tensor:
        return self._convolution_op(inputs, self.kernel)

    def _biased(self, outputs: Tensor) -> Tensor:
        return add_bias(outputs, self.bias, self.data_format) if self.use_bias else outputs

    def call(self, inputs: Any) -> Any:
        if self.padding == "causal":
            past = self.dilation_rate[0] * (self.kernel_size[0] - 1)
            inputs = arrays.pad(inputs, spatial.in_layout(self.data_format, (0, 0), [(past, 0)], (0, 0)))
        outputs = self._biased(self._convolve(inputs))
        return outputs if self.activation is None else self.activation(outputs)


@keras_layer
class Conv1D(Conv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(1, **arguments(locals()))


@keras_layer
class Conv2D(Conv):
    """A convolution over images, with `filters` output channels.

    The defaults are valid padding and no activation.
    """

    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = (1, 1),
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(2, **arguments(locals()))


@keras_layer
class Conv3D(Conv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1, 1),
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = (1, 1, 1),
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(3, **arguments(locals()))


class _Transposed(Conv):
    def _set_output_padding(self, output_padding: Any) -> None:
        if output_padding is not None:
            output_padding = spatial.normalize_tuple(output_padding, self.rank, "output_padding")
            if any(extra >= stride for extra, stride in zip(output_padding, self.strides)):
                raise ValueError(
                    f"Strides {self.strides} must be greater than output padding {output_padding}"
                )
        self._configure({"output_padding": output_padding})

    def _build_kernels(self, channels: int) -> int:
        self.kernel = self._weight("kernel", (*self.kernel_size, self.filters, channels))
        return self.filters

    def _output_sizes(self, sizes: list[Any]) -> list[Any]:
        settings = zip(
            spatial.space_axes(self.data_format, self.rank),
            self.kernel_size,
            self.output_padding or [None] * self.rank,
            self.strides,
            self.dilation_rate,
        )
        space = [
            spatial.deconv_output_length(sizes[axis], window, self.padding, extra, stride, dilation)
            for axis, window, extra, stride, dilation in settings
        ]
        return spatial.in_layout(self.data_format, sizes[0], space, self.filters)

    def _convolve(self, inputs: Any) -> Tensor:
        outputs = (nn.conv2d_transpose if self.rank == 2 else nn.conv3d_transpose)(
            inputs,
            self.kernel,
            arrays.stack(self._output_sizes(arrays.sizes_of(inputs))),
            spatial.in_layout(self.data_format, 1, self.strides, 1),
            self.padding.upper(),
            spatial.convert_data_format(self.data_format, self.rank + 2),
            dilations=spatial.in_layout(self.data_format, 1, self.dilation_rate, 1),
        )
        outputs.set_shape(self._output_sizes(inputs.shape.as_list()))
        return outputs


@keras_layer
class Conv2DTranspose(_Transposed, Conv2D):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        output_padding: Any = None,
        data_format: Any = None,
        dilation_rate: Any = (1, 1),
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals(), "output_padding"))
        self._set_output_padding(output_padding)


@keras_layer
class Conv3DTranspose(_Transposed, Conv3D):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1, 1),
        padding: str = "valid",
        output_padding: Any = None,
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
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals(), "output_padding"))
        self._set_output_padding(output_padding)
        if max(self.dilation_rate) == 1:
            self._config_keys = tuple(key for key in self._config_keys if key != "dilation_rate")


def _take_depthwise(options: dict[str, Any]) -> dict[str, Any]:
    """Remove and give the arguments that `Conv` does not know."""
    return {key: options.pop(key) for key in list(options) if key.startswith(("depth", "pointwise"))}


@export("python.keras.layers.convolutional.SeparableConv")
class SeparableConv(Conv):
    def __init__(self, rank: int, **kwargs: Any) -> None:
        own = _take_depthwise(kwargs)
        super().__init__(rank, **kwargs)
        self._configure(own)

    def _build_kernels(self, channels: int) -> int:
        depthwise = (*self.kernel_size, channels, self.depth_multiplier)
        pointwise = (*[1] * self.rank, channels * self.depth_multiplier, self.filters)
        self.depthwise_kernel = self._weight("depthwise_kernel", depthwise, "depthwise")
        self.pointwise_kernel = self._weight("pointwise_kernel", pointwise, "pointwise")
        return self.filters

    def _convolve(self, inputs: Any) -> Tensor:
        kernels, strides, rate = (
            [self.depthwise_kernel, self.pointwise_kernel],
            self.strides,
            self.dilation_rate,
        )
        height = spatial.space_axes(self.data_format, 1)[0]
        if self.rank == 1:
            inputs = arrays.expand_dims(inputs, height)
            kernels, strides, rate = (
                [arrays.expand_dims(kernel, 0) for kernel in kernels],
                strides * 2,
                (1, *rate),
            )
        return nn.separable_conv2d(
            inputs,
            kernels[0],
            kernels[1],
            spatial.in_layout(self.data_format, 1, strides, 1),
            self._op_padding.upper(),
            rate,
            data_format=spatial.convert_data_format(self.data_format, 4),
        )

    def _biased(self, outputs: Tensor) -> Tensor:
        outputs = super()._biased(outputs)
        return arrays.squeeze(outputs, spatial.space_axes(self.data_format, 1)) if self.rank == 1 else outputs


@keras_layer
class SeparableConv1D(SeparableConv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(1, **arguments(locals()))


@keras_layer
class SeparableConv2D(SeparableConv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        data_format: Any = None,
        dilation_rate: Any = (1, 1),
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(2, **arguments(locals()))


@keras_layer
class DepthwiseConv2D(Conv2D):
    def __init__(
        self,
        kernel_size: Any,
        strides: Any = (1, 1),
        padding: str = "valid",
        depth_multiplier: int = 1,
        data_format: Any = None,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        options = arguments(locals())
        own = _take_depthwise(options)
        super().__init__(filters=None, **options)
        unused = ("filters", "kernel_initializer", "kernel_regularizer", "kernel_constraint")
        self._config_keys = tuple(key for key in self._config_keys if key not in unused)
        self._configure(own)

    def _build_kernels(self, channels: int) -> int:
        self.depthwise_kernel = self._weight(
            "depthwise_kernel", (*self.kernel_size, channels, self.depth_multiplier), "depthwise"
        )
        return channels * self.depth_multiplier

    def _convolve(self, inputs: Any) -> Tensor:
        return nn.depthwise_conv2d(
            inputs,
            self.depthwise_kernel,
            spatial.in_layout(self.data_format, 1, self.strides, 1),
            self.padding.upper(),
            self.dilation_rate,
            data_format=spatial.convert_data_format(self.data_format, 4),
        )
