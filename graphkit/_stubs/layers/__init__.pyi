# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (experimental as experimental)
from graphkit.v1.layers.input_spec import (InputSpec as InputSpec)
from graphkit.v1.layers.scoped import (ScopedLayer as Layer)
from graphkit.v1.layers.scoped_layers import (BatchNormalization as BatchNormalization, Dropout as Dropout,
    batch_normalization as batch_normalization, dropout as dropout, flatten as flatten)
__all__ = ['AveragePooling1D', 'AveragePooling2D', 'AveragePooling3D', 'BatchNormalization', 'Conv1D',
    'Conv2D', 'Conv2DTranspose', 'Conv3D', 'Conv3DTranspose', 'Dense', 'Dropout', 'Flatten', 'InputSpec',
    'Layer', 'MaxPooling1D', 'MaxPooling2D', 'MaxPooling3D', 'SeparableConv1D', 'SeparableConv2D',
    'average_pooling1d', 'average_pooling2d', 'average_pooling3d', 'batch_normalization', 'conv1d', 'conv2d',
    'conv2d_transpose', 'conv3d', 'conv3d_transpose', 'dense', 'dropout', 'experimental', 'flatten',
    'max_pooling1d', 'max_pooling2d', 'max_pooling3d', 'separable_conv1d', 'separable_conv2d']
class AveragePooling1D(_Any):
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class AveragePooling2D(_Any):
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class AveragePooling3D(_Any):
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class Conv1D(_Any):
    def __init__(self, filters, kernel_size, strides=1, padding='valid', data_format='channels_last', dilation_rate=1, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Conv2D(_Any):
    """A convolution over images, with `filters` output channels.

    The defaults are valid padding and no activation."""
    def __init__(self, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Conv2DTranspose(_Any):
    def __init__(self, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Conv3D(_Any):
    def __init__(self, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Conv3DTranspose(_Any):
    def __init__(self, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Dense(_Any):
    """`activation(inputs @ kernel + bias)` on the last axis. The weights are made at the first call."""
    def __init__(self, units, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class Flatten(_Any):
    """Joins all the axes after the batch's into one."""
    def __init__(self, data_format=None, **kwargs) -> None: ...
class MaxPooling1D(_Any):
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class MaxPooling2D(_Any):
    """The maximum of each window of an image. `strides` defaults to `pool_size`."""
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class MaxPooling3D(_Any):
    def __init__(self, pool_size, strides, padding='valid', data_format='channels_last', name=None, **kwargs) -> None: ...
class SeparableConv1D(_Any):
    def __init__(self, filters, kernel_size, strides=1, padding='valid', data_format='channels_last', dilation_rate=1, depth_multiplier=1, activation=None, use_bias=True, depthwise_initializer=None, pointwise_initializer=None, bias_initializer=..., depthwise_regularizer=None, pointwise_regularizer=None, bias_regularizer=None, activity_regularizer=None, depthwise_constraint=None, pointwise_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
class SeparableConv2D(_Any):
    def __init__(self, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., depth_multiplier=1, activation=None, use_bias=True, depthwise_initializer=None, pointwise_initializer=None, bias_initializer=..., depthwise_regularizer=None, pointwise_regularizer=None, bias_regularizer=None, activity_regularizer=None, depthwise_constraint=None, pointwise_constraint=None, bias_constraint=None, trainable=True, name=None, **kwargs) -> None: ...
def average_pooling1d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The mean of each window of `[batch, length, channels]`."""
def average_pooling2d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The mean of each window of `[batch, height, width, channels]`."""
def average_pooling3d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The mean of each window of a batch of volumes."""
def conv1d(inputs, filters, kernel_size, strides=1, padding='valid', data_format='channels_last', dilation_rate=1, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """A convolution of `[batch, length, channels]`, with new variables. The defaults are valid padding and no activation."""
def conv2d(inputs, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """A convolution of `[batch, height, width, channels]`, with new variables. The defaults are valid padding and no activation."""
def conv2d_transpose(inputs, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """A transposed convolution with new variables, which enlarges images by `strides`."""
def conv3d(inputs, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """A convolution of a batch of volumes, with new variables."""
def conv3d_transpose(inputs, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """A transposed convolution with new variables, which enlarges volumes by `strides`."""
def dense(inputs, units, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=..., kernel_regularizer=None, bias_regularizer=None, activity_regularizer=None, kernel_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """`activation(inputs @ kernel + bias)` on the last axis, with new variables. There is no activation by default."""
def max_pooling1d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The maximum of each window of `[batch, length, channels]`."""
def max_pooling2d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The maximum of each window of `[batch, height, width, channels]`. `strides` has no default."""
def max_pooling3d(inputs, pool_size, strides, padding='valid', data_format='channels_last', name=None) -> _Any:
    """The maximum of each window of a batch of volumes."""
def separable_conv1d(inputs, filters, kernel_size, strides=1, padding='valid', data_format='channels_last', dilation_rate=1, depth_multiplier=1, activation=None, use_bias=True, depthwise_initializer=None, pointwise_initializer=None, bias_initializer=..., depthwise_regularizer=None, pointwise_regularizer=None, bias_regularizer=None, activity_regularizer=None, depthwise_constraint=None, pointwise_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """Convolves each channel of a sequence alone, and then mixes the channels."""
def separable_conv2d(inputs, filters, kernel_size, strides=..., padding='valid', data_format='channels_last', dilation_rate=..., depth_multiplier=1, activation=None, use_bias=True, depthwise_initializer=None, pointwise_initializer=None, bias_initializer=..., depthwise_regularizer=None, pointwise_regularizer=None, bias_regularizer=None, activity_regularizer=None, depthwise_constraint=None, pointwise_constraint=None, bias_constraint=None, trainable=True, name=None, reuse=None) -> _Any:
    """Convolves each channel of an image alone, and then mixes the channels."""
