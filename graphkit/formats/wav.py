"""WAV files of 16-bit samples. It reads the files that TensorFlow reads, and refuses the others.

The standard `wave` accepts other files than TensorFlow does, and reads a cut one without an error.
"""

from __future__ import annotations

import struct

import numpy as np

_HEADER = struct.Struct("<4sI4s4sIHHIIHH")
_CHUNK = struct.Struct("<4sI")
_FULL_SCALE = 2**15


def encode(samples: np.ndarray, rate: int) -> bytes:
    """A file of `samples[frame, channel]`, clipped to [-1, 1)."""
    frames, channels = samples.shape
    size = 2 * frames * channels
    if not (rate > 0 and 0 < channels < 2**15 and max(2 * rate * channels, size + 44) < 2**32):
        raise ValueError(f"A WAV file cannot hold {frames} frames of {channels} channels at the rate {rate}")
    scaled = np.nan_to_num(samples.astype(np.float64)) * _FULL_SCALE
    levels = np.clip(np.trunc(scaled + np.copysign(0.5, scaled)), -_FULL_SCALE, _FULL_SCALE - 1)
    layout = 1, channels, rate, 2 * rate * channels, 2 * channels, 16
    header = _HEADER.pack(b"RIFF", size + 36, b"WAVE", b"fmt ", 16, *layout)
    return header + _CHUNK.pack(b"data", size) + levels.astype("<i2").tobytes()


def decode(data: bytes) -> tuple[np.ndarray, int]:
    """The float32 samples, by frame and channel, and their rate."""
    if len(data) < _HEADER.size or data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        raise ValueError(f"This is no WAV file: it has {len(data)} bytes, and begins with {data[:12]!r}")
    first, length, coding, channels, rate, per_second, per_frame, bits = _HEADER.unpack_from(data)[3:]
    if first != b"fmt ":
        raise ValueError(f"The WAV file's first chunk must be its format, but is {first!r}")
    if length not in (16, 18) or coding != 1 or bits != 16:
        raise ValueError(
            f"Only WAV files of plain 16-bit PCM can be read. This one has {bits} bits, the format tag "
            f"{coding} and a format chunk of {length} bytes"
        )
    if not channels or (per_frame, per_second) != (2 * channels, 2 * channels * rate % 2**32):
        raise ValueError(
            f"The WAV header contradicts itself: {channels} channels at the rate {rate}, but {per_frame} "
            f"bytes a frame and {per_second} a second"
        )
    levels = _levels(data, 20 + length, per_frame)
    return levels.reshape(-1, channels) / np.float32(_FULL_SCALE), rate


def _levels(data: bytes, offset: int, per_frame: int) -> np.ndarray:
    found = []
    while offset < len(data):
        if offset + _CHUNK.size > len(data):
            raise ValueError(f"The WAV file ends inside the header of a chunk, at byte {offset}")
        kind, size = _CHUNK.unpack_from(data, offset)
        offset += _CHUNK.size
        if size >= 2**31 or (kind == b"data" and offset + (size := size - size % per_frame) > len(data)):
            raise ValueError(
                f"The WAV file is cut short: its chunk {kind!r} has {len(data) - offset} of {size} bytes"
            )
        if kind == b"data":
            found.append(np.frombuffer(data, "<i2", size // 2, offset))
        offset += size
    if len(found) != 1:
        raise ValueError(f"A WAV file must have one data chunk, but this one has {len(found)}")
    return found[0]
