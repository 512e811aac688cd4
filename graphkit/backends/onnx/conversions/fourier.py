"""Fourier transforms, and complex numbers as two real tensors."""

from __future__ import annotations

import functools
from dataclasses import replace

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.arithmetic import atan2
from graphkit.backends.onnx.registry import convert_all
from graphkit.backends.onnx.terms import Inexpressible, Size, Term
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType


def _parts(g: Builder, x: Term) -> tuple[Term, Term]:
    if x.dtype.is_complex and not x.parts:
        raise Inexpressible(f"of type {x.dtype.name}")
    return x.parts or (x, g.full(g.Shape(x), g.zero(x.dtype)))


def _joined(g: Builder, real: Term, imaginary: Term) -> Term:
    like = g.results[0]
    parts = real.to(like.dtype.real_dtype), imaginary.to(like.dtype.real_dtype)
    return replace(like, parts=parts).shaped(real.shape)


def _product(g: Builder, x: Term, y: Term) -> Term:
    (a, b), (c, d) = _parts(g, x), _parts(g, y)
    return _joined(g, a * c - b * d, a * d + b * c)


def _quotient(g: Builder, x: Term, y: Term) -> Term:
    a, b, c, d = (part.to(dtypes.float64) for part in (*_parts(g, x), *_parts(g, y)))
    return _joined(g, (a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d))


def _magnitude(g: Builder, x: Term) -> Term:
    a, b = (part.to(dtypes.float64) for part in _parts(g, x))
    return g.Sqrt(a * a + b * b)


def _exponential(g: Builder, x: Term) -> Term:
    a, b = _parts(g, x)
    return _joined(g, g.Exp(a) * g.Cos(b), g.Exp(a) * g.Sin(b))


def _cast(g: Builder, x: Term, *, DstT: DType) -> Term:
    return _joined(g, *_parts(g, x)) if DstT.is_complex else _parts(g, x)[0]


convert_all(
    {
        "Angle": lambda g, x: atan2(g, *_parts(g, x)[::-1]),
        "Cast": _cast,
        "Complex": lambda g, a, b: _joined(g, g.Expand(a, g.Shape(b)), g.Expand(b, g.Shape(a))),
        "ComplexAbs": _magnitude,
        "Conj": lambda g, x: _joined(g, _parts(g, x)[0], -_parts(g, x)[1]),
        "Exp": _exponential,
        "Imag": lambda g, x: _parts(g, x)[1],
        "Mul": _product,
        "Neg": lambda g, x: _joined(g, *(-part for part in _parts(g, x))),
        "Real": lambda g, x: _parts(g, x)[0],
        "RealDiv Div": _quotient,
    },
    of_complex=True,
)


def _paired(g: Builder, x: Term) -> Term:
    """As DFT takes it. In float32, ONNX Runtime loses digits unless the length is a power of two."""
    return g.Unsqueeze(g.stack(_parts(g, x), -1).to(dtypes.float64), [0])


def _unpaired(g: Builder, pairs: Term) -> tuple[Term, Term]:
    return g.Gather(g.Squeeze(pairs, [0]), 0, axis=-1), g.Gather(g.Squeeze(pairs, [0]), 1, axis=-1)


def _fitted(g: Builder, pairs: Term, axis: int, length: Size) -> Term:
    """Cut or padded."""
    cut = g.cut(pairs, axis, 0, length)
    return g.pad(cut, [*[(0, 0)] * axis, (0, length - g.size(cut, axis))])


def _transformed(g: Builder, pairs: Term, axis: int, inverse: bool) -> Term:
    transform = lambda: [g.DFT(pairs, axis=axis, inverse=int(inverse))]
    return g.branch(g.Size(pairs) > 0, transform, lambda: [pairs])[0].shaped(pairs.shape)


def _axes(x: Term, count: int) -> range:
    return range(x.rank + 1 - count, x.rank + 1)


def _complex_transform(count: int, inverse: bool, g: Builder, x: Term) -> Term:
    pairs = _paired(g, x)
    for axis in _axes(x, count):
        pairs = _transformed(g, pairs, axis, inverse)
    return _joined(g, *_unpaired(g, pairs))


def spectrum(g: Builder, x: Term, lengths: list[Size]) -> tuple[Term, Term]:
    pairs = _paired(g, x)
    for axis, length in zip(_axes(x, len(lengths)), lengths):
        pairs = _transformed(g, _fitted(g, pairs, axis, length), axis, False)
    return _unpaired(g, g.cut(pairs, x.rank, 0, lengths[-1] // 2 + 1))


def _signal(g: Builder, x: Term, fft_length: Term) -> Term:
    pairs, (*outer, length) = _paired(g, x), g.items(fft_length)
    for axis, size in zip(_axes(x, len(outer) + 1), outer):
        pairs = _transformed(g, _fitted(g, pairs, axis, size), axis, True)
    half = _fitted(g, pairs, x.rank, length // 2 + 1)
    mirrored = g.flip(g.cut(half, x.rank, 1, (length + 1) // 2), x.rank) * [1, -1]
    whole = g.cut(g.Concat(half, mirrored, axis=x.rank), x.rank, 0, length)
    return _unpaired(g, _transformed(g, whole, x.rank, True))[0]


for _count, _suffix in enumerate(("", "2D", "3D"), 1):
    convert_all(
        {
            f"FFT{_suffix}": functools.partial(_complex_transform, _count, False),
            f"IFFT{_suffix}": functools.partial(_complex_transform, _count, True),
            f"RFFT{_suffix}": lambda g, x, lengths: _joined(g, *spectrum(g, x, g.items(lengths))),
            f"IRFFT{_suffix}": _signal,
        },
        of_complex=True,
    )
