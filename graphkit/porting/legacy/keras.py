"""Gives standalone Keras the h5py, NumPy and scikit-learn of its day. Other callers keep today's."""

from __future__ import annotations

import functools
import sys
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from graphkit.formats.text import as_bytes

_GO_BETWEENS = ("h5py", "collections")  # `attrs.get` is a method of `collections.abc.Mapping`.


def _package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _keras_asks() -> bool:
    """Whether the h5py method that calls this was called by Keras."""
    frame = sys._getframe(2)
    while frame.f_back and _package(frame) in _GO_BETWEENS:
        frame = frame.f_back
    return _package(frame) == "keras"


def _as_bytes(value: Any) -> Any:
    if isinstance(value, str):
        return as_bytes(value)
    # An empty list of names counts too: Keras asks for its truth, which NumPy no longer gives of an array.
    if isinstance(value, np.ndarray) and all(isinstance(text, str) for text in value.flat):
        return np.array([_as_bytes(text) for text in value.flat], "S").reshape(value.shape)
    return value


@functools.cache
def _mend_h5py() -> None:
    import h5py

    attributes = h5py.AttributeManager
    read, write, open_file = attributes.__getitem__, attributes.__setitem__, h5py.File.__init__

    def read_bytes(self: Any, name: Any) -> Any:
        value = read(self, name)
        return _as_bytes(value) if _keras_asks() else value

    def write_fixed_width(self: Any, name: Any, value: Any) -> None:
        # Every h5py reads these back as bytes, which scripts that open Keras's files go on to decode.
        is_names = isinstance(value, (list, tuple)) and _keras_asks()
        write(self, name, np.asarray(value) if is_names else value)

    @functools.wraps(open_file)
    def open_or_create(self: Any, name: Any, *args: Any, **options: Any) -> None:
        if not args and options.get("backing_store") is False and _keras_asks():
            options.setdefault("mode", "w")
        if isinstance(name, h5py.h5f.FileID) and _keras_asks():
            options = {}  # The file is open already, so h5py 2 passed over them.
        open_file(self, name, *args, **options)

    attributes.__getitem__, attributes.__setitem__ = read_bytes, write_fixed_width
    h5py.File.__init__ = open_or_create


class _NumPyThatUnpickles(ModuleType):
    """For the text data sets, whose files hold lists. Keras checks their hashes, and 2.3 unpickles too."""

    def __getattr__(self, name: str) -> Any:
        return functools.partial(np.load, allow_pickle=True) if name == "load" else getattr(np, name)


def _flipped(kernel: Any) -> Any:
    from graphkit.v1.keras.saving.layouts import flipped

    return flipped(kernel)


def _estimator_tags(self: Any) -> Any:
    from sklearn.base import BaseEstimator

    return BaseEstimator().__sklearn_tags__()


def mend() -> None:
    """Call it once `keras` is imported, which imports all these modules."""
    _mend_h5py()
    for name, attribute, value in (
        ("datasets.imdb", "np", _NumPyThatUnpickles("numpy")),
        ("datasets.reuters", "np", _NumPyThatUnpickles("numpy")),
        ("utils.conv_utils", "convert_kernel", _flipped),  # Keras's own indexes with a list of slices.
        ("utils.layer_utils", "convert_kernel", _flipped),
    ):
        if module := sys.modules.get(f"keras.{name}"):
            setattr(module, attribute, value)


def mend_wrappers(module: Any) -> None:
    """scikit-learn's searches now ask every estimator for its tags."""
    if hasattr(module, "BaseWrapper"):
        module.BaseWrapper.__sklearn_tags__ = _estimator_tags
