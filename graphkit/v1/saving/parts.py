"""The state that an object-based checkpoint moves by running nodes: iterators, tables and the like."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats.checkpoints import CheckpointReader
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.graph import Graph, control_dependencies, name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Tensor
from graphkit.ops.saving import Slot, require_match
from graphkit.runtime.session import Session
from graphkit.v1.saving.transfer import read_tensors

_PARTS: PerGraph[dict[Any, Any]] = PerGraph(dict)


class Part(NamedTuple):
    """One entry of an object's `_gather_saveables_for_checkpoint`."""

    owner: Any
    name: str


class _Nodes(NamedTuple):
    owner: Any  # So that its id is not used again.
    saved: dict[str, Tensor]
    fed: dict[str, Tensor]
    restore: Any


def _saveable(part: Part, key: str) -> Any:
    make = part.owner._gather_saveables_for_checkpoint()[part.name]
    return make(name=key) if callable(make) else make


def _built(part: Part, key: str) -> _Nodes:
    saveable = _saveable(part, key)
    saved = {spec.name: spec.tensor for spec in saveable.specs}
    fed = {name: raw.Placeholder(dtype=tensor.dtype.base_dtype, shape=None) for name, tensor in saved.items()}
    return _Nodes(part.owner, saved, fed, saveable.restore(list(fed.values()), None))


def _nodes(graph: Graph, part: Part, key: str) -> _Nodes:
    """Built once. A finalized graph takes them too, as it does not keep variables from being saved."""
    known, was_finalized = _PARTS.of(graph), graph.finalized
    if (entry := (id(part.owner), part.name, key)) not in known:
        graph._unsafe_unfinalize()
        try:
            with graph.as_default(), control_dependencies(None), name_scope("checkpoint"):
                known[entry] = _built(part, key)
        finally:
            if was_finalized:
                graph.finalize()
    return known[entry]


def values(session: Session | None, parts: Iterable[tuple[str, Part]]) -> dict[str, np.ndarray]:
    """The arrays to store for parts under these keys, by name. Eager execution has no session."""
    if session is None:
        return {x.name: np.asarray(x.tensor) for key, part in parts for x in _saveable(part, key).specs}
    saved = {name: x for key, part in parts for name, x in _nodes(session.graph, part, key).saved.items()}
    return dict(zip(saved, read_tensors(session, list(saved.values()))))


def restore(session: Session | None, reader: CheckpointReader, parts: Mapping[str, Part]) -> None:
    if session is None:
        for saveable in [_saveable(part, key) for key, part in parts.items()]:
            require_match(reader, [(Slot(x.name), Spec(x.dtype.base_dtype, None)) for x in saveable.specs])
            saveable.restore(
                [constant(reader.read(x.name), x.dtype.base_dtype) for x in saveable.specs], None
            )
        return
    built = [_nodes(session.graph, part, key) for key, part in parts.items()]
    fed = {name: tensor for nodes in built for name, tensor in nodes.fed.items()}
    require_match(reader, [(Slot(name), Spec(tensor.dtype, None)) for name, tensor in fed.items()])
    if built:
        session.run([nodes.restore for nodes in built], {fed[k]: x for k, x in reader.read_many(fed).items()})
