"""`keras.preprocessing.sequence`."""

from __future__ import annotations

import json
import random
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras.sequence import Sequence


@export("keras.preprocessing.sequence.pad_sequences")
def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> np.ndarray:
    """One array [count, maxlen, ...] from sequences of different lengths."""
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError(
            f"padding and truncating must be 'pre' or 'post', got {padding!r} and {truncating!r}"
        )
    if not hasattr(sequences, "__len__") or not all(hasattr(each, "__len__") for each in sequences):
        raise ValueError("`sequences` must be a list of sequences")
    if isinstance(value, str) and np.dtype(dtype).kind not in "OSU":
        raise ValueError(f"dtype {dtype} cannot hold the value {value!r}; use dtype=object for strings")
    if maxlen is None:
        maxlen = max(map(len, sequences))
    step_shape = next((np.shape(each)[1:] for each in sequences if len(each)), ())
    result = np.full((len(sequences), maxlen, *step_shape), value, dtype)
    for index, steps in enumerate(sequences):
        if count := min(len(steps), maxlen):
            kept = np.asarray(steps[-count:] if truncating == "pre" else steps[:count], dtype)
            if kept.shape[1:] != step_shape:
                raise ValueError(f"Sequence {index} has steps of shape {kept.shape[1:]}, not {step_shape}")
            result[index, slice(-count, None) if padding == "pre" else slice(count)] = kept
    return result


@export("keras.preprocessing.sequence.make_sampling_table")
def make_sampling_table(size: int, sampling_factor: float = 1e-5) -> np.ndarray:
    """word2vec's chance of keeping the word of each rank, if frequencies follow Zipf's law."""
    rank = np.maximum(np.arange(size), 1)
    inverse_frequency = rank * (np.log(rank) + 0.577) + 0.5 - 1 / (12 * rank)
    return np.minimum(1.0, np.sqrt(sampling_factor * inverse_frequency))


@export("keras.preprocessing.sequence.skipgrams")
def skipgrams(
    sequence: Any,
    vocabulary_size: int,
    window_size: int = 4,
    negative_samples: float = 1.0,
    shuffle: bool = True,
    categorical: bool = False,
    sampling_table: Any = None,
    seed: int | None = None,
) -> tuple[list[list[int]], list[Any]]:
    """Pairs of words, labelled 1 if they are neighbours and 0 if the second is random. Word 0 is skipped."""
    pairs = []
    for index, word in enumerate(sequence):
        if word and (sampling_table is None or sampling_table[word] >= random.random()):
            window = range(max(0, index - window_size), min(len(sequence), index + window_size + 1))
            pairs += [[word, sequence[other]] for other in window if other != index and sequence[other]]
    labels = [1] * len(pairs)
    if negative_samples > 0:
        words = [word for word, _ in pairs]
        random.shuffle(words)
        for index in range(int(len(words) * negative_samples)):
            pairs.append([words[index % len(words)], random.randint(1, vocabulary_size - 1)])
            labels.append(0)
    if shuffle:
        seed = random.randint(0, 10**7) if seed is None else seed
        for values in (pairs, labels):
            random.seed(seed)
            random.shuffle(values)
    return pairs, [[1 - label, label] if categorical else label for label in labels]


@export("keras.preprocessing.sequence.TimeseriesGenerator")
class TimeseriesGenerator(Sequence):
    """Batches of the windows `data[row - length : row]`, each with the target `targets[row]`."""

    def __init__(
        self,
        data: Any,
        targets: Any,
        length: int,
        sampling_rate: int = 1,
        stride: int = 1,
        start_index: int = 0,
        end_index: int | None = None,
        shuffle: bool = False,
        reverse: bool = False,
        batch_size: int = 128,
    ) -> None:
        if len(data) != len(targets):
            raise ValueError(f"Got {len(data)} steps of data and {len(targets)} targets")
        self.data, self.targets = data, targets
        self.length, self.sampling_rate, self.stride = length, sampling_rate, stride
        self.shuffle, self.reverse, self.batch_size = shuffle, reverse, batch_size
        self.start_index = start_index + length
        self.end_index = len(data) - 1 if end_index is None else end_index
        if self.start_index > self.end_index:
            raise ValueError(
                f"start_index + length = {self.start_index} is past end_index = {self.end_index}"
            )

    def _rows(self) -> range:
        return range(self.start_index, self.end_index + 1, self.stride)

    def __len__(self) -> int:
        return -(-len(self._rows()) // self.batch_size)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        rows: np.ndarray | range
        if self.shuffle:
            rows = np.random.randint(self.start_index, self.end_index + 1, self.batch_size)
        else:
            rows = self._rows()[index * self.batch_size :][: self.batch_size]
        windows = np.array([self.data[row - self.length : row : self.sampling_rate] for row in rows])
        return windows[:, ::-1] if self.reverse else windows, np.array([self.targets[row] for row in rows])

    def get_config(self) -> dict[str, Any]:
        series = {name: json.dumps(np.asarray(getattr(self, name)).tolist()) for name in ("data", "targets")}
        options = "length sampling_rate stride start_index end_index shuffle reverse batch_size".split()
        return series | {name: getattr(self, name) for name in options}

    def to_json(self, **kwargs: Any) -> str:
        return json.dumps({"class_name": type(self).__name__, "config": self.get_config()}, **kwargs)
