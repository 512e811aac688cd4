"""Keras's HDF5 files, as TensorFlow 1.15 lays them out."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphkit.formats import files, limits

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_ATTRIBUTE_BYTES = 64512  # An attribute must fit in its object's header, so a longer list is cut up.
_OWN_WEIGHTS = "top_level_model_weights"  # As TensorFlow 2 names them. TensorFlow 1.15 passes over them.
_KERAS_VERSION = "2.2.4-tf"
CONFIG_BYTES = 256 * limits.MIB  # A constant initializer puts a whole embedding in a configuration.

Named = list[tuple[str, np.ndarray]]


@dataclass
class Contents:
    layers: list[tuple[str, Named]]
    own_weights: Named = field(default_factory=list)
    optimizer_weights: Named = field(default_factory=list)
    model_config: Any = None  # None in a file of weights alone.
    training_config: Any = None
    keras_version: str = _KERAS_VERSION
    backend: str = "tensorflow"


def is_open_file(source: Any) -> bool:
    return hasattr(source, "attrs") and hasattr(source, "create_group")


def is_hdf5(path: Any) -> bool:
    if not files.isfile(path):
        return False
    with files.open_file(path) as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _write_names(group: Any, key: str, names: list[str]) -> None:
    array = np.array([name.encode() for name in names], "S")
    step = max(_ATTRIBUTE_BYTES // array.itemsize, 1)
    if len(array) <= step:
        group.attrs[key] = array
        return
    for number, start in enumerate(range(0, len(array), step)):
        group.attrs[f"{key}{number}"] = array[start : start + step]


def _write_arrays(group: Any, named: Named) -> None:
    _write_names(group, "weight_names", [name for name, _ in named])
    for name, array in named:
        group.create_dataset(name, data=array)


def _write_text(group: Any, **texts: str) -> None:
    import h5py

    # TensorFlow 1.15 decodes these, so h5py 2 must give bytes, which it does for strings marked ASCII.
    for key, text in texts.items():
        group.attrs.create(key, text.encode("ascii"), dtype=h5py.string_dtype("ascii"))


def _write(root: Any, contents: Contents) -> None:
    weights = root
    if contents.model_config is not None:
        weights = root.create_group("model_weights")
        _write_text(root, model_config=json.dumps(contents.model_config))
    if contents.training_config is not None:
        _write_text(root, training_config=json.dumps(contents.training_config))
    for group in (root, weights):
        _write_text(group, backend="tensorflow", keras_version=_KERAS_VERSION)
    _write_names(weights, "layer_names", [name for name, _ in contents.layers])
    for name, named in contents.layers:
        _write_arrays(weights.require_group(name), named)
    if contents.own_weights:
        _write_arrays(weights.create_group(_OWN_WEIGHTS), contents.own_weights)
    if contents.optimizer_weights:
        _write_arrays(root.create_group("optimizer_weights"), contents.optimizer_weights)


def write(target: Any, contents: Contents) -> None:
    """Write to an open HDF5 group, or replace the file at a path once the new one is whole."""
    import h5py

    if is_open_file(target):
        return _write(target, contents)
    with files.replacing(target) as file, files.accessing(target), h5py.File(file.name, "w") as root:
        _write(root, contents)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _read_names(group: Any, key: str) -> list[str]:
    numbered = (f"{key}{number}" for number in itertools.count())
    keys = [key] if key in group.attrs else list(itertools.takewhile(group.attrs.__contains__, numbered))
    if not keys:
        raise ValueError(f"{group.name} has no attribute {key!r}")
    return [_text(name) for each in keys for name in group.attrs[each]]


def _member(group: Any, path: str) -> Any:
    """A member that lies in this file. Links and external storage could make a load read any other."""
    import h5py

    for name in filter(None, path.split("/")):
        if not isinstance(link := group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{group.name} does not hold {name!r}" + (", only a link" if link else ""))
        group = group[name]
    if isinstance(group, h5py.Dataset) and (group.external or group.is_virtual):
        raise ValueError(f"{group.name} is stored in another file")
    return group


class _Arrays:
    """Reads a file's arrays. A header may claim any size, and one dataset may be listed many times."""

    def __init__(self, root: Any) -> None:
        self._size, self._unpacked = root.file.id.get_filesize(), 0

    def of(self, group: Any) -> Named:
        return [(name, self._read(_member(group, name))) for name in _read_names(group, "weight_names")]

    def _read(self, dataset: Any) -> np.ndarray:
        count = max(math.prod(dataset.shape), math.prod(dataset.chunks or ()))
        self._unpacked += count * dataset.dtype.itemsize
        limits.require_unpackable(self._unpacked, self._size)
        return np.asarray(dataset[()])


def _read(root: Any) -> Contents:
    arrays = _Arrays(root)
    weights = _member(root, "model_weights") if "model_weights" in root else root
    layers = [(name, arrays.of(_member(weights, name))) for name in _read_names(weights, "layer_names")]
    own, optimizer = (
        arrays.of(_member(group, name)) if name in group else []
        for group, name in ((weights, _OWN_WEIGHTS), (root, "optimizer_weights"))
    )
    model, training = (
        limits.parse_json(_text(root.attrs[key]), CONFIG_BYTES) if key in root.attrs else None
        for key in ("model_config", "training_config")
    )
    version = _text(weights.attrs.get("keras_version", "1"))  # Keras 1 did not write it.
    return Contents(layers, own, optimizer, model, training, version, _text(weights.attrs.get("backend", "")))


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[Any]:
    import h5py

    if is_open_file(source):
        yield source
    else:
        with files.on_disk(source) as path, h5py.File(path, "r") as root:
            yield root


def read(source: Any) -> Contents:
    """The contents of an open HDF5 group or of the file at a path."""
    try:
        with _opened(source) as root:
            return _read(root)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, AttributeError) as error:
        if isinstance(error, (FileNotFoundError, PermissionError)):
            raise
        if isinstance(error, limits.Exceeded):
            raise OSError(f"Cannot read {source}: {error}") from None
        raise OSError(f"{source} is not a whole Keras HDF5 file: {error}") from None
