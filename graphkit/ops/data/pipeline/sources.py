"""Stages that start a pipeline: arrays, generators and files."""

from __future__ import annotations

import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import csv, files, lines, tfrecord
from graphkit.graph import errors
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import CALLS_PYTHON, reads, writes
from graphkit.graph.registry import Array
from graphkit.ops import callbacks, philox
from graphkit.ops.data.common import as_text, kept
from graphkit.ops.data.pipeline.stage import INFINITE, Failure, Listed, Rows, Scope, Stage, Stream, positive
from graphkit.ops.values import file_name, single


class Tensors(Listed):
    def __init__(self, *components: Array) -> None:
        super().__init__([list(map(kept, components))])


class Slices(Stage):
    is_instant = True

    def __init__(self, *columns: Array) -> None:
        if not all(column.ndim for column in columns) or len(set(map(len, columns))) > 1:
            shapes = [list(column.shape) for column in columns]
            raise errors.InvalidArgumentError.of(
                f"All components must have the same size in the 0th dimension, but have {shapes}"
            )
        self.columns = list(map(kept, columns))

    def stream(self, scope: Scope) -> Stream:
        return ([column[i, ...] for column in self.columns] for i in range(self.cardinality()))

    def cardinality(self) -> int:
        return len(self.columns[0])

    def rows(self) -> Rows:
        return Rows(Listed(range(self.cardinality())), self._gather)

    def _gather(self, numbers: list[int]) -> list[Array]:
        indices = np.array(numbers)
        return [column[indices] for column in self.columns]


class Range(Listed):
    def __init__(self, start: Array, stop: Array, step: Array) -> None:
        if not single(step, "step"):
            raise errors.InvalidArgumentError.of("step must be a non-zero integer.")
        super().__init__(range(single(start, "start"), single(stop, "stop"), single(step, "step")))

    def stream(self, scope: Scope) -> Stream:
        return ([np.array(number, np.int64)] for number in self.items)

    def rows(self) -> Rows:
        return Rows(Listed(self.items), lambda numbers: [np.array(numbers, np.int64)])


class Random(Stage):
    def __init__(self, seed: Array, seed2: Array) -> None:
        self.start = philox.start({"seed": single(seed, "seed"), "seed2": single(seed2, "seed2")})

    def stream(self, scope: Scope) -> Stream:
        return ([np.array(word, np.int64)] for word in philox.words(self.start))

    def cardinality(self) -> int:
        return INFINITE


class Generator(Stage):
    """`token` names a function that gives an iterator over the elements."""

    reach = CALLS_PYTHON

    def __init__(self, *arguments: Array, token: str) -> None:
        self.start = functools.partial(callbacks.registered(token), *[np.array(x)[()] for x in arguments])

    def stream(self, scope: Scope) -> Stream:
        items = None
        while True:
            scope.check()
            try:
                items = self.start() if items is None else items
                item = next(items)
            except (StopIteration, errors.OutOfRangeError):
                return
            except Exception as error:
                item = Failure(callbacks.as_op_error(error))
            yield item
            if items is None:
                return


class _Files(Stage):
    """The records of each file in turn. An error ends its file."""

    reach = reads(0)

    def __init__(self, filenames: Array, read: Callable[[bytes], Iterator[Any]]) -> None:
        self.filenames, self.read = filenames.ravel().tolist(), read

    def stream(self, scope: Scope) -> Stream:
        for filename in self.filenames:
            try:
                for item in self.read(file_name(filename)):
                    if scope.activity.stopped:
                        break
                    yield item
            except errors.OpError as error:
                yield Failure(error)
            scope.check()


class _Records(_Files):
    def stream(self, scope: Scope) -> Stream:
        return (item if type(item) is Failure else [np.array(item, object)] for item in super().stream(scope))

    def rows(self) -> Rows:
        return Rows(
            _Files(np.array(self.filenames, object), self.read), lambda records: [np.array(records, object)]
        )


def _compression(kind: Array) -> str:
    return as_text(single(kind, "compression_type"))


class TextLines(_Records):
    def __init__(self, filenames: Array, compression: Array) -> None:
        super().__init__(
            filenames, functools.partial(lines.read_lines, compression=_compression(compression))
        )


class TFRecords(_Records):
    def __init__(self, filenames: Array, compression: Array) -> None:
        read = functools.partial(tfrecord.read_records, compression=_compression(compression))
        super().__init__(filenames, read)


class FixedLengthRecords(_Records):
    def __init__(
        self, filenames: Array, compression: Array, size: Array, header: Array, footer: Array
    ) -> None:
        layout = _compression(compression), positive(size, "record_bytes")
        margins = single(header, "header_bytes"), single(footer, "footer_bytes")
        super().__init__(filenames, lambda path: lines.read_fixed(path, *layout, *margins, whole=True))


class Csv(_Files):
    def __init__(
        self,
        filenames: Array,
        compression: Array,
        header: Array,
        delimiter: Array,
        use_quotes: Array,
        na_value: Array,
        columns: Array,
        *defaults: Array,
    ) -> None:
        dialect = (
            single(delimiter, "field_delim"),
            single(use_quotes, "use_quote_delim"),
            _compression(compression),
        )
        has_header, missing = single(header, "header"), single(na_value, "na_value")
        selected = columns.ravel().tolist()
        if min(selected, default=0) < 0:
            raise errors.InvalidArgumentError.of(f"select_cols must not be negative, but is {selected}")

        def read(path: bytes) -> Stream:
            rows = csv.read_rows(path, *dialect)
            if has_header and next(rows, None) is None:
                raise errors.InvalidArgumentError.of(f"Can't read the header of {as_text(path)}: it is empty")
            for number, fields in rows:
                where = f"{as_text(path)}, line {number}"
                try:
                    values = csv.convert_fields(fields, defaults, missing, selected, where)
                except errors.InvalidArgumentError as error:
                    yield Failure(error)
                else:
                    yield [np.array(value, default.dtype) for value, default in zip(values, defaults)]

        super().__init__(filenames, read)


class Sql(_Files):
    reach = writes(1)  # A query may change this database, or attach another.

    def __init__(self, driver: Array, database: Array, query: Array, *, types: Sequence[DType]) -> None:
        if (name := single(driver, "driver_name")) != b"sqlite":
            raise errors.InvalidArgumentError.of(f"The database type must be sqlite, not {as_text(name)}.")

        def cell(value: Any, dtype: DType) -> Array:
            if dtype.kind != "S":
                return np.array(value or 0).astype(dtype.numpy)
            return np.array(
                value if isinstance(value, bytes) else str("" if value is None else value).encode(), object
            )

        def read(path: bytes) -> Stream:
            files.open_file(path).close()  # SQLite would create a missing file.
            try:
                with (
                    files.on_disk(path) as name,
                    contextlib.closing(sqlite3.connect(name, check_same_thread=False)) as connection,
                ):
                    for row in connection.execute(as_text(single(query, "query"))):
                        yield [cell(value, dtype) for value, dtype in zip(row, types, strict=True)]
            except (sqlite3.Error, ValueError) as error:
                raise errors.InvalidArgumentError.of(
                    f"The query of {as_text(path)} failed: {error}"
                ) from None

        super().__init__(database, read)
