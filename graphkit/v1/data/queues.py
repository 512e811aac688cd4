"""`tf.FIFOQueue` and the other queues, and the readers that draw file names from one."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from graphkit.graph import folding
from graphkit.graph.build import node, raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape, common
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.platform.records import TFRecordOptions
from graphkit.v1.tensors import random
from graphkit.v1.tensors.modes import require_graph


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _shape_list(given: Any, allow_unknown: bool) -> list[TensorShape] | None:
    """One shape per component, from a list of shapes or from a single one."""
    if given is None:
        return None
    is_single = isinstance(given, TensorShape) or all(n is None or isinstance(n, int) for n in given)
    found = [TensorShape(shape) for shape in ([given] if is_single else given)]
    if not all(shape.ndims is not None if allow_unknown else shape.is_fully_defined() for shape in found):
        raise ValueError(
            f"All shapes must {'have a known rank' if allow_unknown else 'be fully defined'}: {found}"
        )
    return found


@export("QueueBase")
class QueueBase:
    def __init__(self, dtypes: Sequence[DType], shapes: Any, names: Any, queue_ref: Tensor) -> None:
        for what, given in (("shapes", shapes), ("names", names)):
            if given is not None and len(given) != len(dtypes):
                raise ValueError(f"Queue {what} must have the same length as dtypes")
        self.dtypes, self.names, self.queue_ref = list(dtypes), names, queue_ref
        self.shapes = [TensorShape(shape) for shape in ([None] * len(dtypes) if shapes is None else shapes)]
        self._name = queue_ref.op.name.split("/")[-1]

    def _create(
        self, kind: str, types: Any, shapes: Any, names: Any, shared_name: Any, name: str, **attrs: Any
    ) -> None:
        types, sizes = list(map(as_dtype, _listed(types))), _shape_list(shapes, kind.startswith("Padding"))
        attrs |= {"component_types": types, "shapes": [shape.plain for shape in sizes or ()]}
        attrs |= {"capacity": int(attrs["capacity"]), "shared_name": shared_name or ""}
        (queue_ref,) = node(kind, [], name, **attrs).outputs
        QueueBase.__init__(self, types, sizes, None if names is None else _listed(names), queue_ref)

    @staticmethod
    def from_list(index: Any, queues: Sequence[QueueBase]) -> QueueBase:
        if not queues or not all(isinstance(queue, QueueBase) for queue in queues):
            raise TypeError("A list of queues expected")
        first = queues[0]
        if any((queue.dtypes, queue.names) != (first.dtypes, first.names) for queue in queues):
            raise TypeError("Queues do not have matching component dtypes and names.")
        shapes = [
            functools.reduce(common, [x.plain for x in group]) for group in zip(*[q.shapes for q in queues])
        ]
        chosen = raw.QueueSelect(index, *[queue.queue_ref for queue in queues])
        return QueueBase(first.dtypes, shapes, first.names, chosen)

    @property
    def name(self) -> str:
        return self.queue_ref.op.name

    def _enqueue(self, kind: str, values: Any, name: str | None, label: str) -> Operation:
        if isinstance(values, dict) != bool(self.names) or (
            self.names and sorted(values) != sorted(self.names)
        ):
            raise ValueError(
                f"The queue's components are named {self.names}, so it cannot take {values!r:.300}"
            )
        values = [values[key] for key in self.names] if self.names else _listed(values)
        if len(values) < len(self.dtypes):
            raise ValueError(f"The queue has {len(self.dtypes)} components, but got {len(values)}")
        with name_scope(name, f"{self._name}_{label}", [self.queue_ref]) as scope:
            tensors = list(map(convert_to_tensor, values, self.dtypes))
            found = [tensor.shape for tensor in tensors]
            if label == "EnqueueMany":
                functools.reduce(TensorShape.merge_with, [shape.with_rank_at_least(1)[:1] for shape in found])
                found = [shape[1:] for shape in found]
            for shape, wanted in zip(found, self.shapes):
                shape.assert_is_compatible_with(wanted)
            return node(kind, [self.queue_ref, *tensors], scope)

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        return self._enqueue("QueueEnqueueV2", vals, name, "enqueue")

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        return self._enqueue("QueueEnqueueManyV2", vals, name, "EnqueueMany")

    def _dequeue(self, label: str, name: str | None, outer: list[Any], *count: Tensor) -> Any:
        inputs = [self.queue_ref, *count]
        outputs = node(
            f"Queue{label}V2", inputs, name or f"{self._name}_{label}", component_types=self.dtypes
        ).outputs
        for tensor, shape in zip(outputs, self.shapes):
            tensor.set_shape(TensorShape(outer).concatenate(shape))
        return (
            dict(zip(self.names, outputs))
            if self.names
            else outputs[0]
            if len(outputs) == 1
            else list(outputs)
        )

    def dequeue(self, name: str | None = None) -> Any:
        return self._dequeue("Dequeue", name, [])

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        known = folding.constant_value(n := convert_to_tensor(n, name="n"))
        return self._dequeue("DequeueMany", name, [None if known is None else int(known)], n)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        return self._dequeue("DequeueUpTo", name, [None], convert_to_tensor(n, name="n"))

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        name = name or f"{self._name}_Close"
        return raw.QueueCloseV2(self.queue_ref, cancel_pending_enqueues=cancel_pending_enqueues, name=name)

    def is_closed(self, name: str | None = None) -> Tensor:
        return raw.QueueIsClosedV2(self.queue_ref, name=name or f"{self._name}_Is_Closed")

    def size(self, name: str | None = None) -> Tensor:
        return raw.QueueSizeV2(self.queue_ref, name=name or f"{self._name}_Size")


@export("FIFOQueue")
class FIFOQueue(QueueBase):
    """A queue of tensors, first in and first out.

    A run waits to take from an empty one, or to put in a full one.
    """

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "fifo_queue",
    ) -> None:
        self._create("FIFOQueueV2", dtypes, shapes, names, shared_name, name, capacity=capacity)


@export("PaddingFIFOQueue")
class PaddingFIFOQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        if shapes is None:
            raise ValueError("A PaddingFIFOQueue needs a shape, of known rank, for each component.")
        self._create("PaddingFIFOQueueV2", dtypes, shapes, names, shared_name, name, capacity=capacity)


@export("RandomShuffleQueue")
class RandomShuffleQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        attrs = {"capacity": capacity, "min_after_dequeue": int(min_after_dequeue), **random.seeds(seed)}
        self._create("RandomShuffleQueueV2", dtypes, shapes, names, shared_name, name, **attrs)


@export("PriorityQueue")
class PriorityQueue(QueueBase):
    """Each element starts with an int64 priority, and the lowest comes out first."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        self._create("PriorityQueueV2", types, shapes, None, shared_name, name, capacity=capacity)
        super().__init__([as_dtype("int64"), *self.dtypes], [(), *self.shapes], names, self.queue_ref)


# Readers


class Record(NamedTuple):
    key: Tensor
    value: Tensor


@export("ReaderBase")
class ReaderBase:
    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        require_graph("A reader", "tf.data")
        self.reader_ref, self.supports_serialize = reader_ref, supports_serialize

    def read(self, queue: Any, name: str | None = None) -> Record:
        return Record(*raw.ReaderReadV2(self.reader_ref, getattr(queue, "queue_ref", queue), name=name))

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(
            raw.ReaderReadUpToV2(self.reader_ref, getattr(queue, "queue_ref", queue), num_records, name=name)
        )

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return raw.ReaderNumRecordsProducedV2(self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return raw.ReaderNumWorkUnitsCompletedV2(self.reader_ref, name=name)

    def reset(self, name: str | None = None) -> Operation:
        return raw.ReaderResetV2(self.reader_ref, name=name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        return raw.ReaderSerializeStateV2(self.reader_ref, name=name)

    def restore_state(self, state: Any, name: str | None = None) -> Operation:
        return raw.ReaderRestoreStateV2(self.reader_ref, state, name=name)


@export("IdentityReader")
class IdentityReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(raw.IdentityReaderV2(name=name), supports_serialize=True)


@export("WholeFileReader")
class WholeFileReader(ReaderBase):
    """Reads the files that a queue names. `read` gives a file's name and all its bytes."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(raw.WholeFileReaderV2(name=name), supports_serialize=True)


@export("TextLineReader")
class TextLineReader(ReaderBase):
    """Reads a line at a time from the files that a queue names. `read` gives a key and the line."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(raw.TextLineReaderV2(skip_header_lines=int(skip_header_lines or 0), name=name))


@export("FixedLengthRecordReader")
class FixedLengthRecordReader(ReaderBase):
    """Reads `record_bytes` at a time from the files that a queue names. `read` gives a key and the bytes."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = {"record": record_bytes, "header": header_bytes, "footer": footer_bytes, "hop": hop_bytes}
        attrs = {f"{what}_bytes": int(size or 0) for what, size in sizes.items()}
        super().__init__(raw.FixedLengthRecordReaderV2(**attrs, encoding=encoding or "", name=name))


@export("TFRecordReader")
class TFRecordReader(ReaderBase):
    """Reads a record at a time from the TFRecord files that a queue names.

    `read` gives a key and the record.
    """

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(raw.TFRecordReaderV2(compression_type=compression, name=name))
