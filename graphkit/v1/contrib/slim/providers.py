"""slim's input pipeline: files are read by threads into queues, and decoded into named items."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from graphkit.formats import files
from graphkit.graph import dtypes, nest
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.coordinator import Coordinator
from graphkit.v1.data.producers import string_input_producer
from graphkit.v1.data.queue_runners import QueueRunner, add_queue_runner, start_queue_runners
from graphkit.v1.data.queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from graphkit.v1.summary import values as summaries
from graphkit.v1.tensors import math
from graphkit.v1.tensors.arrays import to_float

_READING = "contrib.slim.parallel_reader"


@export("contrib.slim.dataset.Dataset")
class Dataset:
    """Where records lie and how to read them. Further keywords become attributes."""

    def __init__(
        self,
        data_sources: Any,
        reader: Any,
        decoder: Any,
        num_samples: Any,
        items_to_descriptions: Any,
        **kwargs: Any,
    ) -> None:
        self.data_sources, self.reader, self.decoder = data_sources, reader, decoder
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions
        vars(self).update(kwargs)


def _summarize_fullness(queue: Any, capacity: int) -> None:
    summaries.scalar(f"fraction_of_{capacity}_full", to_float(queue.size()) / capacity)


@export(f"{_READING}.get_data_files")
def get_data_files(data_sources: Any) -> list[str]:
    """The files that a path, a pattern, or a list of those names."""
    if isinstance(data_sources, (list, tuple)):
        found = [path for source in data_sources for path in get_data_files(source)]
    else:
        found = files.matching(data_sources) if re.search(r"[*?[]", data_sources) else [data_sources]
    if not found:
        raise ValueError(f"No data files found in {data_sources}")
    return found


@export(f"{_READING}.ParallelReader")
class ParallelReader:
    """Several readers that fill one queue with keys and records."""

    def __init__(
        self, reader_class: Any, common_queue: Any, num_readers: int = 4, reader_kwargs: Any = None
    ) -> None:
        if list(common_queue.dtypes) != [dtypes.string] * 2:
            raise TypeError(f"common_queue must hold two strings, not {common_queue.dtypes}")
        self.common_queue, self.num_readers = common_queue, num_readers
        self._readers = [reader_class(**(reader_kwargs or {})) for _ in range(num_readers)]

    def _filled_from(self, paths: Any) -> Any:
        enqueues = [self.common_queue.enqueue(reader.read(paths)) for reader in self._readers]
        add_queue_runner(QueueRunner(self.common_queue, enqueues))
        return self.common_queue

    def read(self, queue: Any, name: str | None = None) -> Any:
        return self._filled_from(queue).dequeue(name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Any:
        return self._filled_from(queue).dequeue_up_to(num_records, name)

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return math.add_n([reader.num_records_produced() for reader in self._readers], name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return math.add_n([reader.num_work_units_completed() for reader in self._readers], name)


_KEY_AND_RECORD = (dtypes.string, dtypes.string)


@export(f"{_READING}.parallel_read")
def parallel_read(
    data_sources: Any,
    reader_class: Any,
    num_epochs: Any = None,
    num_readers: int = 4,
    reader_kwargs: Any = None,
    shuffle: bool = True,
    dtypes: Any = None,
    capacity: int = 256,
    min_after_dequeue: int = 128,
    seed: Any = None,
    scope: Any = None,
) -> Any:
    with name_scope(scope, "parallel_read"):
        paths = string_input_producer(
            get_data_files(data_sources), num_epochs, shuffle, seed, name="filenames"
        )
        kind = (
            partial(RandomShuffleQueue, min_after_dequeue=min_after_dequeue, seed=seed)
            if shuffle
            else FIFOQueue
        )
        queue = kind(capacity, dtypes=dtypes or _KEY_AND_RECORD, name="common_queue")
        _summarize_fullness(queue, capacity)
        return ParallelReader(reader_class, queue, num_readers, reader_kwargs).read(paths)


@export(f"{_READING}.single_pass_read")
def single_pass_read(
    data_sources: Any, reader_class: Any, reader_kwargs: Any = None, scope: Any = None
) -> Any:
    with name_scope(scope, "single_pass_read"):
        paths = string_input_producer(get_data_files(data_sources), 1, False, capacity=1, name="filenames")
        return reader_class(**(reader_kwargs or {})).read(paths)


@export("contrib.slim.data_provider.DataProvider")
class DataProvider:
    def __init__(self, items_to_tensors: Mapping[str, Any], num_samples: int) -> None:
        self._items_to_tensors, self._num_samples = items_to_tensors, num_samples

    def get(self, items: Sequence[str]) -> list[Any]:
        if not isinstance(items, (list, tuple)) or not set(items) <= set(self.list_items()):
            raise ValueError(f"items must be a list of names from {list(self.list_items())}, not {items!r}")
        return [self._items_to_tensors[item] for item in items]

    def list_items(self) -> Iterable[str]:
        return self._items_to_tensors.keys()

    def num_samples(self) -> int:
        return self._num_samples


@export("contrib.slim.dataset_data_provider.DatasetDataProvider")
class DatasetDataProvider(DataProvider):
    def __init__(
        self,
        dataset: Dataset,
        num_readers: int = 1,
        reader_kwargs: Any = None,
        shuffle: bool = True,
        num_epochs: Any = None,
        common_queue_capacity: int = 256,
        common_queue_min: int = 128,
        record_key: str = "record_key",
        seed: Any = None,
        scope: Any = None,
    ) -> None:
        items = dataset.decoder.list_items()
        if record_key in items:
            raise ValueError(f"record_key is {record_key!r}, which is also one of the data set's items")
        key, record = parallel_read(
            dataset.data_sources,
            dataset.reader,
            num_epochs,
            num_readers,
            reader_kwargs,
            shuffle,
            None,
            common_queue_capacity,
            common_queue_min,
            seed,
            scope,
        )
        decoded = dict(zip(items, dataset.decoder.decode(record, items)))
        super().__init__({**decoded, record_key: key}, dataset.num_samples)


@export("contrib.slim.prefetch_queue.prefetch_queue")
def prefetch_queue(
    tensors: Any,
    capacity: int = 8,
    num_threads: int = 1,
    dynamic_pad: bool = False,
    shared_name: Any = None,
    name: str | None = None,
) -> Any:
    """A queue that threads keep filled with values of a list or a dict of tensors."""
    names, parts = sorted(tensors) if isinstance(tensors, dict) else None, nest.flatten(tensors)
    parts = [tensors[key] for key in names] if names else parts
    with name_scope(name, "prefetch_queue", parts):
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        queue = kind(
            capacity, [part.dtype for part in parts], [part.shape for part in parts], names, shared_name
        )
        add_queue_runner(QueueRunner(queue, [queue.enqueue(tensors)] * num_threads))
        _summarize_fullness(queue, capacity)
        return queue


@export("contrib.slim.queues.NestedQueueRunnerError")
class NestedQueueRunnerError(Exception):
    pass


_running = threading.Lock()


@export("contrib.slim.queues.QueueRunners")
@contextlib.contextmanager
def QueueRunners(session: Any) -> Iterator[None]:
    """A block in which the graph's queue runners run."""
    if not _running.acquire(blocking=False):
        raise NestedQueueRunnerError("QueueRunners cannot be nested")
    with contextlib.ExitStack() as stack:
        stack.callback(_running.release)
        coordinator = Coordinator()
        stack.callback(coordinator.join)
        stack.callback(coordinator.request_stop)
        start_queue_runners(session, coordinator)
        yield
