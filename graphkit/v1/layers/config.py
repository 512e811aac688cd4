"""Keras's global settings, and the folder `~/.keras`."""

from __future__ import annotations

import functools
import json
import os
from typing import Any

from graphkit.v1.api import export

_CHOICES = {
    "floatx": ("float16", "float32", "float64"),
    "image_data_format": ("channels_first", "channels_last"),
}


def keras_home() -> str:
    return os.path.expanduser(os.environ.get("KERAS_HOME") or "~/.keras")


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"Unknown {name}: {value!r}; expected one of {_CHOICES[name]}")
    return value


@functools.cache
def _settings() -> dict[str, Any]:
    """The defaults, or what `keras.json` sets. TensorFlow too passes over a file that it cannot parse."""
    defaults = {"floatx": "float32", "epsilon": 1e-7, "image_data_format": "channels_last"}
    try:
        with open(os.path.join(keras_home(), "keras.json"), "rb") as file:
            saved = json.load(file)
    except (OSError, ValueError):
        return defaults
    return {name: _checked(name, saved.get(name, value)) for name, value in defaults.items()}


@export("keras.backend.floatx")
def floatx() -> str:
    return _settings()["floatx"]


@export("keras.backend.set_floatx")
def set_floatx(value: str) -> None:
    _settings()["floatx"] = _checked("floatx", value)


@export("keras.backend.epsilon")
def epsilon() -> float:
    return _settings()["epsilon"]


@export("keras.backend.set_epsilon")
def set_epsilon(value: float) -> None:
    _settings()["epsilon"] = value


@export("keras.backend.image_data_format")
def image_data_format() -> str:
    return _settings()["image_data_format"]


@export("keras.backend.set_image_data_format")
def set_image_data_format(data_format: str) -> None:
    _settings()["image_data_format"] = _checked("image_data_format", data_format)


def data_format_or_default(data_format: str | None) -> str:
    return image_data_format() if data_format is None else _checked("image_data_format", data_format)
