"""Tables between words and their positions in a list or a file."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import init_scope, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.data.tables import LINE_NUMBER, WHOLE_LINE
from graphkit.v1.api import export
from graphkit.v1.data import lookup
from graphkit.v1.data.lookup import FastHashSpec, HasherSpec, LookupInterface, StaticHashTable
from graphkit.v1.tensors import arrays

_OPS = "python.ops.lookup_ops."


def _stored_dtype(dtype: Any) -> dtypes.DType:
    dtype = as_dtype(dtype)
    if not dtype.is_integer and dtype != dtypes.string:
        raise TypeError("Only integer and string keys are supported.")
    return dtypes.int64 if dtype.is_integer else dtypes.string


def _id_table(
    initializer: Any, default: int, buckets: int, hasher: HasherSpec, dtype: Any
) -> LookupInterface:
    if buckets < 0:
        raise ValueError(f"num_oov_buckets must be greater or equal than 0, got {buckets}.")
    table = StaticHashTable(initializer, default)
    return lookup.IdTableWithHashBuckets(table, buckets, hasher, key_dtype=dtype) if buckets else table


def _numbered(words: Any) -> tuple[Tensor, Tensor]:
    if words is None:
        raise ValueError("The vocabulary must be specified.")
    words = convert_to_tensor(words)
    return words, arrays.cast(arrays.range(arrays.size(words)), dtypes.int64)


@export("contrib.lookup.index_table_from_file")
def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: Any = dtypes.string,
    name: str | None = None,
    key_column_index: int = WHOLE_LINE,
    value_column_index: int = LINE_NUMBER,
    delimiter: str = "\t",
) -> LookupInterface:
    layout = key_column_index, value_column_index, vocab_size, delimiter
    with name_scope(name, "string_to_index"):
        initializer = lookup.TextFileIdTableInitializer(
            vocabulary_file, *layout, "table_init", _stored_dtype(key_dtype)
        )
        return _id_table(initializer, default_value, num_oov_buckets, hasher_spec, key_dtype)


@export(_OPS + "index_table_from_tensor")
def index_table_from_tensor(
    vocabulary_list: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: Any = dtypes.string,
    name: str | None = None,
) -> LookupInterface:
    with init_scope(), name_scope(name, "string_to_index"):
        words, ids = _numbered(vocabulary_list)
        if words.dtype.is_integer != as_dtype(dtype).is_integer:
            raise ValueError(f"Expected a vocabulary of {as_dtype(dtype).name}, got {words.dtype.name}.")
        words = arrays.cast(words, _stored_dtype(dtype))
        initializer = lookup.KeyValueTensorInitializer(words, ids, name="table_init")
        return _id_table(initializer, default_value, num_oov_buckets, hasher_spec, dtype)


@export("contrib.lookup.index_to_string_table_from_file")
def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = LINE_NUMBER,
    value_column_index: int = WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    layout = key_column_index, value_column_index, vocab_size, delimiter
    with name_scope(name, "index_to_string"):
        initializer = lookup.TextFileStringTableInitializer(vocabulary_file, *layout, "table_init")
        return StaticHashTable(initializer, default_value)


@export(_OPS + "index_to_string_table_from_tensor")
def index_to_string_table_from_tensor(
    vocabulary_list: Any, default_value: Any = "UNK", name: str | None = None
) -> StaticHashTable:
    with init_scope(), name_scope(name, "index_to_string"):
        words, ids = _numbered(vocabulary_list)
        initializer = lookup.KeyValueTensorInitializer(
            ids, words, value_dtype=dtypes.string, name="table_init"
        )
        return StaticHashTable(initializer, default_value)


# tf.contrib.lookup calls the vocabulary `mapping`.


@export("contrib.lookup.index_table_from_tensor")
def _index_table(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: Any = dtypes.string,
    name: str | None = None,
) -> LookupInterface:
    return index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, dtype, name)


@export("contrib.lookup.string_to_index_table_from_tensor")
def _string_index_table(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    name: str | None = None,
) -> LookupInterface:
    return index_table_from_tensor(mapping, num_oov_buckets, default_value, hasher_spec, name=name)


@export("contrib.lookup.string_to_index_table_from_file")
def _string_index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    name: str | None = None,
) -> LookupInterface:
    return index_table_from_file(
        vocabulary_file, num_oov_buckets, vocab_size, default_value, hasher_spec, name=name
    )


@export("contrib.lookup.index_to_string_table_from_tensor")
def _word_table(mapping: Any, default_value: Any = "UNK", name: str | None = None) -> StaticHashTable:
    return index_to_string_table_from_tensor(mapping, default_value, name)


@export("contrib.lookup.string_to_index")
def string_to_index(tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None) -> Any:
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


@export("contrib.lookup.index_to_string")
def index_to_string(tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None) -> Any:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
