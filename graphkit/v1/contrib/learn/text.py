"""Documents and categories as arrays of ids.

Programs read the attributes with underscores, and TensorFlow's pickles hold them, so their names are fixed.
"""

from __future__ import annotations

import itertools
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.v1.api import export_value

_MODULE = "contrib.learn.preprocessing"
_TOKEN = export_value(
    f"{_MODULE}.TOKENIZER_RE", re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")
)


def _picklable(value: Any) -> Any:
    """Exports a class or a function, and has pickles refer to it by its public name."""
    value.__module__ = f"graphkit.{_MODULE}"
    return export_value(f"{_MODULE}.{value.__name__}", value)


def _padded(ids: Iterable[int], length: int, dtype: Any) -> np.ndarray:
    kept = np.fromiter(itertools.islice(ids, length), dtype)
    return np.pad(kept, (0, length - len(kept)))


@_picklable
def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    yield from map(_TOKEN.findall, iterator)


@_picklable
class CategoricalVocabulary:
    """Numbers categories from 1 as they come. Once frozen, it gives new ones the id 0."""

    def __init__(self, unknown_token: str = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token, self._support_reverse, self._freeze = unknown_token, support_reverse, False
        self._keep({})

    def _keep(self, counts: dict[Any, int]) -> None:
        self._freq = counts
        self._reverse_mapping = [self._unknown_token, *counts]
        self._mapping = {category: at for at, category in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps the categories whose counts lie strictly between the limits, the commonest first."""
        ranked = sorted(self._freq.items(), key=lambda item: (-item[1], isinstance(item[0], str), item[0]))
        self._keep(
            {key: count for key, count in ranked if count > min_frequency and not 0 < max_frequency <= count}
        )

    def reverse(self, class_id: int) -> Any:
        if not self._support_reverse:
            raise ValueError("This vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]


@_picklable
class VocabularyProcessor:
    """Turns texts into arrays of word ids, cut or padded to `max_document_length`.

    Padding and unknown words are 0.
    """

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: Any = None,
        tokenizer_fn: Any = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> VocabularyProcessor:
        for token in itertools.chain.from_iterable(self._tokenizer(raw_documents)):
            self.vocabulary_.add(token)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[np.ndarray]:
        for tokens in self._tokenizer(raw_documents):
            yield _padded(map(self.vocabulary_.get, tokens), self.max_document_length, np.int64)

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[np.ndarray]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Any]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: Any) -> None:
        files.write_atomically(filename, pickle.dumps(self))

    @classmethod
    def restore(cls, filename: Any) -> Any:
        """The file is a pickle, which can run code: read only files that you trust."""
        return pickle.loads(files.read_bytes(filename))


@_picklable
class ByteProcessor:
    """Documents as their UTF-8 bytes."""

    def __init__(self, max_document_length: int) -> None:
        self.max_document_length = max_document_length

    def fit(self, x: Any) -> None:
        """There is nothing to learn."""

    def transform(self, x: Iterable[Any]) -> Iterator[np.ndarray]:
        for document in x:
            data = document.encode() if isinstance(document, str) else document
            yield _padded(data, self.max_document_length, np.uint8)

    fit_transform = transform

    def reverse(self, x: Iterable[Any]) -> Iterator[str]:
        for row in x:
            try:
                yield np.asarray(row).astype(np.uint8).tobytes().rstrip(b"\0").decode()
            except UnicodeDecodeError:
                yield ""
