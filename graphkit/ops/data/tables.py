"""Lookup tables, which are Python dictionaries that belong to the session."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats import csv
from graphkit.formats.lines import read_lines
from graphkit.formats.text import as_bytes, as_text, without_mark
from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import reads
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import array_of, scalar, stateful_op
from graphkit.ops.values import file_name

WHOLE_LINE, LINE_NUMBER = -2, -1
_HANDLE = scalar(dtypes.resource)


class Table:
    def __init__(self, keys: DType, values: DType, value_shape: Any, mutable: bool) -> None:
        self.key_dtype, self.value_dtype, self.value_shape = keys, values, tuple(value_shape or ())
        self.mutable = self.initialized = mutable
        self.entries: dict[Any, Any] = {}
        self.lock = threading.Lock()
        self.vacant: list[Any] = []  # Of a dense table: the keys that mark its empty and deleted buckets.

    def check(self, keys: Array, values: Array | None = None) -> None:
        for what, dtype, given in (("key", self.key_dtype, keys), ("value", self.value_dtype, values)):
            if given is not None and given.dtype != dtype.numpy:
                raise errors.InvalidArgumentError.of(
                    f"The table's {what}s are {dtype.name}, but got {given.dtype}"
                )

    def pairs(self, keys: Array, values: Array) -> Iterator[tuple[Any, Any]]:
        self.check(keys, values)
        if values.shape != keys.shape + self.value_shape:
            raise errors.InvalidArgumentError.of(
                f"Expected shape {[*keys.shape, *self.value_shape]} for value, got {list(values.shape)}"
            )
        return zip(keys.ravel().tolist(), values.reshape(keys.size, *self.value_shape).tolist())

    def fill(self, pairs: Iterator[tuple[Any, Any]]) -> None:
        """Replace the entries. A table that cannot change may only be given the same ones again."""
        entries: dict[Any, Any] = {}
        for key, value in pairs:
            if entries.setdefault(key, value) != value and not self.mutable:
                raise errors.FailedPreconditionError.of(
                    f"HashTable has different value for same key. Key {key!r} has {entries[key]!r} "
                    f"and trying to add value {value!r}"
                )
        with self.lock:
            if self.initialized and not self.mutable and entries != self.entries:
                raise errors.FailedPreconditionError.of("Table was already initialized with different data.")
            self.entries, self.initialized = entries, True


def _table(xp: Backend, shared_name: str, keys: DType, values: DType, shape: Any, mutable: bool) -> Table:
    return xp.resource(("table", shared_name or xp.node), lambda: Table(keys, values, shape, mutable))


@stateful_op("HashTableV2", _HANDLE)
def _hash_table(xp: Backend, *, key_dtype: DType, value_dtype: DType, shared_name: str = "") -> Table:
    return _table(xp, shared_name, key_dtype, value_dtype, (), False)


@stateful_op("MutableHashTableV2", _HANDLE)
def _mutable_table(xp: Backend, *, key_dtype: DType, value_dtype: DType, shared_name: str = "") -> Table:
    return _table(xp, shared_name, key_dtype, value_dtype, (), True)


@stateful_op("MutableHashTableOfTensorsV2", _HANDLE)
def _table_of_tensors(
    xp: Backend,
    *,
    key_dtype: DType,
    value_dtype: DType,
    value_shape: shapes.Shape = (),
    shared_name: str = "",
) -> Table:
    return _table(xp, shared_name, key_dtype, value_dtype, value_shape, True)


@stateful_op("MutableDenseHashTableV2", _HANDLE)
def _dense_table(
    xp: Backend, *vacant: Array, value_dtype: DType, value_shape: shapes.Shape = (), shared_name: str = ""
) -> Table:
    if any(key.ndim for key in vacant):
        raise errors.UnsupportedError("The keys of a table must be scalars")
    table = _table(xp, shared_name, dtypes.as_dtype(vacant[0].dtype), value_dtype, value_shape, True)
    table.vacant = [key.item() for key in vacant]
    return table


def _find_rule(table: Spec, keys: Spec, default: Spec) -> Spec:
    return default.like(None if keys.shape is None or default.shape is None else keys.shape + default.shape)


@stateful_op("LookupTableFindV2", _find_rule)
def _find(xp: Backend, table_handle: Table, keys: Array, default_value: Array) -> Array:
    table = table_handle
    if not table.initialized:
        raise errors.FailedPreconditionError.of("Table not initialized. Run tf.tables_initializer() first.")
    table.check(keys, default_value)
    if default_value.shape != table.value_shape:
        raise errors.InvalidArgumentError.of(
            f"Expected shape {list(table.value_shape)} for default value, got {list(default_value.shape)}"
        )
    found = map(table.entries.get, keys.ravel().tolist(), itertools.repeat(default_value.tolist()))
    return np.array(list(found), default_value.dtype).reshape(keys.shape + table.value_shape)


@stateful_op("LookupTableSizeV2", scalar(dtypes.int64))
def _size(xp: Backend, table_handle: Table) -> int:
    return len(table_handle.entries)


@stateful_op("LookupTableInsertV2", rules.no_outputs)
def _insert(xp: Backend, table_handle: Table, keys: Array, values: Array) -> None:
    with table_handle.lock:
        table_handle.entries.update(table_handle.pairs(keys, values))


@stateful_op("LookupTableRemoveV2", rules.no_outputs)
def _remove(xp: Backend, table_handle: Table, keys: Array) -> None:
    table_handle.check(keys)
    with table_handle.lock:
        for key in keys.ravel().tolist():
            table_handle.entries.pop(key, None)


def _export_rule(table: Spec, *, Tkeys: DType, Tvalues: DType) -> list[Spec]:
    return [Spec(Tkeys, (None,)), Spec(Tvalues, None)]


@stateful_op("LookupTableExportV2", _export_rule)
def _export(xp: Backend, table_handle: Table, *, Tkeys: DType, Tvalues: DType) -> Any:
    with table_handle.lock:
        entries = dict(table_handle.entries)
    values = np.array(list(entries.values()), Tvalues.numpy).reshape(len(entries), *table_handle.value_shape)
    return array_of(entries, dtype=Tkeys.numpy), values


def _import(xp: Backend, table_handle: Table, keys: Array, values: Array) -> None:
    if table_handle.vacant:  # TensorFlow saves every bucket, as a row.
        is_used = np.array([key not in table_handle.vacant for key in keys.ravel().tolist()], bool)
        keys, values = keys.ravel()[is_used], values.reshape(keys.size, *table_handle.value_shape)[is_used]
    table_handle.fill(table_handle.pairs(keys, values))


stateful_op("LookupTableImportV2", rules.no_outputs)(_import)
stateful_op("InitializeTableV2", rules.no_outputs)(_import)


def _field(line: bytes, number: int, index: int, delimiter: bytes, dtype: DType) -> Any:
    if not line:
        raise ValueError("the line is empty")
    if index == LINE_NUMBER:
        return number
    columns = [line] if index == WHOLE_LINE else line.split(delimiter)
    if index >= len(columns):
        raise ValueError(f"expected {index + 1} columns, got {len(columns)}")
    text = columns[max(index, 0)]
    if dtype.kind == "S":
        return text
    if (found := csv.parse_number(without_mark(text), dtype.numpy)) is None:
        raise ValueError(f"{text!r} is not a valid {dtype.name}")
    return found


@stateful_op("InitializeTableFromTextFileV2", rules.no_outputs, reach=reads(1))
def _from_text_file(
    xp: Backend,
    table_handle: Table,
    filename: Array,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int = -1,
    delimiter: str = "\t",
) -> None:
    path, pairs = as_text(file_name(filename)), []
    columns = (key_index, table_handle.key_dtype), (value_index, table_handle.value_dtype)
    lines = itertools.islice(read_lines(file_name(filename)), None if vocab_size < 0 else vocab_size)
    for number, line in enumerate(lines):
        try:
            key, value = (_field(line, number, index, as_bytes(delimiter), dtype) for index, dtype in columns)
        except ValueError as error:
            raise errors.InvalidArgumentError.of(
                f"Invalid content in {path}, line {number + 1}: {error}"
            ) from None
        pairs.append((key, value))
    xp.check(bool(pairs), "The vocabulary file {} is empty", path, error=errors.OutOfRangeError)
    xp.check(
        len(pairs) >= vocab_size,
        "Invalid vocab_size in {}: expected {} but got {}",
        path,
        vocab_size,
        len(pairs),
    )
    table_handle.fill(iter(pairs))


def _remapping_rule(*files: Spec, num_new_vocab: int) -> list[Spec]:
    return [Spec(dtypes.int64, (num_new_vocab,)), Spec(dtypes.int32, ())]


@stateful_op("GenerateVocabRemapping", _remapping_rule, kinds="S", reach=reads(0, 1))
def _remapping(
    xp: Backend, *files: Array, new_vocab_offset: int, num_new_vocab: int, old_vocab_size: int = -1
) -> Any:
    """For some lines of a new vocabulary, their places in an old one or -1, and how many have one."""
    new, old = (list(read_lines(file_name(path))) for path in files)
    new, old = new[new_vocab_offset:][:num_new_vocab], old if old_vocab_size < 0 else old[:old_vocab_size]
    xp.check(len(new) == num_new_vocab and len(old) >= old_vocab_size, "A vocabulary has too few lines")
    places = {word: i for i, word in enumerate(old)}
    xp.check(
        len(places) == len(old), "The old vocabulary has a word twice", error=errors.FailedPreconditionError
    )
    found = np.array([places.get(word, -1) for word in new], np.int64)
    return found, np.count_nonzero(found >= 0)
