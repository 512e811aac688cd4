"""The 64-bit string hashes that decide which row of a saved embedding table a word owns."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import farmhash
import numpy as np

_MASK = (1 << 64) - 1
_MURMUR = 0xC6A4A7935BD1E995

DEFAULT_KEY = 0xDECAFCAFFE

fingerprint64 = farmhash.fingerprint64


def _rotate(x: int, right: int) -> int:
    x &= _MASK
    return (x >> right | x << 64 - right) & _MASK


def _mix(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def joined_fingerprints(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For vectors of uint64."""
    mix, factor = lambda x: x ^ x >> np.uint64(47), np.uint64(_MURMUR)
    return mix(mix((first ^ factor ^ mix(second * factor) * factor) * factor) * factor)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """An older way to join vectors of uint64, whose shift to the right keeps the sign."""
    shifted = (first.view(np.int64) >> 4).view(np.uint64)
    return first ^ (second + np.uint64(0x9E3779B97F4A7800) + (first << np.uint64(10)) + shifted)


def murmur64(data: bytes) -> int:
    """MurmurHash64A, with the seed of `tf.string_to_hash_bucket`."""
    state, whole = DEFAULT_KEY ^ len(data) * _MURMUR, len(data) // 8 * 8
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if whole < len(data):
        state = (state ^ int.from_bytes(data[whole:], "little")) * _MURMUR
    return _mix(_mix(state) * _MURMUR)


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = (a + b) & _MASK, (c + d) & _MASK
        b, d = _rotate(b, 51) ^ a, _rotate(d, 48) ^ c
        a, c = (_rotate(a, 32) + d) & _MASK, (c + b) & _MASK
        b, d = _rotate(b, 47) ^ c, _rotate(d, 43) ^ a
        c = _rotate(c, 32)
    return a, b, c, d


def siphash(data: bytes, key: Sequence[int]) -> int:
    """SipHash-2-4 under a key of two 64-bit integers."""
    start = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (word ^ half & _MASK for word, half in zip(start, [*key, *key]))
    message = data + bytes(7 - len(data) % 8) + bytes([len(data) & 0xFF])
    for (word,) in struct.iter_unpack("<Q", message):
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a ^= word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d
