"""Fourier transforms over the last one, two or three axes."""

from __future__ import annotations

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Spec, op
from graphkit.ops import rules

_COMPLEX = {dtypes.float32: dtypes.complex64, dtypes.float64: dtypes.complex128}


def _define(suffix: str, count: int) -> None:
    axes = tuple(range(-count, 0))

    def same(x: Spec) -> Spec:
        if x.shape is not None and x.rank < count:
            raise ValueError(f"Shape must be at least rank {count} but is rank {x.rank}")
        return x.like(x.shape)

    def resized(x: Spec, fft_length: Spec, halved: bool) -> tuple[int | None, ...] | None:
        same(x)
        rules.equal_size(fft_length.dims(1, "fft_length")[0], count, "The length of fft_length and the rank")
        *outer, last = rules.requested_shape(fft_length) or (None,) * count
        return x.shape and (*x.shape[:-count], *outer, last // 2 + 1 if halved and last else last)

    def forward(x: Spec, fft_length: Spec) -> Spec:
        if x.dtype not in _COMPLEX:
            raise TypeError(f"The input must be float32 or float64, not {x.dtype.name}")
        return Spec(_COMPLEX[x.dtype], resized(x, fft_length, True))

    def backward(x: Spec, fft_length: Spec) -> Spec:
        return Spec(x.dtype.real_dtype, resized(x, fft_length, False))

    @op(f"FFT{suffix}", same, kinds="c")
    def fft(xp: Backend, input: Array) -> Array:
        return xp.fft.fftn(input, axes=axes) if input.size else input

    @op(f"IFFT{suffix}", same, kinds="c")
    def ifft(xp: Backend, input: Array) -> Array:
        return xp.fft.ifftn(input, axes=axes) if input.size else input

    @op(f"RFFT{suffix}", forward, static=[1])
    def rfft(xp: Backend, input: Array, fft_length: Array) -> Array:
        if 0 in (sizes := fft_length.tolist()):
            last = sizes[-1] // 2 + 1 if sizes[-1] else 0
            return xp.zeros((*input.shape[:-count], *sizes[:-1], last), input.dtype)
        return xp.fft.rfftn(input, sizes, axes)

    @op(f"IRFFT{suffix}", backward, static=[1], kinds="c")
    def irfft(xp: Backend, input: Array, fft_length: Array) -> Array:
        if 0 in (sizes := fft_length.tolist()):
            return xp.zeros((*input.shape[:-count], *sizes), input.real.dtype)
        return xp.fft.irfftn(input, sizes, axes)


for _count, _suffix in enumerate(("", "2D", "3D"), 1):
    _define(_suffix, _count)
