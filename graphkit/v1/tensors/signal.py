"""Fourier and cosine transforms, windows, frames and spectrograms."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.folding import needed_value
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast, concat, reshape, static_int
from graphkit.v1.tensors.indexing import gather

Transform = Callable[..., Tensor]


def _complex_transform(kind: str) -> Transform:
    def function(input: Any, name: str | None = None) -> Tensor:
        return getattr(raw, kind)(convert_to_tensor(input, dtype_hint=dtypes.complex64), name=name)

    function.__name__ = function.__qualname__ = kind.lower()
    return export(f"signal.{kind.lower()}")(function)


def _real_transform(kind: str, count: int) -> Transform:
    inverse = kind.startswith("I")

    def function(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        with name_scope(name, kind.lower(), [input_tensor, fft_length]) as scope:
            x = convert_to_tensor(input_tensor, dtype_hint=dtypes.complex64 if inverse else dtypes.float32)
            if fft_length is None:
                fft_length = [_size(x, axis) for axis in range(-count, 0)]
                if inverse:
                    fft_length[-1] = 2 * (fft_length[-1] - 1)
            return getattr(raw, kind)(x, fft_length, name=scope)

    function.__name__ = function.__qualname__ = kind.lower()
    return export(f"signal.{kind.lower()}")(function)


def _size(x: Tensor, axis: int) -> Any:
    """One size, as an int where it is known."""
    known = x.shape[axis].value
    return raw.Shape(x)[axis] if known is None else known


fft, fft2d, fft3d, ifft, ifft2d, ifft3d = map(
    _complex_transform, ["FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"]
)
rfft, rfft2d, rfft3d = map(_real_transform, ["RFFT", "RFFT2D", "RFFT3D"], [1, 2, 3])
irfft, irfft2d, irfft3d = map(_real_transform, ["IRFFT", "IRFFT2D", "IRFFT3D"], [1, 2, 3])


def _roll_half(x: Any, axes: Any, sign: int, name: str) -> Tensor:
    with name_scope(name, values=[x]):
        x = convert_to_tensor(x)
        axes = arrays.range(raw.Rank(x)) if axes is None else axes
        return raw.Roll(x, sign * (gather(raw.Shape(x), axes % raw.Rank(x)) // 2), axes)


@export("signal.fftshift")
def fftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    return _roll_half(x, axes, 1, name or "fftshift")


@export("signal.ifftshift")
def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    return _roll_half(x, axes, -1, name or "ifftshift")


def _fitted(x: Tensor, length: Any, axis: int = -1, value: Any = 0) -> Tensor:
    """`x` cut or padded at the end of one axis, to this length."""
    rank = raw.Rank(x) if x.spec.shape is None else x.spec.rank
    here = cast(raw.Equal(arrays.range(rank), axis % rank), dtypes.int32)
    after = here * raw.Maximum(length - _size(x, axis), 0)
    padded = arrays.pad(x, arrays.stack([0 * here, after], 1), constant_values=value)
    before = (slice(None),) * axis if axis >= 0 else (...,)
    return padded[*before, :length, *(slice(None),) * (-1 - axis)]


@export("signal.dct")
def dct(
    input: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    if axis != -1:
        raise NotImplementedError(f"dct works on the last axis alone, not on axis {axis}")
    if type not in (1, 2, 3) or norm not in (None, "ortho") or (type == 1 and norm):
        raise ValueError(f"There is no DCT of type {type} with norm {norm!r}")
    if n is not None and n < 1:
        raise ValueError(f"n must be a positive integer or None, but is {n}")
    with name_scope(name, "dct", [input]):
        x = convert_to_tensor(input, dtype_hint=dtypes.float32)
        x = x if n is None else _fitted(x, n)
        if type == 1:
            if x.shape[-1].value in (0, 1):
                raise ValueError(f"A DCT of type 1 needs at least two values, but the input is {x.shape}")
            return raw.Real(rfft(concat([x, x[..., -2:0:-1]], -1)))
        size = _size(x, -1)
        k, count = cast(arrays.range(size), x.dtype), cast(size, x.dtype)
        turn = raw.Exp(raw.Complex(0, k * (math.pi / 2) / count))
        first = raw.Equal(k, 0)
        if type == 2:
            result = 2 * raw.Real(rfft(x, [2 * size])[..., :size] * raw.Conj(turn))
            return result * raw.Rsqrt(raw.SelectV2(first, 4 * count, 2 * count)) if norm else result
        if norm:
            x *= raw.Rsqrt(raw.SelectV2(first, count, 2 * count))
        return irfft(raw.Complex(x * (2 * count), 0) * turn, [2 * size])[..., :size]


@export("signal.idct")
def idct(
    input: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)


def _raised_cosine(length: Any, periodic: Any, dtype: Any, level: float, name: str) -> Tensor:
    """As in TensorFlow, `periodic` has no effect on a window of odd length."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"dtype must be a floating-point type, but is {dtype}")
    with name_scope(name, values=[length]):
        length = convert_to_tensor(length, dtypes.int32, "window_length")
        period = length - 1 + cast(periodic, dtypes.int32) * (1 - length % 2)
        angles = math.tau * cast(arrays.range(length), dtype) / cast(period, dtype)
        return raw.SelectV2(raw.Equal(length, 1), 1, level - (1 - level) * raw.Cos(angles))


@export("signal.hann_window")
def hann_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    return _raised_cosine(window_length, periodic, dtype, 0.5, name or "hann_window")


@export("signal.hamming_window")
def hamming_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    return _raised_cosine(window_length, periodic, dtype, 0.54, name or "hamming_window")


@export("signal.frame")
def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "frame", [signal, frame_length, frame_step, pad_value]):
        signal, along = convert_to_tensor(signal, name="signal"), static_int(axis)
        if along is None:
            raise UnsupportedError("frame needs an axis that is known while the graph is built")
        signal.shape.with_rank_at_least(1)
        size = _size(signal, along)
        for label, value in (("frame_length", frame_length), ("frame_step", frame_step)):
            convert_to_tensor(value).spec.dims(0, label)
        if pad_end:
            count = -(-size // frame_step)
            signal = _fitted(
                signal, raw.Maximum((count - 1) * frame_step + frame_length, 0), along, pad_value
            )
        else:
            count = raw.Maximum((size - frame_length) // frame_step + 1, 0)
        indices = arrays.range(count)[:, None] * frame_step + arrays.range(frame_length)
        return gather(signal, indices, axis=along)


@export("signal.overlap_and_add")
def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """Each frame is cut into pieces one step long. Rows of pieces are skewed, by reshaping, and summed."""
    with name_scope(name, "overlap_and_add", [signal, frame_step]):
        signal = convert_to_tensor(signal, name="signal")
        signal.shape.with_rank_at_least(2)
        count, length, outer = _size(signal, -2), _size(signal, -1), raw.Shape(signal)[:-2]
        pieces = -(-length // frame_step)

        def regrouped(x: Tensor, *sizes: Any) -> Tensor:
            return reshape(x, concat([outer, list(sizes)], 0))

        cut = reshape(_fitted(signal, pieces * frame_step), [-1, count, pieces, frame_step])
        rows = _fitted(arrays.transpose(cut, [0, 2, 1, 3]), count + pieces, 2)
        span = (count + pieces - 1) * frame_step
        skewed = reshape(rows, [-1, pieces * (span + frame_step)])[:, : pieces * span]
        return raw.Sum(regrouped(skewed, pieces, span), -2)[..., : (count - 1) * frame_step + length]


def _power_of_two(length: Any) -> Any:
    """The smallest one that is at least `length`."""
    powers = convert_to_tensor(2 ** np.arange(31), dtypes.int32)
    return raw.Min(raw.SelectV2(powers >= length, powers, dtypes.int32.max), 0)


@export("signal.stft")
def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Any = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "stft", [signals, frame_length, frame_step]):
        frames = frame(signals, frame_length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        return rfft(frames, [_power_of_two(frame_length) if fft_length is None else fft_length])


@export("signal.inverse_stft")
def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Any = hann_window,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "inverse_stft", [stfts]):
        frames = irfft(stfts, [_power_of_two(frame_length) if fft_length is None else fft_length])
        frames = _fitted(frames, frame_length)
        if window_fn is not None:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


@export("signal.inverse_stft_window_fn")
def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Any = hann_window, name: str | None = None
) -> Transform:
    """The window with which `inverse_stft` undoes an `stft` made with `forward_window_fn`."""

    def window_fn(frame_length: Any, dtype: Any) -> Tensor:
        with name_scope(name, "inverse_stft_window_fn", [frame_length]):
            window = forward_window_fn(frame_length, dtype=dtype)
            power = raw.Sum(frame(raw.Square(window), frame_step, frame_step, pad_end=True), 0)
            return window / gather(power, arrays.range(frame_length) % frame_step)

    return window_fn


@export("signal.linear_to_mel_weight_matrix")
def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: float = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Triangular bands, evenly spaced on the mel scale."""
    if num_mel_bins <= 0:
        raise ValueError(f"num_mel_bins must be positive, but is {num_mel_bins}")
    if (sample_rate := needed_value(sample_rate)) is None or not dtypes.as_dtype(dtype).is_floating:
        raise ValueError("sample_rate must be known while the graph is built, and dtype a floating-point one")
    if not 0 <= lower_edge_hertz < upper_edge_hertz <= sample_rate / 2:
        raise ValueError(
            "Need 0 <= lower_edge_hertz < upper_edge_hertz <= sample_rate / 2, "
            f"but they are {lower_edge_hertz}, {upper_edge_hertz} and {sample_rate / 2}"
        )

    def mels(hertz: Any) -> Tensor:
        return 1127 * raw.Log(1 + convert_to_tensor(hertz, dtype) / 700)

    with name_scope(name, "linear_to_mel_weight_matrix") as scope:
        bins = mels(raw.LinSpace(0, convert_to_tensor(sample_rate / 2, dtype), num_spectrogram_bins))[:, None]
        edges = raw.LinSpace(mels(lower_edge_hertz), mels(upper_edge_hertz), num_mel_bins + 2)
        low, middle, high = edges[:-2], edges[1:-1], edges[2:]
        slopes = raw.Minimum((bins - low) / (middle - low), (high - bins) / (high - middle))
        return raw.Maximum(slopes, 0, name=scope)


@export("signal.mfccs_from_log_mel_spectrograms")
def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = convert_to_tensor(log_mel_spectrograms, dtypes.float32)
        if x.shape[-1].value == 0:
            raise ValueError(f"There must be at least one mel bin, but the input has shape {x.shape}")
        return dct(x) * raw.Rsqrt(2 * cast(_size(x, -1), x.dtype))


@export("python.ops.spectral_ops_test_util.fft_kernel_label_map")
def fft_kernel_label_map() -> contextlib.nullcontext[None]:
    """Chooses among TensorFlow's FFT kernels. Here each transform has one."""
    return contextlib.nullcontext()
