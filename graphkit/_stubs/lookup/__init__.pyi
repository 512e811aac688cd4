# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental)
from graphkit.v1.data.lookup import (KeyValueTensorInitializer as KeyValueTensorInitializer,
    StaticHashTable as StaticHashTable, StaticVocabularyTable as StaticVocabularyTable,
    TextFileIndex as TextFileIndex, TextFileInitializer as TextFileInitializer)
__all__ = ['KeyValueTensorInitializer', 'StaticHashTable', 'StaticVocabularyTable', 'TextFileIndex',
    'TextFileInitializer', 'experimental']
