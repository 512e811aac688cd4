"""The datasets and iterators that a distribution strategy hands out. Each element is all replicas' batch."""

from __future__ import annotations

import enum
from typing import Any

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export
from graphkit.v1.data import iterators
from graphkit.v1.tensors import arrays, control_flow, sparse, structures


@export("distribute.InputReplicationMode")
class InputReplicationMode(enum.Enum):
    PER_WORKER = "PER_WORKER"


@export("distribute.InputContext")
class InputContext:
    def __init__(
        self, num_input_pipelines: int = 1, input_pipeline_id: int = 0, num_replicas_in_sync: int = 1
    ) -> None:
        self.num_input_pipelines, self.input_pipeline_id = num_input_pipelines, input_pipeline_id
        self.num_replicas_in_sync = num_replicas_in_sync

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        size, spare = divmod(global_batch_size, self.num_replicas_in_sync)
        if spare:
            raise ValueError(
                f"A batch of {global_batch_size} does not divide among {self.num_replicas_in_sync} replicas "
                f"(at {user_line()})"
            )
        return size


def _of_any_size(batch: Any) -> Any:
    """A size that is known would fold into constants, which then look like one replica's."""
    if isinstance(batch, SparseTensor) or not batch.spec.rank:
        return batch
    return raw.PlaceholderWithDefault(batch, shape=(None, *batch.spec.shape[1:]))


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, SparseTensor):
        return sparse.sparse_concat(0, [first, second], expand_nonconcat_dim=True)
    if first.spec.rank == 0:
        raise ValueError(
            f"Several replicas need batches, but an input is the scalar {first} (at {user_line()})"
        )
    return arrays.concat([first, second], 0, name="join_the_replicas_batches")


class ReplicaIterator:
    """Joins `share` elements for each step, or as many as are left."""

    def __init__(self, iterator: Any, share: int, count: int, batches: set[Operation]) -> None:
        self._iterator, self._share, self._count, self._batches = iterator, share, count, batches

    def __getattr__(self, name: str) -> Any:
        if name not in ("output_types", "output_shapes", "output_classes", "element_spec"):
            raise AttributeError(f"A strategy's iterator has no attribute {name!r}")
        return getattr(self._iterator, name)

    @property
    def initializer(self) -> list[Operation]:
        return [] if getattr(self._iterator, "_initializer", None) is None else [self._iterator.initializer]

    def initialize(self) -> list[Operation]:
        return self.initializer

    def get_next(self, name: str | None = None) -> Any:
        batch = self._iterator.get_next(name)
        if self._count > 1:
            batch = nest.map_structure(_of_any_size, batch)
        for _ in range(self._share - 1):
            batch = self._with_another(batch)
        self._batches.update(tensor.op for tensor in structures.flatten(batch, expand_composites=True))
        return batch

    def _with_another(self, batch: Any) -> Any:
        with get_default_graph().control_dependencies(structures.flatten(batch, expand_composites=True)):
            more = iterators.get_next_as_optional(self._iterator)
        join = lambda: nest.map_structure(_joined, batch, more.get_value())
        return control_flow.cond(more.has_value(), join, lambda: batch, strict=True)


def require_a_graph_for(replicas: int) -> None:
    """What differs among replicas is found by following the nodes from their batches."""
    if replicas > 1 and get_default_graph().eager is not None:
        raise UnsupportedError("Eager code and its functions run one replica; use a graph for several")


class ReplicaDataset:
    def __init__(self, dataset: Any, share: int, count: int, batches: set[Operation]) -> None:
        if not hasattr(dataset, "element_spec"):
            raise TypeError(f"A strategy distributes a tf.data.Dataset, not {dataset!r} (at {user_line()})")
        self._dataset, self._sharing = dataset, (share, count, batches)
        self.element_spec = dataset.element_spec

    def make_initializable_iterator(self, shared_name: str | None = None) -> ReplicaIterator:
        if get_default_graph().is_eager:
            return self.make_one_shot_iterator()
        return ReplicaIterator(
            iterators.make_initializable_iterator(self._dataset, shared_name), *self._sharing
        )

    def make_one_shot_iterator(self) -> ReplicaIterator:
        require_a_graph_for(self._sharing[1])
        return ReplicaIterator(iterators.make_one_shot_iterator(self._dataset), *self._sharing)

    def __iter__(self) -> Any:
        if get_default_graph().eager is not None:
            require_a_graph_for(self._sharing[1])
            return iter(self._dataset)
        raise RuntimeError(f"In a graph, read this with make_initializable_iterator() (at {user_line()})")
