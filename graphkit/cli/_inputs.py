"""A model's inputs from files: arrays, images, text, JSON and records."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.cli import _examples
from graphkit.cli._arguments import npy_file
from graphkit.formats import files, images, limits, tensor_proto, text, tfrecord
from graphkit.graph import errors
from graphkit.graph.dtypes import DType
from graphkit.graph.graph import Graph

_MOST_BYTES = 256 * limits.MIB
_ENDINGS = {
    "npy": ".npy",
    "image": ".jpg .jpeg .png .gif .bmp",
    "bytes": ".wav .bin",
    "text": ".txt .csv .tsv",
    "json": ".json",
    "json lines": ".jsonl .ndjson",
    "records": ".tfrecord .tfrecords .record",
}
_KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_GZIP = b"\x1f\x8b"
# Per rank, the orders of batch, height, width and channels that an input of pixels may have.
_LAYOUTS = {4: ("nhwc", "nchw"), 3: ("hwc", "nhw")}


@dataclass(frozen=True)
class Wanted:
    """What an input takes. A size that is no integer is open."""

    dtype: DType
    shape: Sequence[Any] | None

    def takes(self, shape: Sequence[int]) -> bool:
        return self.shape is None or (
            len(shape) == len(self.shape)
            and all(not isinstance(size, int) or size == n for size, n in zip(self.shape, shape))
        )

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape or ())
        return self.dtype.name if self.shape is None else f"{self.dtype.name} of shape [{sizes}]"


def read_inputs(
    given: Sequence[tuple[str, str]],
    wanted: Mapping[str, Wanted],
    graph: Callable[[], Graph],
    pixel_range: Sequence[float] | None,
) -> dict[str, np.ndarray]:
    """`given` has names and paths. Several files for one name make a batch, in their order."""
    found = {}
    for name in dict(given):
        if name not in wanted:
            raise ValueError(f"The model has no input {name!r}. Its inputs are {sorted(wanted)}.")
        paths, parts = [path for key, path in given if key == name], []
        reader, cause = _Reader(wanted[name], graph, pixel_range, len(paths) == 1), f"the input '{name}'"
        for path in paths:
            try:
                parts.append(reader.read(path))
            except (ValueError, EOFError, errors.InvalidArgumentError) as error:
                raise ValueError(f"Cannot read {path} for {cause}: {str(error).rstrip('.')}.") from None
            if len(paths) > 1 and (parts[-1].ndim == 0 or parts[-1].shape[1:] != parts[0].shape[1:]):
                raise ValueError(
                    f"{paths[0]} gives the shape {list(parts[0].shape)} and {path} {list(parts[-1].shape)}, "
                    f"which make no batch for {cause}. Nothing is resized."
                )
        found[name] = array = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if not wanted[name].takes(array.shape):
            raise ValueError(
                f"The input '{name}' takes {wanted[name]}, but gets the shape {list(array.shape)} from "
                f"{', '.join(paths)}."
            )
    return found


def converted(value: Any, dtype: DType) -> np.ndarray:
    """An array, or a value from JSON, in a type that holds it: only floats are rounded."""
    array = value if isinstance(value, np.ndarray) else np.array(value, object)
    if array.dtype == object and any(isinstance(item, list) for item in array.ravel()):
        raise ValueError("its lists differ in length")
    if dtype.kind == "S":
        return tensor_proto.string_array([_string(item) for item in array.ravel().tolist()], array.shape)
    if array.dtype.kind in "OSU":
        for item in array.ravel().tolist():
            if not isinstance(item, int | float):
                raise ValueError(f"{_shown(item)} is no number")
    elif array.dtype.kind not in "biufV" + dtype.kind:
        raise ValueError(f"{dtype.name} cannot hold {array.dtype} values")
    try:
        with np.errstate(all="ignore"):
            result = array.astype(dtype.numpy, copy=False)
    except OverflowError as error:
        raise ValueError(f"{dtype.name} cannot hold a number ({error})") from None
    if result is not array and dtype.kind in "biuf" and array.dtype.kind != "V":
        changed = np.isinf(result) & (result != array) if dtype.kind == "f" else result != array
        if np.any(changed):
            raise ValueError(f"{dtype.name} cannot hold {array[changed][0]}")
    return result


def _shown(item: Any) -> str:
    return "null" if item is None else f"{item!r:.60}"


def _is_b64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"} and isinstance(value["b64"], str)


def _string(item: Any) -> bytes:
    if _is_b64(item):
        return base64.b64decode(item["b64"], validate=True)
    if not isinstance(item, str | bytes):
        raise ValueError(f"{_shown(item)} is no string")
    return item.encode() if isinstance(item, str) else item


def _kind(path: str, head: bytes) -> str:
    """By the name's ending, or else by the first bytes."""
    if kind := _KINDS.get(os.path.splitext(path)[1].lower()):
        return kind
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if images.image_format(head) in ("JPEG", "PNG"):  # Text may begin as the other two formats do.
        return "image"
    is_record = len(head) == 12 and int.from_bytes(head[8:], "little") == tfrecord.masked_crc(head[:8])
    return "records" if is_record or head.startswith(_GZIP) else "text"


def _lines(data: bytes) -> list[bytes]:
    """Blank lines count, but for those at the end."""
    try:
        content = text.decode(data)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise ValueError(
            f"line {line} is not {error.encoding.upper()} text. "
            "Save it as UTF-8, or name it .bin to give it whole"
        ) from None
    if "\0" in content:
        raise ValueError(
            "it has NUL bytes, as UTF-16 does. Save it as UTF-8, or name it .bin to give it whole"
        )
    lines = content.encode().splitlines()
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _json(data: bytes, where: str = "it") -> Any:
    try:
        return limits.parse_json(data, _MOST_BYTES)
    except limits.Exceeded:
        raise
    except ValueError as error:
        advice = ". A file with a value on each line must be named .jsonl" * ("Extra data" in str(error))
        raise ValueError(f"{where} is not JSON ({error}){advice}") from None


@dataclass
class _Reader:
    wanted: Wanted
    graph: Callable[[], Graph]
    pixel_range: Sequence[float] | None
    is_only_file: bool

    def read(self, path: str) -> np.ndarray:
        with files.open_file(path) as file:
            head = file.read(12)
            if (kind := _kind(path, head)) == "npy":
                return converted(npy_file(path), self.wanted.dtype)
            limits.require_size(files.status(path).length, _MOST_BYTES)
            data = head + file.read(_MOST_BYTES)
        limits.require_size(len(data), _MOST_BYTES)  # A pipe has no length beforehand.
        if kind == "json":
            return self._from_json(_json(data))
        if kind == "json lines":
            lines = enumerate(_lines(data), 1)
            return self._from_json([_json(line, f"line {n}") for n, line in lines if line.strip()])
        if self.wanted.dtype.kind != "S":
            if kind != "image":
                raise ValueError(f"it takes {self.wanted}, from a .npy, .json or .jsonl file or an image")
            return self._pixels(data)
        if kind in ("image", "bytes"):
            return self._strings([data], is_one=True)
        return self._strings(_lines(data) if kind == "text" else _records(path, head))

    def _strings(self, items: list[bytes], is_one: bool = False) -> np.ndarray:
        """A string per example. Where the rank is unknown, `is_one` makes a scalar, as decoders need."""
        if not items:
            raise ValueError("it is empty")
        rank = (
            int(not (is_one and self.is_only_file)) if self.wanted.shape is None else len(self.wanted.shape)
        )
        is_scalar = rank == 0 and len(items) == 1
        return tensor_proto.string_array(items, [] if is_scalar else [len(items), *[1] * (rank - 1)])

    def _from_json(self, value: Any) -> np.ndarray:
        rows = value if isinstance(value, list) else [value]
        if not rows:
            raise ValueError("it is empty")
        if self.wanted.dtype.kind == "S" and all(isinstance(row, dict) and not _is_b64(row) for row in rows):
            return self._strings(_examples.serialized(rows, _examples.feature_types(self.graph()), converted))
        array = converted(value, self.wanted.dtype)
        if self.wanted.dtype.kind == "S" and array.ndim <= 1:
            return self._strings(array.ravel().tolist(), is_one=not array.ndim)
        return array

    def _pixels(self, data: bytes) -> np.ndarray:
        shape = (None,) * 4 if self.wanted.shape is None else self.wanted.shape
        own = images.decode(data)
        height, width = own.shape[:2]
        for layout in _LAYOUTS.get(len(shape), ()):
            fixed = {axis: size for axis, size in zip(layout, shape) if isinstance(size, int)}
            channels = fixed.get("c", own.shape[2] if "c" in layout else 1)
            if channels <= 4 and (fixed.get("h", height), fixed.get("w", width)) == (height, width):
                if "n" not in layout and not self.is_only_file:
                    raise ValueError(f"it takes {self.wanted}, which is one image and no batch")
                pixels = images.decode(data, channels)[np.newaxis]
                return self._scaled(np.einsum(f"nhwc->{layout}", pixels, dtype=np.uint8))
        for channels in (1, 3):
            if len(shape) == 2 and shape[1] == height * width * channels:
                return self._scaled(images.decode(data, channels).reshape(1, -1))
        raise ValueError(
            f"the image is {height} pixels high and {width} wide, and the input takes {self.wanted}. "
            "Nothing is resized"
        )

    def _scaled(self, pixels: np.ndarray) -> np.ndarray:
        black, white = self.pixel_range or (0, 255)
        return converted(black + pixels * float(white - black) / 255, self.wanted.dtype)


def _records(path: str, head: bytes) -> list[bytes]:
    found, size = [], 0
    for record in tfrecord.read_records(path, "GZIP" if head.startswith(_GZIP) else ""):
        limits.require_size(size := size + len(record) + 16, _MOST_BYTES, "unpacked, it")
        found.append(record)
    return found
