"""Lookup tables: `tf.lookup`, `tf.contrib.lookup` and `tensorflow.python.ops.lookup_ops`."""

from __future__ import annotations

import collections
import os
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import Composite, convert_to_tensor_or_composite
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import get_default_graph, graph_of, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.data.tables import LINE_NUMBER, WHOLE_LINE
from graphkit.v1.api import export, export_value
from graphkit.v1.state.saveable import SaveableObject, SaveSpec
from graphkit.v1.state.trackable import Trackable
from graphkit.v1.tensors import arrays, control_flow, indexing, strings
from graphkit.v1.tensors.modes import init_scope


@export("tables_initializer")
def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An op that fills the graph's lookup tables. The variables' initializer does not."""
    return control_flow.group(*get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


export("initialize_all_tables")(tables_initializer)


# Initializers


@export("contrib.lookup.TableInitializerBase")
class TableInitializerBase:
    _shared_name = ""  # Tables whose initializers have the same one are one table.

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)

    def initialize(self, table: Any) -> Operation:
        raise NotImplementedError


def _collected(initializer: Operation) -> Operation:
    graph_of([initializer]).add_to_collection(GraphKeys.TABLE_INITIALIZERS, initializer)
    return initializer


@export("lookup.KeyValueTensorInitializer")
class KeyValueTensorInitializer(TableInitializerBase):
    def __init__(
        self, keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
    ) -> None:
        self._name = name or "key_value_init"
        with init_scope():
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self._keys.shape.assert_is_compatible_with(self._values.shape)
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: Any) -> Operation:
        with name_scope(self._name):
            return _collected(raw.LookupTableImportV2(table.resource_handle, self._keys, self._values))


@export("lookup.TextFileIndex")
class TextFileIndex:
    WHOLE_LINE = WHOLE_LINE
    LINE_NUMBER = LINE_NUMBER


@export("lookup.TextFileInitializer")
class TextFileInitializer(TableInitializerBase):
    """Takes each line's key and value from a column, from the whole line or from the line's number."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("A table from a file needs a filename.")
        for what, index, dtype in (
            ("key", key_index, self.key_dtype),
            ("value", value_index, self.value_dtype),
        ):
            if index < WHOLE_LINE:
                raise ValueError(f"Invalid {what} index {index}.")
            if index == LINE_NUMBER and dtype != dtypes.int64:
                raise ValueError(f"A {what} that is the line's number must be int64, not {dtype.name}.")
            if index == WHOLE_LINE and dtype != dtypes.string and not (what == "key" and dtype.is_integer):
                raise ValueError(f"A {what} that is the whole line cannot be {dtype.name}.")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"Invalid vocab_size {vocab_size}.")
        self._filename = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        self._name = name or "text_file_init"
        self._attrs = {"key_index": key_index, "value_index": value_index, "delimiter": delimiter}
        self._attrs["vocab_size"] = -1 if vocab_size is None else int(vocab_size)
        settings = [self._filename, vocab_size, key_index, value_index]
        self._shared_name = "_".join(["hash_table", *(str(x) for x in settings if x is not None)])

    def initialize(self, table: Any) -> Operation:
        with name_scope(self._name):
            filename = convert_to_tensor(self._filename, dtypes.string, "asset_filepath")
            if filename.op.type == "Const":
                filename.graph.add_to_collection(GraphKeys.ASSET_FILEPATHS, filename)
            return _collected(
                raw.InitializeTableFromTextFileV2(table.resource_handle, filename, **self._attrs)
            )


@export("contrib.lookup.TextFileIdTableInitializer")
class TextFileIdTableInitializer(TextFileInitializer):
    def __init__(
        self,
        filename: Any,
        key_column_index: int = WHOLE_LINE,
        value_column_index: int = LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_id_table_init",
        key_dtype: Any = dtypes.string,
    ) -> None:
        columns = key_dtype, key_column_index, dtypes.int64, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


@export("contrib.lookup.TextFileStringTableInitializer")
class TextFileStringTableInitializer(TextFileInitializer):
    def __init__(
        self,
        filename: Any,
        key_column_index: int = LINE_NUMBER,
        value_column_index: int = WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_string_table_init",
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


# Tables


@export("contrib.lookup.LookupInterface")
class LookupInterface(Trackable):
    resource_handle: Any = None
    name: Any = None

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)

    def size(self, name: str | None = None) -> Tensor:
        return raw.LookupTableSizeV2(self.resource_handle, name=name or f"{self.name}_Size")

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The values of dense, sparse or ragged keys."""
        given = convert_to_tensor_or_composite(keys, None if hasattr(keys, "graph") else self.key_dtype)
        if given.dtype != self.key_dtype:
            raise TypeError(f"Signature mismatch. Keys must be dtype {self.key_dtype}, got {given.dtype}.")
        with name_scope(name, f"{self.name}_Lookup", [given]):
            if not isinstance(given, Composite):
                return self._find(given)
            return given.with_parts([self._find(x) if x is given.values else x for x in given.parts()])

    def _find(self, keys: Tensor) -> Tensor:
        raise NotImplementedError


class _Stored(LookupInterface):
    """A table that is a resource of the session."""

    def _create(self, kind: str, name: str, default_value: Any, **attrs: Any) -> None:
        self.default_value = convert_to_tensor(default_value, self.value_dtype)
        types = {"key_dtype": self.key_dtype, "value_dtype": self.value_dtype}
        self.resource_handle = self.table_ref = getattr(raw, kind)(**types, **attrs, name=name)
        handle = self.resource_handle
        self.name = (name.rstrip("/") if handle.is_eager else handle.op.name).split("/")[-1]

    def _find(self, keys: Tensor) -> Tensor:
        return raw.LookupTableFindV2(self.resource_handle, keys, self.default_value)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        types = {"Tkeys": self.key_dtype, "Tvalues": self.value_dtype}
        keys, values = raw.LookupTableExportV2(
            self.resource_handle, **types, name=name or f"{self.name}_Export"
        )
        values.set_shape([None, *self.default_value.shape])
        return keys, values


@export("contrib.lookup.InitializableLookupTableBase")
class InitializableLookupTableBase(_Stored):
    _name: str | None = None
    _shared_name: str | None = None

    def __init__(self, default_value: Any, initializer: TableInitializerBase) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype)
        with init_scope():
            with name_scope(self._name, "hash_table") as scope:
                shared = self._shared_name or initializer._shared_name
                self._create("HashTableV2", scope, default_value, shared_name=shared)
            self.default_value.set_shape(())
            self.initializer = self.init = initializer.initialize(self)


@export("lookup.StaticHashTable", "compat.v2.lookup.StaticHashTable", "python.ops.lookup_ops.HashTable")
class StaticHashTable(InitializableLookupTableBase):
    def __init__(
        self, initializer: TableInitializerBase, default_value: Any, name: str | None = None
    ) -> None:
        self._name = name
        super().__init__(default_value, initializer)


@export("contrib.lookup.HashTable")
class HashTable(StaticHashTable):
    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        self._shared_name = shared_name
        super().__init__(initializer, default_value, name)


class _Saveable(SaveableObject):
    """How a Saver stores a table: as `NAME-keys` and `NAME-values`."""

    def __init__(self, table: MutableHashTable, name: str) -> None:
        keys, values = table.export()
        super().__init__(
            table, [SaveSpec(keys, "", f"{name}-keys"), SaveSpec(values, "", f"{name}-values")], name
        )

    def restore(self, restored_tensors: Any, restored_shapes: Any = None) -> Operation:
        return raw.LookupTableImportV2(self.op.resource_handle, *restored_tensors)


@export("contrib.lookup.MutableHashTable")
class MutableHashTable(_Stored):
    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        with init_scope():
            default = convert_to_tensor(default_value, value_dtype)
            if default.spec.shape:
                self._create("MutableHashTableOfTensorsV2", name, default, value_shape=default.spec.shape)
            else:
                self._create("MutableHashTableV2", name, default)
            if checkpoint and not default.is_eager:
                default.graph.add_to_collection(GraphKeys.SAVEABLE_OBJECTS, _Saveable(self, name))
        self._name = name

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        # A Saver passes a label, which the table does not take. A Checkpoint passes a name.
        return {"table": lambda label=None, *, name=self._name: _Saveable(self, name)}

    def insert(self, keys: Any, values: Any, name: str | None = None) -> Operation:
        given = convert_to_tensor(keys, self.key_dtype), convert_to_tensor(values, self.value_dtype)
        return raw.LookupTableInsertV2(self.resource_handle, *given, name=name)

    def remove(self, keys: Any, name: str | None = None) -> Operation:
        return raw.LookupTableRemoveV2(
            self.resource_handle, convert_to_tensor(keys, self.key_dtype), name=name
        )


@export("lookup.experimental.DenseHashTable")
class DenseHashTable(MutableHashTable):
    """A mutable table. The arguments that size TensorFlow's open addressing have no effect."""

    insert_or_assign = MutableHashTable.insert
    erase = MutableHashTable.remove

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
    ) -> None:
        if convert_to_tensor(empty_key).spec.shape:
            raise UnsupportedError("The keys of a table must be scalars")
        super().__init__(key_dtype, value_dtype, default_value, name, checkpoint)


@export("contrib.lookup.HasherSpec")
class HasherSpec(collections.namedtuple("HasherSpec", ["hasher", "key"])):
    """Names a hash: "fasthash", "legacy", or "stronghash" with a key."""


FastHashSpec = export_value("contrib.lookup.FastHashSpec", HasherSpec("fasthash", None))


@export("contrib.lookup.StrongHashSpec")
class StrongHashSpec(HasherSpec):
    def __new__(cls, key: Any) -> Any:
        if len(key) != 2 or not all(isinstance(half, int) for half in key):
            raise ValueError(f"key must be two integers, got {key}.")
        return super().__new__(cls, "stronghash", key)


def _hasher(spec: HasherSpec) -> Callable[[Tensor, int], Tensor]:
    if not isinstance(spec, HasherSpec):
        raise TypeError(f"hasher_spec must be of type HasherSpec, got {spec}")
    known: dict[str, Callable[[Tensor, int], Tensor]] = {
        "fasthash": strings.string_to_hash_bucket_fast,
        "legacy": strings.string_to_hash_bucket,
        "stronghash": lambda text, count: strings.string_to_hash_bucket_strong(text, count, spec.key),
    }
    if spec.hasher not in known:
        raise ValueError(f"Unknown hasher {spec.hasher}")
    return known[spec.hasher]


@export("contrib.lookup.IdTableWithHashBuckets")
class IdTableWithHashBuckets(LookupInterface):
    """Gives a key that the table lacks one of `num_oov_buckets` ids after the table's own."""

    def __init__(
        self,
        table: Any,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        if table is None and num_oov_buckets <= 0:
            raise ValueError("oov_buckets must be > 0 if no table is supplied.")
        super().__init__(key_dtype or (table.key_dtype if table else dtypes.string), dtypes.int64)
        if not self.key_dtype.is_integer and self.key_dtype != dtypes.string:
            raise TypeError(f"Invalid key_dtype, expected integer or string, got {self.key_dtype}.")
        if table and (table.value_dtype != dtypes.int64 or table.key_dtype.kind != self.key_dtype.kind):
            raise TypeError(f"The table must map {self.key_dtype.name} to int64.")
        self._table, self._buckets, self._hash = table, num_oov_buckets, _hasher(hasher_spec)
        self.name = (name or (table.name if table else "hash_bucket")).rstrip("/").split("/")[-1]
        self.resource_handle = table and table.resource_handle
        self.initializer = self.init = table.initializer if table else control_flow.no_op()

    def size(self, name: str | None = None) -> Tensor:
        known = self._table.size() if self._table else convert_to_tensor(0, dtypes.int64)
        return arrays.identity(known + self._buckets, name)

    def _find(self, keys: Tensor) -> Tensor:
        ids = self._table and self._table.lookup(arrays.cast(keys, self._table.key_dtype))
        if not self._buckets:
            return ids
        buckets = self._hash(strings.as_string(keys) if keys.dtype.is_integer else keys, self._buckets)
        if not self._table:
            return buckets
        return indexing.where(raw.NotEqual(ids, self._table.default_value), ids, buckets + self._table.size())


@export("lookup.StaticVocabularyTable", "compat.v2.lookup.StaticVocabularyTable")
class StaticVocabularyTable(IdTableWithHashBuckets):
    def __init__(
        self, initializer: Any, num_oov_buckets: int, lookup_key_dtype: Any = None, name: str | None = None
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError("oov_buckets must be > 0.")
        table = initializer and StaticHashTable(initializer, -1)
        super().__init__(table, num_oov_buckets, name=name, key_dtype=lookup_key_dtype)
