"""Base-128 integers, as TensorFlow's tables and string tensors hold them. Bad input raises ValueError.

Protobuf's own functions for them are private.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate


def encode(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def read(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it."""
    number = 0
    for index, byte in enumerate(data[position : position + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, position + index + 1
    raise ValueError("a number is cut short or too long")


def read_many(data: bytes, count: int, position: int = 0) -> tuple[list[int], int]:
    """`count` numbers in a row, and the position after them."""
    numbers = []
    for _ in range(count):
        number, position = read(data, position)
        numbers.append(number)
    return numbers, position


def split(data: bytes, lengths: Sequence[int], position: int) -> list[bytes]:
    """Cuts all that follows `position` into strings of the given lengths."""
    bounds = list(accumulate(lengths, initial=position))
    if bounds[-1] != len(data):
        raise ValueError(f"its lengths add up to {bounds[-1] - position} bytes, not {len(data) - position}")
    return [data[start:end] for start, end in zip(bounds, bounds[1:])]
