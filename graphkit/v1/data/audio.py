"""`tf.audio`, and the spectrogram and cepstra of `contrib.framework.python.ops.audio_ops`."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.dtypes import DType
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export

_MODULE = "python.ops.gen_audio_ops"


class DecodeWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def _build(kind: str, name: str | None, inputs: dict[str, tuple[Any, DType]], **attrs: Any) -> Any:
    with name_scope(name, kind, [value for value, _ in inputs.values()]) as scope:
        tensors = [
            convert_to_tensor(value, None if is_symbolic(value) else dtype, label)
            for label, (value, dtype) in inputs.items()
        ]
        return getattr(raw, kind)(*tensors, name=scope, **attrs)


def _whole(value: Any, default: int) -> int:
    return default if value is None else int(value)


@export("audio.decode_wav")
def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodeWav:
    """Missing channels repeat the last one, and missing samples are zero."""
    sizes = {"desired_channels": _whole(desired_channels, -1), "desired_samples": _whole(desired_samples, -1)}
    return DecodeWav(*_build("DecodeWav", name, {"contents": (contents, dtypes.string)}, **sizes))


@export("audio.encode_wav")
def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Tensor:
    inputs = {"audio": (audio, dtypes.float32), "sample_rate": (sample_rate, dtypes.int32)}
    return _build("EncodeWav", name, inputs)


@export(f"{_MODULE}.audio_spectrogram")
def audio_spectrogram(
    input: Any, window_size: int, stride: int, magnitude_squared: bool = False, name: str | None = None
) -> Tensor:
    attrs = {"window_size": int(window_size), "stride": int(stride)}
    inputs = {"input": (input, dtypes.float32)}
    return _build("AudioSpectrogram", name, inputs, magnitude_squared=bool(magnitude_squared), **attrs)


@export(f"{_MODULE}.mfcc")
def mfcc(
    spectrogram: Any,
    sample_rate: Any,
    upper_frequency_limit: float = 4000,
    lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
    name: str | None = None,
) -> Tensor:
    return _build(
        "Mfcc",
        name,
        {"spectrogram": (spectrogram, dtypes.float32), "sample_rate": (sample_rate, dtypes.int32)},
        upper_frequency_limit=4000.0 if upper_frequency_limit is None else float(upper_frequency_limit),
        lower_frequency_limit=20.0 if lower_frequency_limit is None else float(lower_frequency_limit),
        filterbank_channel_count=_whole(filterbank_channel_count, 40),
        dct_coefficient_count=_whole(dct_coefficient_count, 13),
    )
