"""Datasets that read files. Buffer sizes are hints, and are ignored."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import csv, files
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.dtypes import DType
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.data import decoding, experimental
from graphkit.v1.data.dataset import Dataset, long
from graphkit.v1.tensors.specs import TensorSpec

_RECORD = TensorSpec([], dtypes.string)


def _text(value: Any) -> Tensor:
    return convert_to_tensor("" if value is None else value, dtypes.string)


class _RecordDataset(Dataset):
    def _read(self, kind: str, filenames: Any, parallel_reads: Any, *layout: Any) -> None:
        """Read each file in turn, or a record at a time from each of `parallel_reads` files."""
        if not isinstance(filenames, Dataset):
            filenames = decoding.paths(filenames, "filenames")
            if parallel_reads is None:
                self._become(kind, _RECORD, filenames, *layout)
                return
            filenames = Dataset.from_tensor_slices(raw.Reshape(filenames, [-1]))
        if not _RECORD.is_compatible_with(filenames.element_spec):
            raise TypeError(
                f"`filenames` must be a dataset of scalar strings, not of {filenames.element_spec}"
            )
        cycle = 1 if parallel_reads is None else parallel_reads
        vars(self).update(
            vars(filenames.interleave(lambda name: Dataset()._become(kind, _RECORD, name, *layout), cycle))
        )


@export("data.TextLineDataset", "compat.v2.data.TextLineDataset")
class TextLineDataset(_RecordDataset):
    """The lines of text files as scalar strings, without their line ends."""

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        self._read("TextLines", filenames, num_parallel_reads, _text(compression_type))


@export("data.TFRecordDataset", "compat.v2.data.TFRecordDataset")
class TFRecordDataset(_RecordDataset):
    """The records of TFRecord files as scalar strings, still to be parsed.

    Compressed files need `compression_type`.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        self._read("TFRecords", filenames, num_parallel_reads, _text(compression_type))


@export("data.FixedLengthRecordDataset", "compat.v2.data.FixedLengthRecordDataset")
class FixedLengthRecordDataset(_RecordDataset):
    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        sizes = (
            long(record_bytes, "record_bytes"),
            long(header_bytes, "header", 0),
            long(footer_bytes, "footer", 0),
        )
        self._read("FixedLengthRecords", filenames, num_parallel_reads, _text(compression_type), *sizes)


@export("data.experimental.CsvDataset", "contrib.data.CsvDataset")
class CsvDataset(Dataset):
    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: Any = False,
        field_delim: Any = ",",
        use_quote_delim: Any = True,
        na_value: Any = "",
        select_cols: Any = None,
    ) -> None:
        defaults = [
            constant([], x) if isinstance(x, DType) else convert_to_tensor(x) for x in record_defaults
        ]
        columns = long(decoding.selected_columns(select_cols, len(defaults)), "select_cols")
        dialect = _text(compression_type), header, field_delim, use_quote_delim, na_value, columns
        specs = tuple(TensorSpec([], default.dtype) for default in defaults)
        self._become("Csv", specs, decoding.paths(filenames), *dialect, *defaults)


@export("data.experimental.SqlDataset", "contrib.data.SqlDataset")
class SqlDataset(Dataset):
    def __init__(self, driver_name: Any, data_source_name: Any, query: Any, output_types: Any) -> None:
        specs = tuple(TensorSpec([], dtype) for dtype in output_types)
        self._become("Sql", specs, driver_name, data_source_name, query, types=[spec.dtype for spec in specs])


@export("data.experimental.TFRecordWriter", "contrib.data.TFRecordWriter")
class TFRecordWriter:
    def __init__(self, filename: Any, compression_type: Any = None) -> None:
        self._arguments = decoding.paths(filename), _text(compression_type)

    def write(self, dataset: Dataset) -> Operation:
        if not isinstance(dataset, Dataset) or not _RECORD.is_compatible_with(dataset.element_spec):
            raise TypeError(f"`dataset` must be a dataset of scalar strings, not {dataset}")
        return raw.DatasetToTFRecord(dataset._variant_tensor, *self._arguments)


def _epochs(dataset: Dataset, count: Any, shuffle: bool, buffer_size: int, seed: Any) -> Dataset:
    dataset = dataset.shuffle(buffer_size, seed) if shuffle else dataset
    return dataset if count == 1 else dataset.repeat(count)


def _labelled(features: dict[str, Any], label: str | None) -> Any:
    return features if label is None else (features, features.pop(label))


def _inferred_default(cells: list[bytes], na_value: bytes) -> Tensor:
    """The zero of the narrowest dtype that holds every cell."""
    present = [cell for cell in cells if cell != na_value]

    def holds(dtype: DType, cell: bytes) -> bool:
        number = csv.parse_number(cell, dtype.numpy)
        return number is not None and (
            dtype != dtypes.float32 or abs(number) <= float(np.finfo(np.float32).max)
        )

    for dtype in (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64) if present else ():
        if all(holds(dtype, cell) for cell in present):
            return constant([0], dtype)
    return constant([""])


@export("data.experimental.make_csv_dataset", "contrib.data.make_csv_dataset")
def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[Any] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: Any = None,
    ignore_errors: bool = False,
) -> Dataset:
    patterns = file_pattern if isinstance(file_pattern, (list, tuple)) else [file_pattern]
    paths = [path for pattern in patterns for path in files.matching(pattern)]
    if not paths:
        raise ValueError(f"No files match {file_pattern}.")

    def rows(path: str) -> Any:
        return csv.read_rows(path, field_delim.encode(), use_quote_delim, compression_type or "")

    if column_names is None:
        headers = {tuple(next(rows(path), (0, ()))[1]) for path in paths}
        if not header or len(headers) > 1 or () in headers:
            raise ValueError(f"Without column_names, each of {paths} must start with the same header line.")
        column_names = [name.decode() for name in headers.pop()]
    names = list(column_names)
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of {paths[0]} have duplicate names: {names}")
    if unknown := [c for c in select_columns or () if c not in names and c not in range(len(names))]:
        raise ValueError(f"select_columns has {unknown}, but the columns are {names}.")
    chosen = sorted(names.index(c) if isinstance(c, str) else c for c in select_columns or range(len(names)))
    if column_defaults is None:
        body = ((path, *row) for path in paths for row in itertools.islice(rows(path), int(header), None))
        sample = list(itertools.islice(body, num_rows_for_inference))
        for path, line, fields in sample:
            if len(fields) != len(names):
                raise ValueError(
                    f"{path}, line {line}: expected {len(names)} fields, but found {len(fields)}."
                )
        cells: list[Any] = [fields for _, _, fields in sample]
        column_defaults = [_inferred_default([row[i] for row in cells], na_value.encode()) for i in chosen]
    names = [names[i] for i in chosen]
    if len(column_defaults) != len(names):
        raise ValueError(f"column_defaults must have one value for each of the columns {names}.")
    if label_name is not None and label_name not in names:
        raise ValueError(f"`label_name` must be one of the columns {names}, not {label_name!r}.")

    def read(path: Tensor) -> Dataset:
        dialect = header, field_delim, use_quote_delim, na_value, chosen if select_columns else None
        dataset = CsvDataset(path, column_defaults, compression_type, None, *dialect)
        return dataset.apply(experimental.ignore_errors()) if ignore_errors else dataset

    dataset = _epochs(Dataset.from_tensor_slices(paths), 1, shuffle, len(paths), shuffle_seed)
    dataset = dataset.interleave(read, num_parallel_reads or 1)
    dataset = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    dataset = dataset.batch(batch_size, drop_remainder=num_epochs is None)
    dataset = dataset.map(lambda *columns: _labelled(OrderedDict(zip(names, columns)), label_name))
    return dataset.prefetch(prefetch_buffer_size)


@export("data.experimental.make_batched_features_dataset", "contrib.data.make_batched_features_dataset")
def make_batched_features_dataset(
    file_pattern: Any,
    batch_size: int,
    features: dict[str, Any],
    reader: Callable[..., Dataset] = TFRecordDataset,
    label_key: str | None = None,
    reader_args: Sequence[Any] | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    reader_num_threads: int | None = None,
    parser_num_threads: int | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> Dataset:
    if label_key and label_key not in features:
        raise ValueError(f"The `label_key` provided ({label_key!r}) must be one of the `features` keys.")
    dataset = Dataset.list_files(file_pattern, shuffle, shuffle_seed)
    dataset = dataset.interleave(lambda path: reader(path, *(reader_args or ())), reader_num_threads or 1)
    if dataset.output_types == (dtypes.string, dtypes.string):
        dataset = dataset.map(lambda key, record: record)
    dataset = _epochs(dataset, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    dataset = dataset.batch(batch_size, drop_remainder=drop_final_batch or num_epochs is None)
    dataset = dataset.apply(experimental.parse_example_dataset(features))
    return dataset.map(lambda parsed: _labelled(parsed, label_key or None)).prefetch(prefetch_buffer_size)


@export("contrib.data.read_batch_features")
def read_batch_features(
    file_pattern: Any,
    batch_size: int,
    features: dict[str, Any],
    reader: Callable[..., Dataset] = TFRecordDataset,
    reader_args: Sequence[Any] | None = None,
    randomize_input: bool = True,
    num_epochs: int | None = None,
    capacity: int = 10000,
) -> Any:
    order = num_epochs, randomize_input, capacity
    dataset = make_batched_features_dataset(
        file_pattern, batch_size, features, reader, None, reader_args, *order
    )
    return dataset.make_one_shot_iterator().get_next()
