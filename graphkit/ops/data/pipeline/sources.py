"""Stages that start a pipeline: arrays, generators and files."""

from __future__ import annotations

import contextlib
import functools
import itertools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import csv, files, lines, tfrecord
from graphkit.formats.text import as_text
from graphkit.graph import errors
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import CALLS_PYTHON, reads, writes
from graphkit.graph.registry import Array
from graphkit.ops import callbacks, philox
from graphkit.ops.data.pipeline.stage import (
    INFINITE,
    Failure,
    Listed,
    Place,
    Rows,
    Scope,
    Stage,
    Stream,
    positive,
    remaining,
)
from graphkit.ops.values import file_name, single


class Tensors(Listed):
    def __init__(self, *components: Array) -> None:
        super().__init__([list(components)])


class Slices(Stage):
    is_instant = True

    def __init__(self, *columns: Array) -> None:
        if not all(column.ndim for column in columns) or len(set(map(len, columns))) > 1:
            shapes = [list(column.shape) for column in columns]
            raise errors.InvalidArgumentError.of(
                f"All components must have the same size in the 0th dimension, but have {shapes}"
            )
        self.columns = columns

    def stream(self, scope: Scope, place: Place) -> Stream:
        numbers = remaining(range(self.cardinality()), place)
        return ([column[i, ...] for column in self.columns] for i in numbers)

    def cardinality(self) -> int:
        return len(self.columns[0])

    def layout(self) -> dict[str, Any]:
        return {"rows": self.cardinality()}

    def rows(self) -> Rows:
        return Rows(Listed(range(self.cardinality())), self._gather)

    def _gather(self, numbers: list[int]) -> list[Array]:
        indices = np.array(numbers)
        return [column[indices] for column in self.columns]


class Range(Listed):
    def __init__(self, start: Array, stop: Array, step: Array) -> None:
        if not single(step, "step"):
            raise errors.InvalidArgumentError.of("step must be a non-zero integer.")
        self.start, self.step = single(start, "start"), single(step, "step")
        super().__init__(range(self.start, single(stop, "stop"), self.step))

    def layout(self) -> dict[str, Any]:
        return {"start": self.start, "step": self.step}

    def stream(self, scope: Scope, place: Place) -> Stream:
        return ([np.array(number, np.int64)] for number in remaining(self.items, place))

    def rows(self) -> Rows:
        return Rows(Listed(self.items), lambda numbers: [np.array(numbers, np.int64)])


class Random(Stage):
    def __init__(self, seed: Array, seed2: Array) -> None:
        self.chance = philox.start({"seed": single(seed, "seed"), "seed2": single(seed2, "seed2")})

    def stream(self, scope: Scope, place: Place) -> Stream:
        return ([np.array(word, np.int64)] for word in philox.words(self.chance, place))

    def cardinality(self) -> int:
        return INFINITE


class Generator(Stage):
    """`token` names a function that gives an iterator over the elements."""

    reach = CALLS_PYTHON

    def __init__(self, *arguments: Array, token: str) -> None:
        self.start = functools.partial(callbacks.registered(token), *[np.array(x)[()] for x in arguments])

    def stream(self, scope: Scope, place: Place) -> Stream:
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
    """The records of each file in turn. An error ends its file.

    `read` takes a path and a bookmark. Where it keeps no offset in that, a restore counts records instead.
    """

    reach = reads(0)

    def __init__(self, filenames: Array, read: Callable[[bytes, Place], Iterator[Any]]) -> None:
        self.filenames, self.read = filenames.ravel().tolist(), read

    def _elements(self, path: bytes, records: Iterator[Any]) -> Stream:
        """One for each record. This is work that the records before a saved place are spared."""
        return records

    def stream(self, scope: Scope, place: Place) -> Stream:
        (file, done), activity = place.get("at", (0, 0)), scope.activity
        place["at"] = lambda: (file, done)
        while file < len(self.filenames):
            failure = None
            try:
                path, mark = file_name(self.filenames[file]), place.setdefault("mark", {})
                records = after(0 if mark.get("offset") else done, self.read(path, mark), path)
                for item in self._elements(path, records):
                    if activity.stopped:
                        break
                    done += 1
                    yield item
            except errors.OpError as error:
                failure = Failure(error)
            file, done, place["mark"] = file + 1, 0, {}
            if failure is not None:
                yield failure
            scope.check()


def after(count: int, records: Iterator[Any], path: bytes) -> Iterator[Any]:
    """The records of a file that follow the first `count`."""
    if count and next(itertools.islice(records, count - 1, None), None) is None:
        raise files.damaged(path, f"it had at least {count} records when the iterator was saved")
    return records


class _Records(_Files):
    def stream(self, scope: Scope, place: Place) -> Stream:
        items = super().stream(scope, place)
        return (item if type(item) is Failure else [np.array(item, object)] for item in items)

    def rows(self) -> Rows:
        return Rows(
            _Files(np.array(self.filenames, object), self.read), lambda records: [np.array(records, object)]
        )


def _compression(kind: Array) -> str:
    return as_text(single(kind, "compression_type"))


class TextLines(_Records):
    def __init__(self, filenames: Array, compression: Array) -> None:
        self.compression = kind = _compression(compression)
        super().__init__(filenames, lambda path, mark: lines.read_lines(path, kind, mark))

    def layout(self) -> dict[str, Any]:
        return {"compression_type": self.compression}


class TFRecords(_Records):
    def __init__(self, filenames: Array, compression: Array) -> None:
        self.compression = kind = _compression(compression)
        super().__init__(filenames, lambda path, mark: tfrecord.read_records(path, kind, mark))

    def layout(self) -> dict[str, Any]:
        return {"compression_type": self.compression}


class FixedLengthRecords(_Records):
    def __init__(
        self, filenames: Array, compression: Array, size: Array, header: Array, footer: Array
    ) -> None:
        layout = _compression(compression), positive(size, "record_bytes")
        margins = single(header, "header_bytes"), single(footer, "footer_bytes")
        super().__init__(filenames, lambda path, mark: lines.read_fixed(path, *layout, *margins, whole=True))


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

        def read(path: bytes, mark: Place) -> Stream:
            rows = csv.read_rows(path, *dialect)
            if has_header and next(rows, None) is None:
                raise errors.InvalidArgumentError.of(f"Can't read the header of {as_text(path)}: it is empty")
            return rows

        super().__init__(filenames, read)
        self.columns = defaults, missing, selected

    def _elements(self, path: bytes, records: Iterator[Any]) -> Stream:
        name, (defaults, missing, selected) = as_text(path), self.columns
        for number, fields in records:
            try:
                values = csv.convert_fields(fields, defaults, missing, selected, f"{name}, line {number}")
            except errors.InvalidArgumentError as error:
                yield Failure(error)
            else:
                yield [np.array(value, default.dtype) for value, default in zip(values, defaults)]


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

        def read(path: bytes, mark: Place) -> Stream:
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
