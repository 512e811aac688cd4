"""FarmHash's Fingerprint64, which is the hash of `tf.string_to_hash_bucket_fast` and of crossed features.

No FarmHash package has wheels for Python 3.14, so it is also written out here, to need no compiler there.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence

_MASK = (1 << 64) - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


@functools.cache
def hasher() -> Callable[[bytes], int]:
    """The library's function, if it is installed."""
    try:
        import farmhash
    except ImportError:
        return in_python
    # cityhash and pyfarmhash both install a module of this name, and the later one replaces the other.
    return getattr(farmhash, "Fingerprint64", None) or farmhash.fingerprint64


def in_python(data: bytes) -> int:
    return _short(data) if len(data) <= 64 else _long(data)


@functools.lru_cache(1 << 16)  # Words and categories repeat.
def _short(data: bytes) -> int:
    return _up_to_16(data) if len(data) <= 16 else _up_to_64(data)


def _word(data: bytes, start: int, size: int = 8) -> int:
    """A little-endian integer. A negative start counts from the end."""
    return int.from_bytes(data[start : start + size or None], "little")


def _rotate(x: int, right: int) -> int:
    x &= _MASK
    return (x >> right | x << 64 - right) & _MASK


def _mix(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def _pair(u: int, v: int, factor: int) -> int:
    return _mix((v ^ _mix((u ^ v) * factor)) * factor) * factor & _MASK


def _up_to_16(data: bytes) -> int:
    size = len(data)
    factor = _K2 + 2 * size
    if size >= 8:
        a, b = _word(data, 0) + _K2, _word(data, -8)
        return _pair(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    if size >= 4:
        return _pair(size + (_word(data, 0, 4) << 3), _word(data, -4, 4), factor)
    if not size:
        return _K2
    y, z = data[0] + (data[size >> 1] << 8), size + (data[-1] << 2)
    return _mix(y * _K2 ^ z * _K0) * _K2 & _MASK


def _up_to_64(data: bytes) -> int:
    factor, is_short = _K2 + 2 * len(data), len(data) <= 32
    a, b = _word(data, 0) * (_K1 if is_short else _K2), _word(data, 8)
    c, d = _word(data, -8) * factor, _word(data, -16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _pair(y, a + _rotate(b + _K2, 18) + c, factor)
    if is_short:
        return z
    e, f = _word(data, 16) * factor, _word(data, 24)
    g, h = (y + _word(data, -32)) * factor, (z + _word(data, -24)) * factor
    return _pair(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _weak(words: Sequence[int], a: int, b: int) -> tuple[int, int]:
    first = a + words[0]
    total = first + words[1] + words[2]
    return (total + words[3]) & _MASK, (
        _rotate(b + first + words[3], 21) + _rotate(total, 44) + first
    ) & _MASK


def _long(data: bytes) -> int:
    size = len(data)
    x, y = 81 * _K2 + _word(data, 0), 81 * _K1 + 113
    z = _mix(y * _K2 + 113) * _K2
    v0 = v1 = w0 = w1 = 0
    factor, scale = _K1, 1
    for start in range(0, size, 64):
        if start + 64 >= size:  # The last block may overlap the one before it, and is mixed differently.
            start, factor, scale = size - 64, _K1 + ((z & 0xFF) << 1), 9
            w0 += (size - 1) & 63
            v0 += w0
            w0 += v0
        words = struct.unpack_from("<8Q", data, start)
        x = _rotate(x + y + v0 + words[1], 37) * factor ^ w1 * scale
        y = _rotate(y + v1 + words[6], 42) * factor + v0 * scale + words[5]
        z = _rotate(z + w0, 33) * factor
        v0, v1 = _weak(words[:4], v1 * factor, x + w0)
        w0, w1 = _weak(words[4:], z + w1, y + words[2])
        x, z = z, x
    return _pair(_pair(v0, w0, factor) + _mix(y) * _K0 + z, _pair(v1, w1, factor) + x, factor)
