"""Batches of examples that are alike, from a queue for each bucket."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.decoding import deserialize_many_sparse, serialize_sparse
from graphkit.v1.data.queue_runners import QueueRunner, add_queue_runner
from graphkit.v1.data.queues import FIFOQueue, PaddingFIFOQueue, QueueBase
from graphkit.v1.tensors.arrays import to_int32
from graphkit.v1.tensors.control_flow import group, no_op, smart_cond
from graphkit.v1.tensors.reductions import count_nonzero


def _for_each_bucket(value: Any, count: int, label: str) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * count
    if len(values) != count:
        raise ValueError(f"{label} has {len(values)} items, but there are {count} buckets")
    return values


def _shaped_like(tensors: Any, batches: list[Tensor]) -> Any:
    if isinstance(tensors, dict):
        return dict(zip(sorted(tensors), batches))
    return batches[0] if len(batches) == 1 else batches


def _listed(tensors: Any) -> list[Any]:
    return [tensors[key] for key in sorted(tensors)] if isinstance(tensors, dict) else list(tensors)


@export("contrib.training.bucket")
def bucket(
    tensors: Any,
    which_bucket: Any,
    batch_size: Any,
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Any]:
    """The next batch that any bucket has filled, after the number of that bucket."""
    sizes = _for_each_bucket(batch_size, num_buckets, "batch_size")
    capacities = _for_each_bucket(bucket_capacities or capacity, num_buckets, "bucket_capacities")
    with name_scope(name, "bucket", _listed(tensors)):
        given = [convert_to_tensor_or_composite(part) for part in _listed(tensors)]
        parts = [serialize_sparse(part) if isinstance(part, SparseTensor) else part for part in given]
        kinds, shapes = [part.dtype for part in parts], shapes or [part.shape for part in parts]
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        buckets = [
            kind(room, kinds, shapes, shared_name=shared_name and f"{shared_name}_{at}")
            for at, room in enumerate(capacities)
        ]
        sort = lambda: QueueBase.from_list(to_int32(which_bucket), buckets).enqueue(parts)
        close, cancel = (group([queue.close(cancels) for queue in buckets]) for cancels in (False, True))
        add_queue_runner(
            QueueRunner(buckets[0], [smart_cond(keep_input, sort, no_op)] * num_threads, close, cancel)
        )

        ready = FIFOQueue(
            capacity, [dtypes.int32, *kinds], shared_name=shared_name and f"{shared_name}_top_queue"
        )
        take = QueueBase.dequeue_up_to if allow_smaller_final_batch else QueueBase.dequeue_many
        full = [nest.flatten(take(queue, size)) for queue, size in zip(buckets, sizes)]
        add_queue_runner(QueueRunner(ready, [ready.enqueue([at, *batch]) for at, batch in enumerate(full)]))

        chosen, *batches = ready.dequeue()
        chosen.set_shape([])
        for batch, *forms in zip(batches, *full):
            batch.set_shape(
                functools.reduce(TensorShape.most_specific_compatible_shape, [form.shape for form in forms])
            )
        batches = [
            deserialize_many_sparse(batch, part.dtype, part.shape.ndims and part.shape.ndims + 1)
            if isinstance(part, SparseTensor)
            else batch
            for batch, part in zip(batches, given)
        ]
        return chosen, _shaped_like(tensors, batches)


@export("contrib.training.bucket_by_sequence_length")
def bucket_by_sequence_length(
    input_length: Any,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Sequence[int],
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Any]:
    """A batch's lengths, and the batch. Each boundary is the least length of the next bucket."""
    if not len(bucket_boundaries) or np.any(np.diff(bucket_boundaries) <= 0):
        raise ValueError(f"bucket_boundaries must be an increasing list, not {bucket_boundaries}")
    with name_scope(name, "bucket_by_sequence_length", _listed(tensors)):
        length = convert_to_tensor(input_length, dtypes.int32)
        which = count_nonzero(length >= list(bucket_boundaries))
        options = dynamic_pad, allow_smaller_final_batch, keep_input, shared_name
        _, (lengths, *batches) = bucket(
            [length, *_listed(tensors)],
            which,
            batch_size,
            len(bucket_boundaries) + 1,
            num_threads,
            capacity,
            bucket_capacities,
            shapes and [[], *shapes],
            *options,
        )
        return lengths, _shaped_like(tensors, batches)
