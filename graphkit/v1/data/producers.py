"""The `tf.train` functions that build a queue together with the runner that fills it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data import decoding
from graphkit.v1.data.queue_runners import QueueRunner, add_queue_runner
from graphkit.v1.data.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from graphkit.v1.state.variables import Variable
from graphkit.v1.summary import values as summary
from graphkit.v1.tensors import arrays, control_flow, indexing, random
from graphkit.v1.tensors.modes import require_graph


@export("train.limit_epochs")
def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be > 0 not {num_epochs}.")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        local = [GraphKeys.LOCAL_VARIABLES]
        epochs = Variable(constant(0, dtypes.int64), name="epochs", trainable=False, collections=local)
        with control_dependencies([epochs.count_up_to(num_epochs)]):
            return arrays.identity(tensor, name=scope)


def _report_fullness(name: str, queue: QueueBase, least: int, most: int) -> None:
    above = arrays.cast(queue.size(), dtypes.float32) - least
    summary.scalar(name, raw.Maximum(above, 0.0) / (most - least))


@export("train.input_producer")
def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    require_graph("An input pipeline of queues", "tf.data")
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        if not shape.is_fully_defined():
            raise ValueError(
                "Either `input_tensor` must have a fully defined shape or `element_shape` be given"
            )
        rows = limit_epochs(random.random_shuffle(rows, seed) if shuffle else rows, num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], shared_name=shared_name, name=scope)
        add_queue_runner(QueueRunner(queue, [queue.enqueue_many([rows])], cancel_op=cancel_op))
        if summary_name is not None:
            _report_fullness(summary_name, queue, 0, capacity)
        return queue


@export("train.string_input_producer")
def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of strings such as file names, shuffled in each epoch by default.

    It needs `start_queue_runners`, and with `num_epochs` the local variables' initializer.
    """
    message = "string_input_producer requires a non-null input tensor"
    if isinstance(string_tensor, (list, tuple)) and not string_tensor:
        raise ValueError(message)
    with name_scope(name, "input_producer", [string_tensor]) as scope:
        names = decoding.paths(string_tensor)
        with control_dependencies([control_flow.Assert(arrays.size(names) > 0, [message])]):
            names = arrays.identity(names)
        label = f"fraction_of_{capacity}_full"
        return input_producer(
            names, [], num_epochs, shuffle, seed, capacity, shared_name, label, scope, cancel_op
        )


@export("train.range_input_producer")
def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    with name_scope(name, "input_producer", [limit]) as scope:
        label = f"fraction_of_{capacity}_full"
        return input_producer(
            arrays.range(limit), [], num_epochs, shuffle, seed, capacity, shared_name, label, scope
        )


@export("train.slice_input_producer")
def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One row of each tensor per run, shuffled together by default.

    It needs `start_queue_runners`, and with `num_epochs` the local variables' initializer.
    """
    with name_scope(name, "input_producer", tensor_list):
        tensors = [convert_to_tensor(tensor) for tensor in tensor_list]
        if not tensors:
            raise ValueError("Expected at least one tensor in slice_input_producer().")
        count = arrays.sizes_of(tensors[0], tensors[0].spec.rank or 1)[0]
        index = range_input_producer(count, num_epochs, shuffle, seed, capacity, shared_name).dequeue()
        return [indexing.gather(tensor, index) for tensor in tensors]


# Batches


def _carrier(value: Any, many: bool) -> Tensor:
    if not isinstance(value, SparseTensor):
        return convert_to_tensor(value)
    return (decoding.serialize_many_sparse if many else decoding.serialize_sparse)(value)


def _element_shapes(groups: list[list[Tensor]], given: Any, many: bool) -> list[Any]:
    if given is not None:
        return list(given)
    columns = [
        [x.shape.with_rank_at_least(1)[1:] if many else x.shape for x in column] for column in zip(*groups)
    ]
    return [functools.reduce(TensorShape.merge_with, column) for column in columns]


def _enqueue(queue: QueueBase, tensors: list[Tensor], many: bool, keep: Any) -> Any:
    put = queue.enqueue_many if many else queue.enqueue
    if keep is True:
        return put(tensors)
    keep = convert_to_tensor(keep, dtypes.bool)
    if keep.spec.rank not in ((0, 1) if many else (0,)):
        raise ValueError(
            f"`keep_input` must be a scalar, or with enqueue_many a vector, not of shape {keep.shape}"
        )
    if keep.spec.rank:
        return put([indexing.boolean_mask(tensor, keep) for tensor in tensors])
    return control_flow.smart_cond(keep, lambda: put(tensors), control_flow.no_op)


def _batches(
    sources: Sequence[Any],
    threads: int,
    keep: Any,
    batch_size: Any,
    capacity: int,
    many: bool,
    shapes: Any,
    allow_smaller: bool,
    shared_name: str | None,
    name: str,
    kind: Callable[..., QueueBase],
    reserve: int | None = None,
) -> Any:
    """Batches from a queue that `threads` threads fill from each source: a list or a dict of tensors."""
    require_graph("An input pipeline of queues", "tf.data", ValueError)
    if not sources or not all(isinstance(source, dict) or len(list(source)) for source in sources):
        raise ValueError("Expected at least one tensor to batch.")
    keys = sorted(sources[0], key=str) if isinstance(sources[0], dict) else None
    if any((sorted(source, key=str) if isinstance(source, dict) else None) != keys for source in sources):
        raise ValueError("The sources of a batch must all be lists, or all be dicts with the same keys.")
    with name_scope(name) as scope:
        given = [[source[key] for key in keys] if keys else list(source) for source in sources]
        given = [list(map(convert_to_tensor_or_composite, values)) for values in given]
        groups = [[_carrier(value, many) for value in values] for values in given]
        types = [tensor.dtype for tensor in groups[0]]
        if any([tensor.dtype for tensor in group] != types for group in groups):
            raise TypeError(f"Expected every list of tensors to have the dtypes {types}")
        queue = kind(
            capacity=capacity,
            dtypes=types,
            shapes=_element_shapes(groups, shapes, many),
            shared_name=shared_name,
        )
        add_queue_runner(
            QueueRunner(queue, [_enqueue(queue, group, many, keep) for group in groups] * threads)
        )
        label = f"of_{capacity}" if reserve is None else f"over_{reserve}_of_{capacity - reserve}"
        _report_fullness(f"fraction_{label}_full", queue, reserve or 0, capacity)
        found = (queue.dequeue_up_to if allow_smaller else queue.dequeue_many)(batch_size, name=scope)
        batches = [
            decoding.deserialize_many_sparse(
                tensor, value.dtype, value.shape.ndims and value.shape.ndims + (not many)
            )
            if isinstance(value, SparseTensor)
            else tensor
            for tensor, value in zip(found if isinstance(found, list) else [found], given[0])
        ]
    return dict(zip(keys, batches)) if keys else batches[0] if len(batches) == 1 else batches


def _in_order(dynamic_pad: bool) -> Callable[..., QueueBase]:
    return PaddingFIFOQueue if dynamic_pad else FIFOQueue


def _shuffling(capacity: int, reserve: int, seed: int | None) -> tuple[Callable[..., QueueBase], int]:
    if capacity <= reserve:
        raise ValueError(f"capacity {capacity} must be bigger than min_after_dequeue {reserve}.")
    return functools.partial(RandomShuffleQueue, min_after_dequeue=reserve, seed=seed), reserve


@export("train.batch")
def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Gathers single examples into batches through a queue.

    It needs `start_queue_runners`, and known shapes unless `dynamic_pad` is set.
    """
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches([tensors], num_threads, True, *layout, name or "batch", _in_order(dynamic_pad))


@export("train.maybe_batch")
def maybe_batch(
    tensors: Any,
    keep_input: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches([tensors], num_threads, keep_input, *layout, name or "batch", _in_order(dynamic_pad))


@export("train.batch_join")
def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """As `train.batch`, with one thread for each list of tensors. It needs `start_queue_runners`."""
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(tensors_list, 1, True, *layout, name or "batch_join", _in_order(dynamic_pad))


@export("train.maybe_batch_join")
def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: Any,
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(tensors_list, 1, keep_input, *layout, name or "batch_join", _in_order(dynamic_pad))


@export("train.shuffle_batch")
def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Draws batches at random from a queue that keeps at least `min_after_dequeue` examples.

    It needs `start_queue_runners`.
    """
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(
        [tensors],
        num_threads,
        True,
        *layout,
        name or "shuffle_batch",
        *_shuffling(capacity, min_after_dequeue, seed),
    )


@export("train.maybe_shuffle_batch")
def maybe_shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(
        [tensors],
        num_threads,
        keep_input,
        *layout,
        name or "shuffle_batch",
        *_shuffling(capacity, min_after_dequeue, seed),
    )


@export("train.shuffle_batch_join")
def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(
        tensors_list,
        1,
        True,
        *layout,
        name or "shuffle_batch_join",
        *_shuffling(capacity, min_after_dequeue, seed),
    )


@export("train.maybe_shuffle_batch_join")
def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    keep_input: Any,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    layout = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return _batches(
        tensors_list,
        1,
        keep_input,
        *layout,
        name or "shuffle_batch_join",
        *_shuffling(capacity, min_after_dequeue, seed),
    )
