"""Fetching batches in threads, ahead of the steps that use them."""

from __future__ import annotations

import contextlib
import itertools
import random
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from graphkit.v1.api import export

_END = object()


def _ahead(
    fetch: Callable[[Any], Any], keys: Iterable[Any], workers: int, most: int
) -> Generator[Any, None, None]:
    """`map(fetch, keys)`, with up to `most` results made early. With no workers, none is."""
    if not workers:
        yield from map(fetch, keys)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        futures = (pool.submit(fetch, key) for key in keys)
        window = deque(itertools.islice(futures, max(most, 1)))
        while window:
            result = window.popleft().result()
            window.extend(itertools.islice(futures, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _copied(element: Any) -> Any:
    """A batch that stays as it is when its maker fills the same arrays again."""
    if type(element) in (list, tuple):
        return type(element)(map(_copied, element))
    if type(element) is dict:
        return {key: _copied(value) for key, value in element.items()}
    return element.copy() if isinstance(element, np.ndarray) else element


def prefetched(batches: Iterator[Any], workers: int, most: int) -> Generator[Any, None, None]:
    """An iterator's batches. One thread reads it, as a generator cannot run in two."""
    fetched = _ahead(lambda _: _copied(next(batches, _END)), itertools.count(), min(workers, 1), most)
    with contextlib.closing(fetched):
        yield from itertools.takewhile(lambda batch: batch is not _END, fetched)


def in_order(sequence: Any, shuffle: Any, workers: int, most: int) -> Generator[Any, None, None]:
    """A Sequence's batches, pass after pass, with `on_epoch_end` after each whole one."""
    while order := list(range(len(sequence))):
        if shuffle:
            random.shuffle(order)
        taken = 0
        try:
            with contextlib.closing(_ahead(lambda i: _copied(sequence[i]), order, workers, most)) as batches:
                for batch in batches:
                    taken += 1
                    yield batch
        finally:
            if taken == len(order):
                sequence.on_epoch_end()


@export("keras.utils.SequenceEnqueuer")
class SequenceEnqueuer:
    """Workers are always threads, so a Sequence need not be picklable."""

    def __init__(self, sequence: Any, use_multiprocessing: bool = False) -> None:
        self.sequence = sequence
        self.use_multiprocessing = use_multiprocessing
        self._batches: Any = None

    def _read(self, workers: int, most: int) -> Generator[Any, None, None]:
        raise NotImplementedError(f"{type(self).__name__} must define how it reads")

    def is_running(self) -> bool:
        return self._batches is not None

    def start(self, workers: int = 1, max_queue_size: int = 10) -> None:
        self._batches = self._read(workers, max_queue_size)

    def stop(self, timeout: Any = None) -> None:
        if self._batches is not None:
            self._batches.close()
        self._batches = None

    def get(self) -> Iterator[Any]:
        while self.is_running() and (batch := next(self._batches, _END)) is not _END:
            yield batch


@export("keras.utils.OrderedEnqueuer")
class OrderedEnqueuer(SequenceEnqueuer):
    def __init__(self, sequence: Any, use_multiprocessing: bool = False, shuffle: bool = False) -> None:
        super().__init__(sequence, use_multiprocessing)
        self.shuffle = shuffle

    def _read(self, workers: int, most: int) -> Generator[Any, None, None]:
        return in_order(self.sequence, self.shuffle, workers, most)


@export("keras.utils.GeneratorEnqueuer")
class GeneratorEnqueuer(SequenceEnqueuer):
    def __init__(self, sequence: Any, use_multiprocessing: bool = False, random_seed: Any = None) -> None:
        super().__init__(sequence, use_multiprocessing)
        self.random_seed = random_seed

    def _read(self, workers: int, most: int) -> Generator[Any, None, None]:
        if self.random_seed is not None:
            np.random.seed(self.random_seed)
        return prefetched(self.sequence, workers, most)
