"""Diagonals, factorizations and Fourier transforms."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax.core import min_dim

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import holds_symbols, is_open, is_provable, not_empty, refitted
from graphkit.graph.registry import OPS, Array


@lowering("MatrixDiagPart", target="open")
def _matrix_diag_part(xp: XlaBackend, input: Array) -> Array:
    places = jnp.arange(min_dim(*input.shape[-2:]))
    return not_empty(input, input.ndim - 2, input.ndim - 1)[..., places, places]


@lowering("MatrixSetDiag", target="open")
def _matrix_set_diag(xp: XlaBackend, input: Array, diagonal: Array) -> Array:
    column = refitted(diagonal, input.shape[:-1])[..., None]
    return jnp.where(jnp.eye(input.shape[-2], input.shape[-1], dtype=bool), column, input)


def _may_be_tall_or_wide(input: Array, **attrs: Any) -> bool:
    rows, columns = input.shape[-2:]
    return not is_provable(rows - columns, 0) and not is_provable(columns - rows, 1)


@lowering("Qr", "Svd", target="open", when=_may_be_tall_or_wide)
def _refuse_factorization(xp: XlaBackend, input: Array, **attrs: Any) -> Array:
    raise NotImplementedError("JAX must know whether the matrix is tall or wide")


@lowering("TridiagonalSolve", target="open", when=lambda diagonals, rhs, **_: is_open(diagonals.shape[-1]))
def _refuse_tridiagonal(xp: XlaBackend, diagonals: Array, rhs: Array, **attrs: Any) -> Array:
    raise NotImplementedError("JAX needs a fixed length of the diagonals")


def _register_transform(name: str, count: int) -> None:
    @lowering(name, target="open")
    def transform(xp: XlaBackend, input: Array, *fft_length: Array) -> Array:
        if holds_symbols(*fft_length) if fft_length else any(map(is_open, input.shape[-count:])):
            raise NotImplementedError("XLA needs a fixed length for a Fourier transform")
        if fft_length:
            *sizes, last = fft_length[0].tolist()
            input = refitted(
                input, [*input.shape[:-count], *sizes, last // 2 + 1 if name[0] == "I" else last]
            )
        return OPS[name].kernel(xp, input, *fft_length)


for _count, _suffix in enumerate(("", "2D", "3D"), 1):
    for _kind in ("FFT", "IFFT", "RFFT", "IRFFT"):
        _register_transform(_kind + _suffix, _count)
