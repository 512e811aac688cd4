# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['ByteProcessor', 'CategoricalVocabulary', 'TOKENIZER_RE', 'VocabularyProcessor', 'deprecated',
    'tokenizer']
class ByteProcessor(_Any):
    """Documents as their UTF-8 bytes."""
    def __init__(self, max_document_length) -> None: ...
class CategoricalVocabulary(_Any):
    """Numbers categories from 1 as they come. Once frozen, it gives new ones the id 0."""
    def __init__(self, unknown_token='<UNK>', support_reverse=True) -> None: ...
TOKENIZER_RE: _Any
class VocabularyProcessor(_Any):
    """Turns texts into arrays of word ids, cut or padded to `max_document_length`.

    Padding and unknown words are 0."""
    def __init__(self, max_document_length, min_frequency=0, vocabulary=None, tokenizer_fn=None) -> None: ...
def tokenizer(iterator) -> _Any: ...
