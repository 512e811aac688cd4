"""The ops that build a pipeline's stages and read them."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import tfrecord
from graphkit.formats.text import as_bytes, as_text
from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import writes
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import array_of, host_op, kept, scalar, stateful_op
from graphkit.ops.data.pipeline import outlines, shares, snapshots
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.ordering import Prefetch
from graphkit.ops.data.pipeline.stage import (
    Activity,
    Failure,
    Function,
    Maybe,
    Place,
    Recipe,
    Scope,
    Stage,
    Stream,
    checked,
)
from graphkit.ops.values import file_name, single

Types = Sequence[DType]
Shapes = Sequence[shapes.Shape]
_ON_DEVICE = 2  # Elements that a final prefetch keeps on the device.
_HANDLE, _VARIANT = scalar(dtypes.resource), scalar(dtypes.variant)


def _element(*inputs: Spec, output_types: Types, output_shapes: Shapes) -> list[Spec]:
    return list(map(Spec, output_types, output_shapes))


@host_op("Dataset", _VARIANT, reach=lambda attrs: Stage.kinds[attrs["stage"]].reach)
def _dataset(xp: Backend, *inputs: Any, stage: str, **attrs: Any) -> Stage:
    return Recipe(xp.node.name, list(map(kept, inputs)), attrs).made(stage)


class Cursor:
    """A session's place in a pipeline."""

    def __init__(self, name: str, types: Types, sizes: Shapes) -> None:
        self.name, self.types, self.shapes = name, list(types), sizes
        self.lock = threading.RLock()
        self.scope: Scope | None = None
        self.stage: Stage | None = None  # None unless it can give elements.
        self.place: Place = {}
        self.stream: Stream | None = None  # None also from a restore until the first element is asked for.
        self.is_shared = False
        self.problem = "has not been initialized. Run its initializer first"

    def start(self, xp: Backend, stage: Stage) -> None:
        self.close()
        with self.lock:
            for name in stage.draws:  # TensorFlow makes the functions' kernels anew, seeds and all.
                xp.session.context.store.streams.pop(name, None)
            self.scope, self.stage, self.place = Scope(xp), stage, {}
            self.stream = self._opened()

    def _running(self, action: str) -> tuple[Scope, Stage]:
        if self.scope is None or self.stage is None:
            raise errors.FailedPreconditionError.of(f"{action} failed because the iterator {self.problem}.")
        return self.scope, self.stage

    def _opened(self) -> Stream:
        scope, stage = self._running("GetNext()")
        session = scope.xp.session
        devices = session.context.devices
        shared = shares.shared(stage, session.graph, devices.own_rows) if devices.spans_processes else None
        self.is_shared = shared is not None
        items = (shared or stage).within(scope, self.place)
        if isinstance(stage, Prefetch) and devices.takes_input_ahead:
            return Ahead(scope, self.place, items, _ON_DEVICE, work=devices.send)
        return Ahead(scope, self.place, items, _ON_DEVICE) if "ahead" in self.place else items

    def save(self) -> bytes:
        with self.lock:
            scope, stage = self._running("Save()")
            if self.is_shared:
                raise errors.UnsupportedError(
                    "Saving an iterator of which each process maps a share. Make its saveable object before "
                    "the iterator starts, and every process will map all elements"
                )
            pipeline = snapshots.Pipeline(stage, self.types, self.shapes)
            return snapshots.save(scope.xp.session.graph, pipeline, self.place, scope.activity.memory)

    def restore(self, data: bytes) -> None:
        """Reads no input yet. On an error the iterator stays as it was."""
        scope, stage = self._running("Restore()")
        state = snapshots.load(data, snapshots.Pipeline(stage, self.types, self.shapes))
        self.close()
        with self.lock:
            outlines.adopt(stage, state.outline)
            self.scope = Scope(scope.xp, Activity(memory=state.memory))
            self.stage, self.place, self.stream = stage, state.place, None

    def next(self) -> Any:
        """The next element, or None at the end."""
        with self.lock:
            if self.stream is None:
                self.stream = self._opened()
            try:
                item = next(self.stream, None)
            except BaseException as error:
                # This has ended the stages' generators, which must not pass for the end of the data.
                self.close()
                self.problem = f"was ended by {type(error).__name__}({error}). Initialize it again"
                raise
            if item is None:
                self.place = {"source": None}
        if type(item) is Failure:
            raise item.error
        return item

    def close(self) -> None:
        if self.scope is not None:
            self.scope.close()
        self.stream, self.stage, self.place = None, None, {}


def _cursor(xp: Backend, name: str, types: Types, sizes: Shapes) -> Cursor:
    return xp.resource(("iterator", name), lambda: Cursor(name, types, sizes))


@stateful_op("IteratorV2", _HANDLE)
def _iterator(xp: Backend, *, output_types: Types, output_shapes: Shapes, shared_name: str = "") -> Cursor:
    return _cursor(xp, shared_name or xp.node.name, output_types, output_shapes)


@stateful_op("AnonymousIterator", _HANDLE)
def _new_iterator(xp: Backend, *, output_types: Types, output_shapes: Shapes) -> Cursor:
    number = next(xp.resource(xp.node, itertools.count))
    return _cursor(xp, f"{xp.node.name}:{number}", output_types, output_shapes)


@stateful_op("LazyIterator", _HANDLE)
def _one_shot(xp: Backend, *, output_types: Types, output_shapes: Shapes = ()) -> Cursor:
    """Starts itself from the node `NAME/dataset`. That is no input, so later runs leave its nodes alone."""
    cursor = _cursor(xp, xp.node.name, output_types, output_shapes)
    if cursor.scope is None:
        with cursor.lock:
            if cursor.scope is None:
                cursor.start(xp, xp.session.run(f"{xp.node.name}/dataset:0"))
    return cursor


@stateful_op("MakeIterator", rules.no_outputs)
def _start(xp: Backend, dataset: Stage, iterator: Cursor) -> None:
    iterator.start(xp, dataset)


@stateful_op("IteratorGetNext", _element)
def _get_next(xp: Backend, iterator: Cursor, *, output_types: Types, output_shapes: Shapes) -> Any:
    if (element := iterator.next()) is None:
        raise errors.OutOfRangeError.of("End of sequence")
    return element


# TensorFlow's two ops pass a variant, which no checkpoint here holds. The API builds the other two.
stateful_op("IteratorState", scalar(dtypes.string))(lambda xp, iterator: iterator.save())


@stateful_op("SerializeIterator", _VARIANT)
def _serialize(xp: Backend, resource_handle: Cursor) -> Array:
    return array_of([resource_handle.save()], ())


def _deserialize(xp: Backend, resource_handle: Cursor, serialized: Any) -> None:
    state = serialized.item() if type(serialized) is np.ndarray and serialized.size == 1 else serialized
    xp.check(type(state) is bytes, "The state of an iterator is one string, which this is not")
    resource_handle.restore(state)


for _name in ("RestoreIterator", "DeserializeIterator"):
    stateful_op(_name, rules.no_outputs)(_deserialize)


@stateful_op("IteratorToStringHandle", scalar(dtypes.string))
def _to_handle(xp: Backend, resource_handle: Cursor) -> bytes:
    return as_bytes(resource_handle.name)


@stateful_op("IteratorFromStringHandleV2", _HANDLE, kinds="S")
def _from_handle(
    xp: Backend, string_handle: Array, *, output_types: Types = (), output_shapes: Shapes = ()
) -> Cursor:
    handle = single(string_handle, "string_handle")

    def missing() -> None:
        raise errors.InvalidArgumentError.of(f"{handle!r} is no iterator's handle in this session")

    cursor = xp.resource(("iterator", as_text(handle)), missing)
    if output_types and cursor.types != list(output_types):
        raise errors.InvalidArgumentError.of(
            f"Data type mismatch: expected {output_types}, but the iterator has {cursor.types}"
        )
    if not all(map(shapes.compatible, output_shapes, cursor.shapes)):
        raise errors.InvalidArgumentError.of(
            f"Expected the shapes {list(output_shapes)}, but the iterator has {list(cursor.shapes)}"
        )
    return cursor


# Optional values


stateful_op("IteratorGetNextAsOptional", _VARIANT)(lambda xp, iterator: Maybe(iterator.next()))
host_op("OptionalFromValue", _VARIANT)(lambda xp, *parts: Maybe(list(map(kept, parts))))
host_op("OptionalNone", _VARIANT)(lambda xp: Maybe(None))
host_op("OptionalHasValue", scalar(dtypes.bool))(lambda xp, optional: optional.element is not None)


@host_op("OptionalGetValue", _element)
def _get_value(xp: Backend, optional: Maybe, *, output_types: Types, output_shapes: Shapes) -> Any:
    xp.check(optional.element is not None, "The given optional does not have a value.")
    return optional.element


# Ops that read a whole dataset


@contextlib.contextmanager
def _reading(xp: Backend, dataset: Stage) -> Iterator[Stream]:
    with contextlib.closing(Scope(xp)) as scope:
        yield checked(dataset.stream(scope, {}))


host_op("DatasetCardinality", scalar(dtypes.int64))(lambda xp, input_dataset: input_dataset.cardinality())


@stateful_op("DatasetFold", _element)
def _fold(
    xp: Backend, dataset: Stage, *state: Any, f: Function, output_types: Types, output_shapes: Shapes
) -> Any:
    with _reading(xp, dataset) as elements:
        for element in elements:
            state = tuple(f(*state, *element))
    return state


@stateful_op("DatasetToSingleElement", _element)
def _only_element(xp: Backend, dataset: Stage, *, output_types: Types, output_shapes: Shapes) -> Any:
    with _reading(xp, dataset) as elements:
        first = next(elements, None)
        xp.check(first is not None, "Dataset was empty.")
        xp.check(next(elements, None) is None, "Dataset had more than one element.")
    return first


@stateful_op("DatasetToTFRecord", rules.no_outputs, reach=writes(1))
def _write(xp: Backend, input_dataset: Stage, filename: Array, compression_type: Array) -> None:
    writer = tfrecord.RecordWriter(file_name(filename), as_text(single(compression_type, "compression_type")))
    with contextlib.closing(writer), _reading(xp, input_dataset) as elements:
        for (record,) in elements:
            writer.write(single(record, "A record"))
