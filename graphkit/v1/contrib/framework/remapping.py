"""Initializers that take a matrix from a checkpoint, and reorder it from old vocabularies to new ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.saving import reading
from graphkit.v1.state.initializers import TruncatedNormal, Zeros
from graphkit.v1.tensors import arrays, indexing

Initializer = Callable[..., Tensor]


def _known(value: Any) -> Any:
    """The files are read while the graph is built."""
    if (known := folding.needed_value(convert_to_tensor(value))) is None:
        raise UnsupportedError(f"Remapping needs paths and names that are known beforehand, not {value}")
    return np.ravel(known)[0].decode()


def _sources(size: int, more: int, old_file: Any, new_file: Any, old_size: int = -1) -> np.ndarray:
    """For each new row or column, its old position, or -1."""
    if old_file is None:
        return np.concatenate([np.arange(size), np.full(more, -1)])
    old, new = (files.read_bytes(_known(path)).splitlines() for path in (old_file, new_file))
    if size > len(new) or old_size > len(old):
        raise InvalidArgumentError.of(f"{new_file} or {old_file} has fewer words than its given size")
    places = {word: i for i, word in enumerate(old if old_size < 0 else old[:old_size])}
    return np.array([places.get(word, -1) for word in new[:size]] + [-1] * more)


@export("contrib.framework.load_and_remap_matrix_initializer")
def load_and_remap_matrix_initializer(
    ckpt_path: Any,
    old_tensor_name: Any,
    new_row_vocab_size: int,
    new_col_vocab_size: int,
    old_row_vocab_size: int = -1,
    old_row_vocab_file: Any = None,
    new_row_vocab_file: Any = None,
    old_col_vocab_file: Any = None,
    new_col_vocab_file: Any = None,
    num_row_oov_buckets: int = 0,
    num_col_oov_buckets: int = 0,
    initializer: Any = None,
    max_rows_in_memory: int = -1,
) -> Initializer:
    fill = Zeros() if initializer is None else initializer
    if not callable(fill):
        raise TypeError(f"initializer must be callable, not {initializer!r}")
    row_files, column_files = (
        (old_row_vocab_file, new_row_vocab_file),
        (old_col_vocab_file, new_col_vocab_file),
    )

    def initialize(shape: Any, dtype: Any = dtypes.float32, partition_info: Any = None) -> Tensor:
        given = [sum(path is not None for path in pair) for pair in (row_files, column_files)]
        if 1 in given or not any(given):
            raise ValueError("Give an old and a new vocabulary for the rows, the columns or both")
        if dtype != dtypes.float32:
            raise TypeError(f"Only float32 can be remapped, not {dtype}")
        first = 0 if partition_info is None else partition_info.single_offset(shape)
        rows = _sources(new_row_vocab_size, num_row_oov_buckets, *row_files, old_row_vocab_size)
        rows = rows[first : first + int(shape[0])]
        columns = _sources(new_col_vocab_size, num_col_oov_buckets, *column_files)
        if list(shape) != [len(rows), len(columns)]:
            raise ValueError(f"The vocabularies give {len(rows)} by {len(columns)} values, not {shape}")
        stored = reading.load_variable(_known(ckpt_path), _known(old_tensor_name))
        kept = constant(stored[np.ix_(rows, columns)], dtypes.float32)
        is_new = (rows < 0)[:, None] | (columns < 0)
        # TensorFlow asks for three blocks: new words, further rows and further columns.
        height, width = int(np.clip(new_row_vocab_size - first, 0, len(rows))), new_col_vocab_size
        gaps = np.argwhere(is_new[:height, :width])
        others = indexing.scatter_nd(gaps, arrays.reshape(fill([len(gaps), 1]), [-1]), [height, width])
        if height < len(rows):
            others = arrays.concat([others, fill([len(rows) - height, width])], 0)
        if num_col_oov_buckets:
            others = arrays.concat([others, fill([len(rows), num_col_oov_buckets])], 1)
        return raw.Select(constant(is_new), others, kept)

    return initialize


@export("contrib.framework.load_embedding_initializer")
def load_embedding_initializer(
    ckpt_path: Any,
    embedding_tensor_name: Any,
    new_vocab_size: int,
    embedding_dim: int,
    old_vocab_file: Any,
    new_vocab_file: Any,
    old_vocab_size: int = -1,
    num_oov_buckets: int = 0,
    initializer: Any = None,
    max_rows_in_memory: int = -1,
) -> Initializer:
    sizes, paths = (
        (new_vocab_size, embedding_dim, old_vocab_size),
        (old_vocab_file, new_vocab_file, None, None),
    )
    fill = initializer or TruncatedNormal(stddev=1 / math.sqrt(embedding_dim))
    return load_and_remap_matrix_initializer(
        ckpt_path, embedding_tensor_name, *sizes, *paths, num_oov_buckets, 0, fill
    )


@export("contrib.framework.load_linear_multiclass_bias_initializer")
def load_linear_multiclass_bias_initializer(
    ckpt_path: Any,
    bias_tensor_name: Any,
    new_class_vocab_size: int,
    old_class_vocab_file: Any,
    new_class_vocab_file: Any,
    num_class_oov_buckets: int = 0,
    initializer: Any = None,
    max_rows_in_memory: int = -1,
) -> Initializer:
    vocabulary = (
        new_class_vocab_size,
        1,
        old_class_vocab_file,
        new_class_vocab_file,
        -1,
        num_class_oov_buckets,
    )
    return load_embedding_initializer(ckpt_path, bias_tensor_name, *vocabulary, initializer or Zeros())


@export("contrib.framework.load_variable_slot_initializer")
def load_variable_slot_initializer(
    ckpt_path: Any,
    old_tensor_name: Any,
    primary_partition_info: Any,
    new_row_vocab_size: int,
    new_col_vocab_size: int,
    old_row_vocab_file: Any = None,
    new_row_vocab_file: Any = None,
    old_col_vocab_file: Any = None,
    new_col_vocab_file: Any = None,
    num_row_oov_buckets: int = 0,
    num_col_oov_buckets: int = 0,
    initializer: Any = None,
    max_rows_in_memory: int = -1,
) -> Initializer:
    options = {key: value for key, value in locals().items() if key != "primary_partition_info"}
    load = load_and_remap_matrix_initializer(**options)
    return lambda shape, dtype=dtypes.float32, partition_info=None: load(shape, dtype, primary_partition_info)
