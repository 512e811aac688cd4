# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.data.lookup import (HashTable as HashTable, HasherSpec as HasherSpec,
    IdTableWithHashBuckets as IdTableWithHashBuckets,
    InitializableLookupTableBase as InitializableLookupTableBase,
    KeyValueTensorInitializer as KeyValueTensorInitializer, LookupInterface as LookupInterface,
    DenseHashTable as MutableDenseHashTable, MutableHashTable as MutableHashTable,
    StrongHashSpec as StrongHashSpec, TableInitializerBase as TableInitializerBase,
    TextFileIdTableInitializer as TextFileIdTableInitializer, TextFileIndex as TextFileIndex,
    TextFileInitializer as TextFileInitializer,
    TextFileStringTableInitializer as TextFileStringTableInitializer)
from graphkit.v1.data.vocabularies import (index_table_from_file as index_table_from_file,
    _index_table as index_table_from_tensor, index_to_string as index_to_string,
    index_to_string_table_from_file as index_to_string_table_from_file,
    _word_table as index_to_string_table_from_tensor, string_to_index as string_to_index,
    _string_index_table_from_file as string_to_index_table_from_file,
    _string_index_table as string_to_index_table_from_tensor)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['FastHashSpec', 'HashTable', 'HasherSpec', 'IdTableWithHashBuckets',
    'InitializableLookupTableBase', 'KeyValueTensorInitializer', 'LookupInterface', 'MutableDenseHashTable',
    'MutableHashTable', 'StrongHashSpec', 'TableInitializerBase', 'TextFileIdTableInitializer',
    'TextFileIndex', 'TextFileInitializer', 'TextFileStringTableInitializer', 'deprecated',
    'index_table_from_file', 'index_table_from_tensor', 'index_to_string', 'index_to_string_table_from_file',
    'index_to_string_table_from_tensor', 'string_to_index', 'string_to_index_table_from_file',
    'string_to_index_table_from_tensor']
FastHashSpec: _Any
