"""The 64-bit string hashes that decide which row of a saved embedding table a word owns."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence

import numpy as np

_MASK = (1 << 64) - 1
_MURMUR = 0xC6A4A7935BD1E995

DEFAULT_KEY = 0xDECAFCAFFE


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
    """MurmurHash64A, with the seed of `tf.string_to_hash_bucket`.

    The maintained Murmur packages give Python only MurmurHash3.
    """
    state, whole = DEFAULT_KEY ^ len(data) * _MURMUR, len(data) // 8 * 8
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if whole < len(data):
        state = (state ^ int.from_bytes(data[whole:], "little")) * _MURMUR
    return _mix(_mix(state) * _MURMUR)


def sip_hasher(key: Sequence[int]) -> Callable[[bytes], int]:
    """SipHash-2-4 under a key of two 64-bit integers."""
    import siphashc

    return functools.partial(siphashc.siphash, struct.pack("<2Q", *(int(half) & _MASK for half in key)))
