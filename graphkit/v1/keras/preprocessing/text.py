"""`keras.preprocessing.text`."""

from __future__ import annotations

import collections
import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphkit.v1.api import export

_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_OPTIONS = ("num_words", "filters", "lower", "split", "char_level", "oov_token", "document_count")
_TABLES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")


@export("keras.preprocessing.text.text_to_word_sequence")
def text_to_word_sequence(
    text: str, filters: str = _FILTERS, lower: bool = True, split: str = " "
) -> list[str]:
    text = text.lower() if lower else text
    return list(filter(None, text.translate(dict.fromkeys(map(ord, filters), split)).split(split)))


def _md5(word: str) -> int:
    return int.from_bytes(hashlib.md5(word.encode(), usedforsecurity=False).digest())


@export("keras.preprocessing.text.hashing_trick")
def hashing_trick(
    text: str,
    n: int,
    hash_function: Any = None,
    filters: str = _FILTERS,
    lower: bool = True,
    split: str = " ",
) -> list[int]:
    """A number in [1, n) for each word. The default, Python's `hash`, differs from process to process."""
    function = _md5 if hash_function == "md5" else hash_function or hash
    return [1 + function(word) % (n - 1) for word in text_to_word_sequence(text, filters, lower, split)]


@export("keras.preprocessing.text.one_hot")
def one_hot(text: str, n: int, filters: str = _FILTERS, lower: bool = True, split: str = " ") -> list[int]:
    return hashing_trick(text, n, hash, filters, lower, split)


@export("keras.preprocessing.text.Tokenizer")
class Tokenizer:
    """Numbers words from 1, the most frequent first. Only numbers below `num_words` are used."""

    def __init__(
        self,
        num_words: int | None = None,
        filters: str = _FILTERS,
        lower: bool = True,
        split: str = " ",
        char_level: bool = False,
        oov_token: str | None = None,
        document_count: int = 0,
        *,
        nb_words: int | None = None,
    ) -> None:
        self.num_words = nb_words or num_words
        self.filters, self.lower, self.split, self.char_level = filters, lower, split, char_level
        self.oov_token = oov_token
        self.document_count = document_count
        self.word_counts: dict[Any, int] = collections.OrderedDict()
        self.word_docs: dict[Any, int] = collections.defaultdict(int)
        self.index_docs: dict[int, int] = collections.defaultdict(int)
        self.word_index: dict[Any, int] = {}
        self.index_word: dict[int, Any] = {}

    def _words(self, text: Any) -> Any:
        if isinstance(text, list):
            return [word.lower() for word in text] if self.lower else text
        if self.char_level:
            return text.lower() if self.lower else text
        return text_to_word_sequence(text, self.filters, self.lower, self.split)

    def _in_use(self, index: int | None) -> bool:
        return index is not None and not (self.num_words and index >= self.num_words)

    def fit_on_texts(self, texts: Iterable[Any]) -> None:
        for text in texts:
            self.document_count += 1
            for word, count in collections.Counter(self._words(text)).items():
                self.word_counts[word] = self.word_counts.get(word, 0) + count
                self.word_docs[word] += 1
        ranked = sorted(self.word_counts, key=self.word_counts.__getitem__, reverse=True)
        reserved = [] if self.oov_token is None else [self.oov_token]
        self.word_index = {word: index for index, word in enumerate(reserved + ranked, 1)}
        self.index_word = {index: word for word, index in self.word_index.items()}
        self.index_docs.update((self.word_index[word], count) for word, count in self.word_docs.items())

    def fit_on_sequences(self, sequences: Iterable[Iterable[int]]) -> None:
        for sequence in sequences:
            self.document_count += 1
            for index in set(sequence):
                self.index_docs[index] += 1

    def texts_to_sequences_generator(self, texts: Iterable[Any]) -> Iterator[list[Any]]:
        unknown = self.word_index.get(self.oov_token)
        for text in texts:
            found = map(self.word_index.get, self._words(text))
            indices = (index if self._in_use(index) else unknown for index in found)
            yield [index for index in indices if index is not None]

    def texts_to_sequences(self, texts: Iterable[Any]) -> list[list[int]]:
        return list(self.texts_to_sequences_generator(texts))

    def sequences_to_texts_generator(self, sequences: Iterable[Iterable[int]]) -> Iterator[str]:
        for sequence in sequences:
            found = (self.index_word.get(index) if self._in_use(index) else None for index in sequence)
            words = (self.oov_token if word is None else word for word in found)
            yield " ".join(word for word in words if word is not None)

    def sequences_to_texts(self, sequences: Iterable[Iterable[int]]) -> list[str]:
        return list(self.sequences_to_texts_generator(sequences))

    def texts_to_matrix(self, texts: Iterable[Any], mode: str = "binary") -> np.ndarray:
        return self.sequences_to_matrix(self.texts_to_sequences(texts), mode)

    def _tfidf(self, index: int, count: int, length: int) -> float:
        return (1 + math.log(count)) * math.log(1 + self.document_count / (1 + self.index_docs.get(index, 0)))

    def sequences_to_matrix(self, sequences: Any, mode: str = "binary") -> np.ndarray:
        """A row per sequence and a column per word."""
        weights: dict[str, Callable[[int, int, int], float]] = {
            "binary": lambda index, count, length: 1,
            "count": lambda index, count, length: count,
            "freq": lambda index, count, length: count / length,
            "tfidf": self._tfidf,
        }
        if mode not in weights:
            raise ValueError(f"mode must be one of {list(weights)}, got {mode!r}")
        if not (self.num_words or self.word_index):
            raise ValueError("Give the Tokenizer num_words, or fit it on some texts first")
        if mode == "tfidf" and not self.document_count:
            raise ValueError("Fit the Tokenizer before using mode 'tfidf'")
        matrix = np.zeros((len(sequences), self.num_words or len(self.word_index) + 1))
        for row, sequence in zip(matrix, sequences):
            for index, count in collections.Counter(sequence).items():
                if index < len(row):
                    row[index] = weights[mode](index, count, len(sequence))
        return matrix

    def get_config(self) -> dict[str, Any]:
        tables = {name: json.dumps(getattr(self, name)) for name in _TABLES}
        return {name: getattr(self, name) for name in _OPTIONS} | tables

    def to_json(self, **kwargs: Any) -> str:
        return json.dumps({"class_name": type(self).__name__, "config": self.get_config()}, **kwargs)


@export("keras.preprocessing.text.tokenizer_from_json")
def tokenizer_from_json(json_string: str) -> Tokenizer:
    config = json.loads(json_string)["config"]
    tokenizer = Tokenizer(**{name: value for name, value in config.items() if name not in _TABLES})
    for name in _TABLES:
        key_type = int if name.startswith("index") else str
        getattr(tokenizer, name).update(
            (key_type(key), value) for key, value in json.loads(config[name]).items()
        )
    return tokenizer
