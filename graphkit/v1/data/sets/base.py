"""`tf.contrib.learn.datasets.base`: the tuples, CSV readers and download of the old tutorials."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats import csv, download, files
from graphkit.v1.api import export

_MODULE = "contrib.learn.python.learn.datasets.base"
_Rows = list[tuple[int, list[bytes]]]


@export(f"{_MODULE}.Dataset")
class Dataset(NamedTuple):
    data: Any
    target: Any


@export(f"{_MODULE}.Datasets")
class Datasets(NamedTuple):
    train: Any
    validation: Any
    test: Any


@export(f"{_MODULE}.maybe_download")
def maybe_download(filename: str, work_directory: files.Path, source_url: str) -> str:
    return download.fetch(source_url, os.path.join(files.normalized(work_directory), filename))


@export(f"{_MODULE}.load_csv_with_header")
def load_csv_with_header(
    filename: files.Path, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Dataset:
    """Reads a table whose first line starts with its numbers of rows and of features."""
    (line, header), *rows = _rows(filename)
    counts = _converted(filename, line, header[:2], int)
    data, target = _table(filename, rows, target_dtype, features_dtype, target_column)
    if data.shape != tuple(counts):
        raise ValueError(
            f"{os.fsdecode(filename)}, line {line}: the header promises {counts.tolist()} rows and features, "
            f"but the file has {list(data.shape)}"
        )
    return Dataset(data, target)


@export(f"{_MODULE}.load_csv_without_header")
def load_csv_without_header(
    filename: files.Path, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Dataset:
    return _table(filename, _rows(filename), target_dtype, features_dtype, target_column)


def _rows(filename: files.Path) -> _Rows:
    rows = [(line, fields) for line, fields in csv.read_rows(filename) if b"".join(fields).strip()]
    if not rows:
        raise ValueError(f"{os.fsdecode(filename)} is empty")
    return rows


def _converted(filename: files.Path, line: int, fields: list[bytes], dtype: Any) -> np.ndarray:
    try:
        return np.array([field.decode() for field in fields], dtype)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{os.fsdecode(filename)}, line {line}: {error}") from None


def _table(filename: files.Path, rows: _Rows, target_dtype: Any, features_dtype: Any, column: int) -> Dataset:
    data, targets = [], []
    for line, fields in rows:
        width = len(rows[0][1])
        if len(fields) != width or width < 2:
            raise ValueError(
                f"{os.fsdecode(filename)}, line {line}: expected {max(width, 2)} comma-separated fields, "
                f"found {len(fields)}"
            )
        features = list(fields)
        targets.append(_converted(filename, line, [features.pop(column)], target_dtype)[0])
        data.append(_converted(filename, line, features, features_dtype))
    return Dataset(np.array(data), np.array(targets, target_dtype))
