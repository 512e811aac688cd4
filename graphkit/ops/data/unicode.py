"""Ops between encoded strings and Unicode code points, and n-grams. Rows are given by their splits."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats.text import as_bytes
from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.errors import InvalidArgumentError
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import array_of, each, host_op

_REPLACEMENT = 0xFFFD
_LONGS = Spec(dtypes.int64, (None,))


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise InvalidArgumentError.of(f"Could not create converter for encoding: {encoding}") from None


def _with_byte_order(codec: str, data: bytes) -> tuple[str, int]:
    """The codec for some text, and the length of its byte order mark. With none it is big-endian."""
    if codec not in ("utf-16", "utf-32"):
        return codec, 0
    for ordered in (f"{codec}-le", f"{codec}-be"):
        if data.startswith(mark := "\ufeff".encode(ordered)):
            return ordered, len(mark)
    return f"{codec}-be", 0


def _check_options(outputs: list[Spec], attrs: Mapping[str, Any]) -> list[Spec]:
    rules.one_of(attrs["errors"], "errors", "strict", "replace", "ignore")
    rules.one_of(attrs.get("output_encoding", "UTF-8"), "output_encoding", "UTF-8", "UTF-16-BE", "UTF-32-BE")
    if not 0 <= attrs["replacement_char"] <= 0x10FFFF:
        with rules.when_run(*outputs):
            raise ValueError(f"replacement_char must be a code point, but is {attrs['replacement_char']}")
    return outputs


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(_codec(encoding))
    except UnicodeEncodeError as error:
        raise InvalidArgumentError.of(str(error)) from None


def _is_character(point: int) -> bool:
    return 0 <= point < 0xD800 or 0xDFFF < point <= 0x10FFFF


def _repaired(errors: str, replacement: int) -> list[int]:
    """What takes the place of a character that is not valid."""
    if errors not in ("replace", "ignore"):
        raise InvalidArgumentError.of(f"Invalid formatting on input string, with errors={errors!r}")
    if errors == "replace" and not _is_character(replacement):
        raise InvalidArgumentError.of(f"replacement_char must be a Unicode character, but is {replacement}")
    return [replacement] if errors == "replace" else []


def _characters(
    data: bytes, encoding: str, errors: str, replacement: int, replace_controls: bool
) -> Iterator[tuple[int, int]]:
    """Each code point with the offset of its first byte."""
    codec, offset = _with_byte_order(_codec(encoding), data)
    while offset < len(data):
        try:
            text, end = data[offset:].decode(codec), None
        except UnicodeDecodeError as error:
            text, end = data[offset : offset + error.start].decode(codec), offset + error.end
        for character in text:
            points = (
                _repaired(errors, replacement) if replace_controls and character < " " else [ord(character)]
            )
            yield from ((point, offset) for point in points)
            offset += len(character.encode(codec))
        if end is None:
            return
        yield from ((point, offset) for point in _repaired(errors, replacement))
        offset = end


def _splits(rows: Sequence[Sequence[Any]]) -> Array:
    return np.cumsum([0, *map(len, rows)])


def _rows(values: Array, splits: Array) -> Iterator[list[Any]]:
    return (values[start:end].tolist() for start, end in itertools.pairwise(splits))


def _decode_rule(text: Spec, **attrs: Any) -> list[Spec]:
    return _check_options([_LONGS, Spec(dtypes.int32, (None,)), _LONGS], attrs)


@host_op("UnicodeDecodeWithOffsets", _decode_rule, kinds="S")
def _decode(
    xp: Backend,
    input: Array,
    *,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
) -> Any:
    options = input_encoding, errors, replacement_char, replace_control_characters
    rows = [list(_characters(text, *options)) for text in input.flat]
    points, offsets = np.array([pair for row in rows for pair in row], np.int64).reshape(-1, 2).T
    return _splits(rows), points, offsets


def _encode_rule(values: Spec, splits: Spec, **attrs: Any) -> list[Spec]:
    (size,) = splits.dims(1, "The splits")
    return _check_options([Spec(dtypes.string, (size and size - 1,))], attrs)


@host_op("UnicodeEncode", _encode_rule, kinds="i")
def _encode(
    xp: Backend,
    input_values: Array,
    input_splits: Array,
    *,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
) -> Array:
    def valid(point: int) -> list[int]:
        return [point] if _is_character(point) else _repaired(errors, replacement_char)

    texts = (
        "".join(chr(c) for point in row for c in valid(point)) for row in _rows(input_values, input_splits)
    )
    return array_of(_encoded(text, output_encoding) for text in texts)


@host_op(
    "UnicodeTranscode",
    lambda text, **attrs: _check_options([text.like(text.shape)], attrs),
    kinds="S",
    elementwise=True,
    checks=True,
)
def _transcode(
    xp: Backend,
    input: Array,
    *,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
) -> Array:
    def transcode(text: bytes) -> bytes:
        found = _characters(text, input_encoding, errors, replacement_char, replace_control_characters)
        return _encoded("".join(chr(point) for point, _ in found), output_encoding)

    return each(transcode, input)


@host_op("StringNGrams", lambda data, splits: [data.like((None,)), splits.like(splits.shape)], kinds="S")
def _ngrams(
    xp: Backend,
    data: Array,
    data_splits: Array,
    *,
    separator: str,
    ngram_widths: Sequence[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> Any:
    join, left, right = as_bytes(separator).join, [as_bytes(left_pad)], [as_bytes(right_pad)]

    def grams(tokens: list[bytes]) -> list[bytes]:
        found = []
        for width in ngram_widths:
            padding = width - 1 if pad_width < 0 else min(pad_width, width - 1)
            row = left * padding + tokens + right * padding
            found += [join(row[i : i + width]) for i in range(len(row) - width + 1)]
        if preserve_short_sequences and tokens and not found:
            return [join(left * pad_width + tokens + right * pad_width)]
        return found

    ends = data_splits[:1].tolist() + data_splits[-1:].tolist()
    xp.check(ends[:1] == [0] and ends[1] <= data.size, "data_splits must start at 0 and stay inside the data")
    xp.check(np.diff(data_splits) >= 0, "data_splits must not decrease")
    rows = list(map(grams, _rows(data, data_splits)))
    return array_of(itertools.chain.from_iterable(rows)), _splits(rows)
