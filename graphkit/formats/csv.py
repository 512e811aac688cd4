"""CSV records and their numbers, by the rules of `tf.decode_csv` and `CsvDataset`."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import files, tfrecord
from graphkit.formats.text import without_mark
from graphkit.graph.errors import InvalidArgumentError

_INTEGER = re.compile(rb"\s*(-?)0*(\d{1,19})\s*")
_DECIMAL = re.compile(rb"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|nan)\s*", re.IGNORECASE)
_HEXADECIMAL = re.compile(rb"\s*[-+]?0x[0-9a-f]{1,200}\s*", re.IGNORECASE)
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)"')


def parse_number(text: bytes, dtype: np.dtype) -> int | float | None:
    """The number that TensorFlow reads in `text`, or None. Python would also take `1_000`."""
    if dtype.kind == "f":
        if _DECIMAL.fullmatch(text):
            return float(text)
        if text.isspace():
            return 0.0
        return float(int(text, 16)) if _HEXADECIMAL.fullmatch(text) else None
    match = _INTEGER.fullmatch(text)
    if match is None:
        return None
    number, limit = int(match[1] + match[2]), 1 << 8 * dtype.itemsize - 1
    return number if -limit <= number < limit else None


def plain_numbers(texts: Sequence[bytes], dtype: np.dtype) -> np.ndarray | None:
    """What `parse_number` gives for each text, if all are written in the usual way. That is much quicker."""
    is_float = dtype.kind == "f"
    if b"".join(texts).translate(None, b"0123456789 -" + b"+.eE" * is_float):
        return None
    try:
        with np.errstate(over="ignore"):
            return np.array(list(map(float if is_float else int, texts)), dtype)
    except (ValueError, OverflowError):
        return None


@functools.cache
def _unquoted(delimiter: bytes, use_quotes: bool) -> re.Pattern[bytes]:
    if len(delimiter) != 1:
        raise InvalidArgumentError.of(f"field_delim should be only 1 char, got {delimiter!r}")
    return re.compile(b"[^\r\n" + re.escape(delimiter) + (b'"]*' if use_quotes else b"]*"))


def split_fields(record: bytes, delimiter: bytes = b",", use_quotes: bool = True) -> list[bytes]:
    """The fields of one record. An empty record has none."""
    unquoted = _unquoted(delimiter, use_quotes)
    if b'"' not in record and b"\r" not in record and b"\n" not in record:
        return record.split(delimiter) if record else []
    fields, position = [], 0
    while position < len(record):
        if record[position] in b"\r\n":
            position += 1
            continue
        quoted = use_quotes and record.startswith(b'"', position)
        match = (_QUOTED if quoted else unquoted).match(record, position)
        if match is None:
            raise InvalidArgumentError.of("Quoted field has to end with quote followed by delim or end")
        if record[match.end() : match.end() + 1] not in (delimiter, b""):
            if quoted:
                raise InvalidArgumentError.of("Quote inside a string has to be escaped by another quote")
            raise InvalidArgumentError.of("Unquoted fields cannot have quotes/CRLFs inside")
        fields.append(match[1].replace(b'""', b'"') if quoted else match[0])
        position = match.end() + 1
    return [*fields, b""] if record.endswith(delimiter) else fields


def convert_fields(
    fields: Sequence[bytes],
    defaults: Sequence[np.ndarray],
    na_value: bytes = b"",
    select_cols: Sequence[int] = (),
    where: str = "record 0",
) -> list[Any]:
    """One record's values. A default gives its column's dtype, and is empty if the column is required."""
    if len(select_cols):
        fields = [fields[column] for column in select_cols if column < len(fields)]
    if len(fields) != len(defaults):
        raise InvalidArgumentError.of(f"Expect {len(defaults)} fields but have {len(fields)} in {where}")
    values = []
    for column, (field, default) in enumerate(zip(fields, defaults)):
        value: Any = field
        if not field or field == na_value:
            if not default.size:
                raise InvalidArgumentError.of(f"Field {column} is required but missing in {where}!")
            value = default.flat[0]
        elif default.dtype.kind in "if" and (value := parse_number(field, default.dtype)) is None:
            raise InvalidArgumentError.of(
                f"Field {column} in {where} is not a valid {default.dtype}: {field[:80]!r}"
            )
        values.append(value)
    return values


def decode_records(
    records: Any,
    defaults: Sequence[np.ndarray],
    delimiter: bytes = b",",
    use_quotes: bool = True,
    na_value: bytes = b"",
    select_cols: Sequence[int] = (),
) -> list[np.ndarray]:
    """One array per column, each of the shape of `records`. Strings are object arrays of bytes."""
    records = np.asarray(records, dtype=object)
    for column, default in enumerate(defaults):
        if default.size > 1:
            raise InvalidArgumentError.of(f"Field {column} may have one default, but has {default.size}")
    if records.size > 1:
        plain = _plain_columns(
            records.ravel().tolist(), defaults, delimiter, use_quotes, na_value, select_cols
        )
        if plain is not None:
            return [column.reshape(records.shape) for column in plain]
    rows = []
    for index, record in enumerate(records.flat):
        fields = split_fields(record, delimiter, use_quotes)
        rows.append(convert_fields(fields, defaults, na_value, select_cols, f"record {index}"))
    with np.errstate(over="ignore"):
        return [
            np.array([row[column] for row in rows], default.dtype).reshape(records.shape)
            for column, default in enumerate(defaults)
        ]


def _plain_columns(
    records: list[bytes],
    defaults: Sequence[np.ndarray],
    delimiter: bytes,
    use_quotes: bool,
    na_value: bytes,
    select_cols: Sequence[int],
) -> list[np.ndarray] | None:
    """The records a column at a time, which is several times as quick. None if any is odd or faulty."""
    try:
        rows = [split_fields(record, delimiter, use_quotes) for record in records]
        texts = list(zip(*rows, strict=True))
        texts = [texts[column] for column in select_cols] if len(select_cols) else texts
        columns = [_plain_column(*pair, na_value) for pair in zip(texts, defaults, strict=True)]
    except (InvalidArgumentError, ValueError, IndexError):
        return None
    return columns


def _plain_column(texts: Sequence[bytes], default: np.ndarray, na_value: bytes) -> np.ndarray:
    if b"" in texts or na_value in texts:
        given = [i for i, text in enumerate(texts) if text and text != na_value]
        column = default.ravel()[[0] * len(texts)]
        column[given] = _plain_column([texts[i] for i in given], default, na_value)
        return column
    found = np.fromiter(texts, object) if default.dtype.kind == "O" else plain_numbers(texts, default.dtype)
    if found is None:
        raise ValueError("A number is written in an unusual way")
    return found


def read_rows(
    path: files.Path, delimiter: bytes = b",", use_quotes: bool = True, compression: str = ""
) -> Iterator[tuple[int, list[bytes]]]:
    """Yields each record's first line number and fields. A quoted field may span lines.

    Lines end in LF, CRLF or CR. A UTF-8 byte-order mark is dropped. A blank line is one empty field.
    """
    name = os.fsdecode(path)
    with tfrecord.open_stream(path, compression) as stream:
        for number, record in _records(stream, use_quotes):
            try:
                record = without_mark(record) if number == 1 else record
                fields = split_fields(record.rstrip(b"\r\n"), delimiter, use_quotes)
            except (InvalidArgumentError, ValueError) as error:
                cause = getattr(error, "message", error)
                raise InvalidArgumentError.of(f"{name}, line {number}: {cause}") from None
            yield number, fields or [b""]


def _records(stream: Iterable[bytes], use_quotes: bool) -> Iterator[tuple[int, bytes]]:
    """Lines, joined while a quote is open."""
    lines = (line for piece in stream for line in piece.splitlines(keepends=True))
    held: list[bytes] = []
    first, quotes = 1, 0
    for line in lines:
        held.append(line)
        quotes += use_quotes and line.count(b'"')
        if quotes % 2 == 0:
            yield first, b"".join(held)
            first, held = first + len(held), []
    if held:
        yield first, b"".join(held)
