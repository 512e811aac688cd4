"""Spectrograms and cepstra, as keyword spotters take them."""

from __future__ import annotations

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.fourier import spectrum
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Inexpressible, Term
from graphkit.graph import dtypes, errors
from graphkit.ops import audio


@converts("AudioSpectrogram")
def _spectrogram(g: Builder, x: Term, *, window_size: int, stride: int, magnitude_squared: bool) -> Term:
    """TensorFlow 1.15 slides one window along all the channels, laid end to end."""
    samples, channels = g.sizes(x.shaped((None, None)))
    frames = g.Max(samples - window_size + stride, 0) // stride
    starts = g.reshape(g.arange(frames * channels) * stride, [channels, frames, 1])
    windows = g.Gather(g.reshape(g.moveaxis(x, 0, 1), [-1]), starts + np.arange(window_size))
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window_size) / window_size)
    real, imaginary = spectrum(g, windows.to(dtypes.float64) * hann, [audio.fft_length(window_size)])
    power = real * real + imaginary * imaginary
    return power if magnitude_squared else g.Sqrt(power)


@converts("Mfcc")
def _cepstra(
    g: Builder,
    x: Term,
    sample_rate: Term,
    *,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Term:
    bins, bands = g.size(x, 2), filterbank_channel_count
    if isinstance(bins, Term) or sample_rate.value is None:
        raise Inexpressible("the sample rate or the number of bins is not constant")
    limits = np.float32([lower_frequency_limit, upper_frequency_limit]).tolist()
    with errors.as_invalid_argument():
        used, weights = audio.mel_bands(bins, int(sample_rate.value), bands, *limits)
    energies = g.MatMul(g.Sqrt(g.cut(x, 2, used.start, used.stop).to(dtypes.float64)), weights)
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(dct_coefficient_count)))
    return g.MatMul(g.Log(g.Max(energies, audio.ENERGY_FLOOR)), np.sqrt(2 / bands) * cosines)
