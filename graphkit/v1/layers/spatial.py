"""Arguments and axes of the layers that work on sequences, images and volumes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.layers import config


@export("python.keras.utils.conv_utils.normalize_tuple", "python.layers.utils.normalize_tuple")
def normalize_tuple(value: Any, n: int, name: str) -> tuple[int, ...]:
    try:
        sizes = tuple(int(size) for size in value) if np.iterable(value) else (operator.index(value),) * n
    except (TypeError, ValueError):
        sizes = ()
    if len(sizes) != n:
        raise ValueError(f"`{name}` must be an integer or a tuple of {n} integers, got {value!r}")
    return sizes


@export("python.keras.utils.conv_utils.normalize_data_format", "python.layers.utils.normalize_data_format")
def normalize_data_format(value: Any) -> str:
    data_format = config.image_data_format() if value is None else str(value).lower()
    if data_format not in ("channels_first", "channels_last"):
        raise ValueError(f"`data_format` must be 'channels_first' or 'channels_last', got {value!r}")
    return data_format


@export("python.keras.utils.conv_utils.normalize_padding", "python.layers.utils.normalize_padding")
def normalize_padding(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return value
    if str(value).lower() not in ("valid", "same", "causal"):
        raise ValueError(f"`padding` must be 'valid', 'same' or, in one dimension, 'causal', got {value!r}")
    return value.lower()


@export("python.keras.utils.conv_utils.convert_data_format", "python.layers.utils.convert_data_format")
def convert_data_format(data_format: str, ndim: int) -> str:
    """The op's name for a layer's data format, such as NHWC."""
    if data_format not in ("channels_first", "channels_last") or ndim not in (3, 4, 5):
        raise ValueError(f"There is no layout for the data format {data_format!r} at rank {ndim}")
    space = "DHW"[5 - ndim :]
    return f"NC{space}" if data_format == "channels_first" else f"N{space}C"


@export("python.keras.utils.conv_utils.conv_output_length", "python.layers.utils.conv_output_length")
def conv_output_length(
    input_length: Any, filter_size: int, padding: str, stride: int, dilation: int = 1
) -> Any:
    if input_length is None:
        return None
    reach = (filter_size - 1) * dilation
    length = input_length + {"valid": -reach, "full": reach, "same": 0, "causal": 0}[padding]
    return (length + stride - 1) // stride


@export("python.keras.utils.conv_utils.conv_input_length", "python.layers.utils.conv_input_length")
def conv_input_length(output_length: Any, filter_size: int, padding: str, stride: int) -> Any:
    return deconv_output_length(output_length, filter_size, padding, 0, stride)


@export("python.layers.utils.deconv_output_length")
def plain_deconv_output_length(input_length: Any, filter_size: int, padding: str, stride: int) -> Any:
    return deconv_output_length(input_length, filter_size, padding, None, stride)


@export("python.keras.utils.conv_utils.deconv_output_length")
def deconv_output_length(
    input_length: Any,
    filter_size: int,
    padding: str,
    output_padding: Any = None,
    stride: int = 0,
    dilation: int = 1,
) -> Any:
    if input_length is None:
        return None
    span = (filter_size - 1) * dilation + 1
    if output_padding is None:
        return (
            input_length * stride
            + {"same": 0, "valid": max(span - stride, 0), "full": 2 - stride - span}[padding]
        )
    margin = {"same": span // 2, "valid": 0, "full": span - 1}[padding]
    return (input_length - 1) * stride + span - 2 * margin + output_padding


def channel_axis(data_format: str) -> int:
    return 1 if data_format == "channels_first" else -1


def space_axes(data_format: str, rank: int) -> list[int]:
    first = 2 if data_format == "channels_first" else 1
    return list(range(first, first + rank))


def in_layout(data_format: str, batch: Any, space: Sequence[Any], channels: Any) -> list[Any]:
    """One value per axis, in the order of a data format."""
    return [batch, channels, *space] if data_format == "channels_first" else [batch, *space, channels]
