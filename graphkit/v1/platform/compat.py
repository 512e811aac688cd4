"""`tf.compat`: conversions between text and bytes, and tuples of types."""

from __future__ import annotations

import contextlib
import datetime
import numbers
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.v1.api import export, export_value

integral_types = export_value("compat.integral_types", (numbers.Integral, np.integer))
real_types = export_value("compat.real_types", (numbers.Real, np.integer, np.floating))
complex_types = export_value("compat.complex_types", (numbers.Complex, np.number))
bytes_or_text_types = export_value("compat.bytes_or_text_types", (bytes, str))

_horizons = [datetime.date(2019, 8, 21)]


@export("compat.as_bytes")
def as_bytes(bytes_or_text: Any, encoding: str = "utf-8") -> bytes:
    if isinstance(bytes_or_text, bytes | bytearray):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


@export("compat.as_text")
def as_text(bytes_or_text: Any, encoding: str = "utf-8") -> str:
    if not isinstance(bytes_or_text, bytes | str):
        raise TypeError(f"Expected binary or unicode string, got {bytes_or_text!r}")
    return bytes_or_text if isinstance(bytes_or_text, str) else bytes_or_text.decode(encoding)


@export("compat.as_str_any")
def as_str_any(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


@export("compat.path_to_str", "python.util.compat_internal.path_to_str")
def path_to_str(path: Any) -> Any:
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path


@export("compat.forward_compatible")
def forward_compatible(year: int, month: int, day: int) -> bool:
    """Whether the date is before TensorFlow 1.15's horizon."""
    return (year, month, day) < _horizons[-1].timetuple()[:3]


@export("compat.forward_compatibility_horizon")
@contextlib.contextmanager
def forward_compatibility_horizon(year: int, month: int, day: int) -> Iterator[None]:
    _horizons.append(datetime.date(year, month, day))
    try:
        yield
    finally:
        _horizons.pop()
