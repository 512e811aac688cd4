"""Each kind of data that `fit`, `evaluate` and `predict` take, as batches for one epoch after another."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.composite import Composite
from graphkit.graph.errors import OutOfRangeError
from graphkit.graph.graph import executing_eagerly
from graphkit.v1.data.experimental import cardinality
from graphkit.v1.data.iterators import EagerIterator
from graphkit.v1.keras import enqueuers
from graphkit.v1.keras.engine import arrays
from graphkit.v1.keras.engine.arrays import Batch
from graphkit.v1.keras.sequence import Sequence
from graphkit.v1.layers import backend
from graphkit.v1.tensors.graphs import is_tensor

Standardize = Callable[..., Batch]


class BatchSource:
    steps: int | None = None  # In an epoch, if the user gave it or it is known.
    samples: int | None = None  # In an epoch, where progress is counted in samples.
    batch_size: int | None = None
    logs_sizes = True  # Whether a batch counts by its rows, or as 1.

    def epoch(self) -> Iterator[Batch]:
        raise NotImplementedError(f"{type(self).__name__} must define epoch")

    def close(self) -> None:
        pass


class Rows(BatchSource):
    """Arrays, cut into batches."""

    def __init__(self, data: Batch, batch_size: int, shuffle: Any) -> None:
        if not data.values:
            raise ValueError("A model whose inputs are tensors needs `steps_per_epoch` or `steps`.")
        if batch_size < 1:
            raise ValueError(f"`batch_size` must be positive, got {batch_size}")
        if not data.size:
            raise ValueError("The data has no samples.")
        self._data, self._shuffle = data, shuffle
        self.samples, self.batch_size = data.size, int(batch_size)

    def epoch(self) -> Iterator[Batch]:
        count, size = self._data.size, self.batch_size or 1
        starts = np.arange(0, count, size)
        if self._shuffle == "batch":
            np.random.shuffle(starts[: count // size])
        elif self._shuffle:
            order = np.random.permutation(count)
            return (self._data.rows(order[start : start + size]) for start in starts.tolist())
        return (self._data.rows(slice(start, min(start + size, count))) for start in starts.tolist())


class Repeated(BatchSource):
    """The same feeds at each step: whole arrays, or nothing for a model that reads tensors."""

    logs_sizes = False

    def __init__(self, data: Batch, steps: int) -> None:
        self._data, self.steps = data, steps

    def epoch(self) -> Iterator[Batch]:
        return itertools.repeat(self._data, self.steps or 0)


class RowsInSteps(BatchSource):
    """Each epoch takes some of the batches, from where the last one stopped, or without `passes` anew."""

    def __init__(self, rows: Rows, steps: int, passes: int) -> None:
        self.steps, self.samples, self.batch_size = steps, rows.samples, rows.batch_size
        batches = itertools.chain.from_iterable(rows.epoch() for _ in range(passes))
        self._batches = (lambda: batches) if passes else rows.epoch

    def epoch(self) -> Iterator[Batch]:
        return itertools.islice(self._batches(), self.steps)


class Stream(BatchSource):
    """Elements of the form `x`, `(x, y)` or `(x, y, sample_weight)`.

    With `steps`, each epoch goes on where the last one stopped. Without, each starts the stream anew.
    """

    def __init__(
        self,
        start: Callable[[], Generator[Any, None, None]],
        standardize: Standardize,
        steps: int | None,
        restarts: bool,
    ) -> None:
        self._start, self._standardize, self.steps, self._restarts = start, standardize, steps, restarts
        self._elements: Any = None
        self.latest: Any = None

    def open(self) -> None:
        """Read the first element, which builds a model that knows no inputs yet."""
        self._elements = self._start()
        self._ahead = [self._standardize(first) for first in itertools.islice(self._elements, 1)]
        self._fresh = True

    def epoch(self) -> Iterator[Batch]:
        if self._restarts and not self._fresh:
            self.close()
            self.open()
        ahead, self._ahead, self._fresh = self._ahead, [], False
        for batch in itertools.islice(
            itertools.chain(ahead, map(self._standardize, self._elements)), self.steps
        ):
            self.latest = batch
            yield batch

    def close(self) -> None:
        if self._elements is not None:
            self._elements.close()


class RowsAfterGenerator(BatchSource):
    """Validation arrays beside a generator. As in TensorFlow, they are cut as its latest batch was."""

    def __init__(self, data: Batch, generator: Stream) -> None:
        arrays.check_lengths(data)
        self._data, self._generator = data, generator

    def epoch(self) -> Iterator[Batch]:
        return Rows(self._data, self._generator.latest.size, False).epoch()


def is_dataset(data: Any) -> bool:
    return hasattr(data, "make_initializable_iterator")


def is_stream(data: Any) -> bool:
    return isinstance(data, (Sequence, Iterator)) or is_dataset(data) or hasattr(data, "get_next")


def _fetched(structure: Any, initializer: Any = None) -> Generator[Any, None, None]:
    """The values of the tensors in a structure, run after run."""
    leaves = nest.flatten(structure)
    tensors = {index: leaf for index, leaf in enumerate(leaves) if is_tensor(leaf)}
    session = backend.get_session(list(tensors.values()))
    if initializer is not None:
        session.run(initializer)
    with contextlib.suppress(OutOfRangeError):
        while True:
            values = session.run(tensors)
            yield nest.pack_sequence_as(structure, [values.get(i, leaf) for i, leaf in enumerate(leaves)])


def _iterated(data: Any) -> Generator[Any, None, None]:
    for element in data:
        yield nest.map_structure(backend.value_of, element)


def _unpacked(element: Any, mode: str, lists_too: bool) -> tuple[Any, ...]:
    is_parts = isinstance(element, (tuple, list) if lists_too else tuple) and not arrays.is_single(element)
    is_parts = is_parts or type(element) is tuple
    parts = tuple(element) if is_parts else (element,)
    if len(parts) > 3:
        raise ValueError(
            f"Each batch must be x, (x, y) or (x, y, sample_weight), but one has {len(parts)} parts"
        )
    return parts[:1] if mode == "predict" else parts


def stream_of(
    model: Any,
    mode: str,
    data: Any,
    steps: Any,
    *,
    class_weight: Any = None,
    shuffle: Any = False,
    epochs: int = 1,
    workers: int = 1,
    max_queue_size: int = 10,
) -> Stream:
    """A source for a Sequence, a generator, a dataset, its iterator, or a tuple of tensors."""
    steps = None if steps is None else int(np.ceil(steps))
    restarts, counts_rows = False, isinstance(data, (Sequence, Iterator)) and not hasattr(data, "get_next")
    start: Callable[[], Generator[Any, None, None]]
    if isinstance(data, Sequence):
        restarts, steps = mode != "train", steps or len(data)
        start = lambda: enqueuers.in_order(data, shuffle, workers, max_queue_size)
    elif counts_rows:
        if steps is None:
            raise ValueError(
                "A generator has no length, so give `steps_per_epoch`, `validation_steps` or `steps`."
            )
        start = lambda: enqueuers.prefetched(itertools.islice(data, steps * epochs), workers, max_queue_size)
    elif is_dataset(data):
        restarts = steps is None or mode != "train"
        if steps is None:
            count = int(backend.get_value(cardinality(data)))  # -1 if endless, and -2 if unknown.
            if count == -1:
                raise ValueError("The dataset repeats for ever, so give `steps_per_epoch` or `steps`.")
            steps = count if count >= 0 else None
        if executing_eagerly():
            start = lambda: _iterated(data)
        else:
            iterator = data.make_initializable_iterator()
            element = iterator.get_next()
            start = lambda: _fetched(element, iterator.initializer)
    elif isinstance(data, EagerIterator):
        start = lambda: _iterated(data)
    elif steps is None:
        raise ValueError("Tensors and iterators have no length, so give `steps_per_epoch` or `steps`.")
    else:
        element = data.get_next() if hasattr(data, "get_next") else data
        start = lambda: _fetched(element)

    def standardize(element: Any) -> Batch:
        lists_too = counts_rows and (mode != "predict" or len(model._feed_inputs) < 2)
        return arrays.standardize(
            model, mode, _unpacked(element, mode, lists_too), class_weight, not counts_rows
        )

    stream = Stream(start, standardize, steps, restarts)
    stream.logs_sizes = counts_rows or (mode == "train" and executing_eagerly())
    try:
        stream.open()
    except BaseException:
        stream.close()
        raise
    return stream


def rows_of(
    model: Any, data: Batch, batch_size: Any, steps: Any, shuffle: Any = False, epochs: int = 0
) -> BatchSource:
    """A source for arrays. As in TensorFlow 1.15, a graph's `steps` each take the arrays whole."""
    arrays.check_lengths(data)
    if steps is not None:
        steps = int(np.ceil(steps))
        if not model._calls_anew:
            return Repeated(data, steps)
        return RowsInSteps(Rows(data, batch_size or -(-data.size // steps), shuffle), steps, epochs)
    fixed = next((x.shape[0].value for x in model._feed_inputs if x.shape.rank), None)
    if fixed and batch_size not in (None, fixed):
        raise ValueError(f"`batch_size` is {batch_size}, but the model's input has the batch size {fixed}.")
    if fixed and data.size % fixed:
        raise ValueError(
            f"The model takes batches of exactly {fixed}, which do not divide {data.size} samples."
        )
    return Rows(data, fixed or (32 if batch_size is None else batch_size), shuffle)


def source_of(
    model: Any,
    mode: str,
    data: tuple[Any, ...],
    batch_size: Any,
    steps: Any,
    class_weight: Any = None,
    shuffle: Any = False,
    **stream_options: Any,
) -> BatchSource:
    """A source for any `(x, y, sample_weight)`, of which the last two may be left out."""
    x, *rest = data
    parts = list(x.values()) if isinstance(x, dict) else [x]
    if steps is None and all(isinstance(part, Composite) for part in parts) and arrays.holds_tensors(x):
        x = next(_fetched(x))  # Sparse and ragged data are commonly written as tensors, and count as arrays.
        data = (x, *rest)
    if is_stream(x):
        if any(part is not None for part in rest):
            raise ValueError("A dataset, generator or Sequence gives its own targets and sample weights.")
        if batch_size is not None:
            raise ValueError(
                "A dataset, generator or Sequence gives whole batches, so takes no `batch_size`."
            )
    elif any(map(arrays.holds_tensors, data)):
        x = data
    else:
        whole = arrays.standardize(model, mode, data, class_weight)
        epochs = stream_options.get("epochs", 1) if mode == "train" else 0
        return rows_of(model, whole, batch_size, steps, shuffle, epochs)
    return stream_of(model, mode, x, steps, class_weight=class_weight, shuffle=shuffle, **stream_options)


def split(model: Any, data: tuple[Any, ...], class_weight: Any, share: float) -> tuple[Batch, Batch]:
    """Arrays cut in two, with the last `share` of their rows held out."""
    if is_stream(data[0]) or any(map(arrays.holds_tensors, data)):
        raise ValueError("`validation_split` needs arrays. Give `validation_data` instead.")
    whole = arrays.standardize(model, "train", data, class_weight)
    arrays.check_lengths(whole)
    kept = int(whole.size * (1.0 - share))
    if not 0 < kept < whole.size:
        raise ValueError(f"validation_split={share} leaves {kept} of {whole.size} samples to train on.")
    return whole.rows(slice(0, kept)), whole.rows(slice(kept, whole.size))


def for_validation(
    model: Any, data: Any, training: BatchSource, steps: Any, class_weight: Any, options: dict[str, Any]
) -> BatchSource:
    if is_stream(data):
        return stream_of(model, "test", data, steps, **options)
    if not isinstance(data, (list, tuple)) or not 1 <= len(data) <= 3:
        raise ValueError(
            "`validation_data` must be (x, y), (x, y, sample_weight), a dataset, a generator or a Sequence."
        )
    if isinstance(training, Stream) and training.logs_sizes and not any(map(arrays.holds_tensors, data)):
        return RowsAfterGenerator(arrays.standardize(model, "test", data), training)
    if model._calls_anew:  # Then TensorFlow weights the classes of these too.
        return source_of(model, "test", tuple(data), training.batch_size, steps, class_weight, **options)
    # TensorFlow shuffles these too, which moves NumPy's generator and so the next epoch's batches.
    return source_of(model, "test", tuple(data), training.batch_size, steps, shuffle=True, **options)
