"""The Philox-4x32-10 generator in integer ops, and how TensorFlow turns its bits into numbers.

A stream is three uint64: the key, and the high and low halves of the counter. Each count gives one
block of four 32-bit words.
"""

from __future__ import annotations

import itertools
import math
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array

RESERVED = 256
"""The counts that an op sets aside for each number that it draws."""

_U32, _U64 = np.uint32, np.uint64
_MULTIPLIERS = _U64(0xD2511F53), _U64(0xCD9E8D57)
_KEY_STEPS = np.outer(np.arange(10), [0x9E3779B9, 0xBB67AE85]).astype(_U32)
_SCRAMBLING_KEY = _U64(0x02461E293EC8F720)
_FEW = 8  # Up to this many blocks are quicker without NumPy.
_SOME = 2048  # Up to this many, NumPy's calls cost more than their arithmetic.

Words = Sequence[Array]
Lanes = tuple[Array, ...]


_entropy: Callable[[int], bytes] = os.urandom


def share_entropy(seed: int) -> None:
    """Make unseeded streams follow from a seed, so that several processes draw the same ones."""
    global _entropy
    _entropy = np.random.default_rng(seed).bytes


def start(attrs: Mapping[str, Any]) -> np.ndarray:
    """The stream for an op's `seed` and `seed2`; an unpredictable one if both are 0."""
    seeds = [attrs["seed"], attrs["seed2"]]
    if not any(seeds):
        seeds = np.frombuffer(_entropy(16), _U64).tolist()
    return np.array([seed % 2**64 for seed in seeds] + [0], _U64)


def private() -> np.ndarray:
    """An unpredictable stream that no other process has."""
    return np.array([*np.frombuffer(os.urandom(16), _U64), 0], _U64)


def skip(stream: Array, count: int) -> Array:
    if isinstance(count, (int, np.integer)):
        return stream + np.array([0, 0, count], _U64)
    return stream  # A symbolic count: an export does not keep its streams.


def _halves(x: Array) -> tuple[Array, Array]:
    return x.astype(_U32), (x >> _U64(32)).astype(_U32)


def joined(low: Array, high: Array) -> Array:
    return low.astype(_U64) | (high.astype(_U64) << _U64(32))


def _block(key: int, high: int, low: int) -> tuple[int, ...]:
    """One block in Python's integers."""
    mask, (first, second) = 0xFFFFFFFF, map(int, _MULTIPLIERS)
    a, b, c, d = low & mask, low >> 32 & mask, high & mask, high >> 32
    for step_low, step_high in _KEY_STEPS.tolist():
        p, q = a * first, c * second
        a, c = (q >> 32 ^ b ^ key + step_low) & mask, (p >> 32 ^ d ^ (key >> 32) + step_high) & mask
        b, d = q & mask, p & mask
    return a, b, c, d


def _some_blocks(stream: np.ndarray, offsets: np.ndarray) -> Words:
    """In a third of the calls, by taking the first and third words together, and the second and fourth."""
    mask, width, factors = _U64(0xFFFFFFFF), _U64(32), np.array(_MULTIPLIERS)[::-1, None]
    counters = np.empty((2, offsets.size), _U64)
    counters[0], counters[1] = stream[2] + offsets, stream[1]
    even, odd = counters & mask, counters >> width
    for key in (np.array([stream[0], stream[0] >> width]) + _KEY_STEPS)[:, :, None]:
        products = even[::-1] * factors
        even, odd = (products >> width ^ odd ^ key) & mask, products
    (a, c), (b, d) = even.astype(_U32), odd.astype(_U32)
    return a, b, c, d


def blocks(stream: Array, offsets: Array) -> Words:
    """The four words of the block at each of the uint64 offsets."""
    if type(stream) is type(offsets) is np.ndarray and offsets.ndim == 1 and 0 < offsets.size <= _FEW:
        key, high, low = stream.tolist()
        return tuple(np.array([_block(key, high, low + offset) for offset in offsets.tolist()], _U32).T)
    if type(stream) is type(offsets) is np.ndarray and offsets.ndim == 1 and offsets.size <= _SOME:
        return _some_blocks(stream, offsets)
    key_low, key_high = _halves(stream[:1])
    a, b = _halves(stream[2:] + offsets)
    c, d = _halves(stream[1:2])
    for step_low, step_high in _KEY_STEPS:
        low_a, high_a = _halves(a.astype(_U64) * _MULTIPLIERS[0])
        low_c, high_c = _halves(c.astype(_U64) * _MULTIPLIERS[1])
        a, b, c, d = high_c ^ b ^ (key_low + step_low), low_c, high_a ^ d ^ (key_high + step_high), low_a
    return a, b, c, d


def words(stream: Array, place: dict[str, Any] | None = None) -> Iterator[int]:
    """The stream's 32-bit words, one at a time, less the first `place["drawn"]`.

    That entry then becomes a function, which tells how many have been drawn in all.
    """

    def pieces(place: dict[str, Any]) -> Iterator[Iterator[int]]:
        (first, used), count = divmod(place.get("drawn", 0), 4), 1
        piece: Iterator[int] = iter(())
        place["drawn"] = lambda: 4 * first - operator.length_hint(piece)
        while True:
            found = blocks(stream, np.arange(first, first + count, dtype=_U64))
            piece = iter(np.stack(found, 1).ravel()[used:].tolist())
            first, used, count = first + count, 0, min(4 * count, 1024)
            yield piece

    return itertools.chain.from_iterable(pieces({} if place is None else place))


def scrambled(xp: Backend, seed: Array) -> Array:
    """The stream of a stateless op, from its two seeds."""
    low, high = seed.astype(np.int64).astype(_U64)
    a, b, c, d = blocks(xp.stack([_SCRAMBLING_KEY, high, low]), np.zeros(1, _U64))
    return xp.concatenate([joined(a, b), joined(c, d), np.zeros(1, _U64)])


def per_block(dtype: np.dtype) -> int:
    """How many numbers one block gives."""
    return 2 if dtype.itemsize == 8 else 4


def fill(xp: Backend, count: int, dtype: np.dtype, draw: Callable[[Array], Words]) -> Array:
    """`count` numbers, where `draw(indices)` gives `per_block` of them for each index."""
    return xp.interleave(draw, per_block(dtype), count, dtype)


def uniforms(xp: Backend, words: Words, dtype: Any) -> Words:
    """Numbers in [0, 1), whose mantissas are the low bits of the words."""
    dtype = np.dtype(dtype)
    if dtype.itemsize == 8:
        words = [joined(words[1], words[0]), joined(words[3], words[2])]
    bits = np.dtype(f"u{dtype.itemsize}")
    one, two = np.array([1, 2], dtype).view(bits)
    mantissa = two - one - bits.type(1)
    return [xp.bitcast((word.astype(bits) & mantissa) | one, dtype) - dtype.type(1) for word in words]


def normals(xp: Backend, words: Words, dtype: Any) -> Words:
    """Standard normal numbers by the Box-Muller transform; float32 for anything but float64."""
    u = uniforms(xp, words, np.float64 if np.dtype(dtype).itemsize == 8 else np.float32)
    result = []
    for first, second in zip(u[::2], u[1::2]):
        radius, angle = xp.sqrt(-2 * xp.log(xp.maximum(first, 1e-7))), 2 * math.pi * second
        result += [xp.sin(angle) * radius, xp.cos(angle) * radius]
    return result
