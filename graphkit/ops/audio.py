"""WAV files, and the spectrogram and cepstra of keyword spotters, computed in float64."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.formats import wav
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Spec
from graphkit.ops.data.common import host_op

ENERGY_FLOOR = 1e-12  # Of a band's energy, before its logarithm.


def _sound(samples: Spec, rank: int, rate: Spec | None = None) -> tuple[Any, ...]:
    if samples.dtype != dtypes.float32 or (rate is not None and rate.dtype != dtypes.int32):
        raise TypeError("Audio must be float32, and its sample_rate int32")
    if rate is not None:
        rate.dims(0, "sample_rate")
    return samples.dims(rank)


def _decoded(contents: Spec, *, desired_channels: int, desired_samples: int) -> list[Spec]:
    contents.dims(0, "contents")
    if min(desired_channels, desired_samples) < -1:
        raise ValueError(f"Cannot make {desired_samples} samples of {desired_channels} channels")
    shape = [None if size == -1 else size for size in (desired_samples, desired_channels)]
    return [Spec(dtypes.float32, shape), Spec(dtypes.int32, ())]


@host_op("DecodeWav", _decoded, kinds="S")
def _decode(xp: Backend, contents: Array, *, desired_channels: int = -1, desired_samples: int = -1) -> Any:
    with errors.as_invalid_argument():
        samples, rate = wav.decode(contents.item())
    if desired_channels >= 0:
        samples = samples[:, np.minimum(np.arange(desired_channels), samples.shape[1] - 1)]
    if desired_samples >= 0:
        samples = np.pad(samples[:desired_samples], [(0, max(desired_samples - len(samples), 0)), (0, 0)])
    return samples, np.uint32(rate).astype(np.int32)


def _encoded(audio: Spec, sample_rate: Spec) -> Spec:
    _sound(audio, 2, sample_rate)
    return Spec(dtypes.string, ())


@host_op("EncodeWav", _encoded)
def _encode(xp: Backend, audio: Array, sample_rate: Array) -> bytes:
    xp.check(len(audio) > 0, "Cannot encode audio that has no samples")
    with errors.as_invalid_argument():
        return wav.encode(audio, int(sample_rate))


def fft_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


def _windows(samples: Any, window_size: int, stride: int) -> Any:
    return np.maximum((samples - window_size) // stride + 1, 0)


def _spectra(input: Spec, *, window_size: int, stride: int) -> Spec:
    samples, channels = _sound(input, 2)
    if stride < 1:
        raise ValueError(f"stride must be positive, not {stride}")
    frames = int(_windows(samples, window_size, stride)) if isinstance(samples, int) else None
    return input.like((channels, frames, fft_length(window_size) // 2 + 1))


@host_op("AudioSpectrogram", _spectra)
def _spectrogram(
    xp: Backend, input: Array, *, window_size: int, stride: int, magnitude_squared: bool = False
) -> Array:
    xp.check(window_size >= 2, f"window_size must be at least 2, not {window_size}")
    (samples, channels), length = input.shape, fft_length(window_size)
    # TensorFlow 1.15 slides one window along all the channels, laid end to end.
    frames = _windows(samples, window_size, stride)
    counts = np.diff(_windows(samples * np.arange(channels + 1), window_size, stride))
    xp.check(
        (counts == frames).all(),
        f"As in TensorFlow 1.15, windows of {window_size} at a stride of {stride} cannot cover {channels} "
        f"channels of {samples} samples. Pass one channel at a time",
    )
    places = stride * np.arange(channels * frames)[:, None] + np.arange(window_size)
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window_size) / window_size)
    spectra = np.fft.rfft(input.T.ravel()[places] * hann, length)
    power = (spectra.real**2 + spectra.imag**2).astype(np.float32).reshape(channels, frames, length // 2 + 1)
    return power if magnitude_squared else np.sqrt(power)


def _mel(hertz: Any) -> Any:
    return 1127 * np.log1p(hertz / 700)


@functools.lru_cache(8)
def mel_bands(bins: int, rate: int, bands: int, low: float, high: float) -> tuple[slice, Array]:
    """The bins that count, and their weight in each triangular band."""
    if bins < 2 or rate <= 0 or not 0 <= low < high:
        raise ValueError(f"Cannot make mel bands from {low} to {high} Hz of {bins} bins at the rate {rate}")
    width = 0.5 * rate / (bins - 1)
    first, last = int(1.5 + low / width), int(high / width)
    if last >= bins:
        raise ValueError(f"upper_frequency_limit {high} is above half the sample rate {rate}")
    spacing = (_mel(high) - _mel(low)) / (bands + 1)
    positions = (_mel(np.arange(first, last + 1) * width) - _mel(low)) / spacing
    return slice(first, last + 1), np.maximum(1 - abs(positions[:, None] - np.arange(1, bands + 1)), 0)


def _cepstra(spectrogram: Spec, sample_rate: Spec, *, dct_coefficient_count: int) -> Spec:
    return spectrogram.like((*_sound(spectrogram, 3, sample_rate)[:2], max(dct_coefficient_count, 0)))


@host_op("Mfcc", _cepstra)
def _mfcc(
    xp: Backend,
    spectrogram: Array,
    sample_rate: Array,
    *,
    upper_frequency_limit: float = 4000.0,
    lower_frequency_limit: float = 20.0,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
) -> Array:
    bands, count = filterbank_channel_count, dct_coefficient_count
    xp.check(0 < count <= bands, f"Cannot take {count} coefficients from {bands} filterbank channels")
    limits = np.float32([lower_frequency_limit, upper_frequency_limit]).tolist()
    with errors.as_invalid_argument():
        used, weights = mel_bands(spectrogram.shape[2], int(sample_rate), bands, *limits)
    energies = np.sqrt(spectrogram[..., used].astype(np.float64)) @ weights
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    return np.log(np.maximum(energies, ENERGY_FLOOR)) @ (np.sqrt(2 / bands) * cosines)
