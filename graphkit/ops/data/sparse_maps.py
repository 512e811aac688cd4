"""Sparse tensors that wait in the session while a queue holds their numbers, as in TensorFlow's batching."""

from __future__ import annotations

import itertools
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array, Spec
from graphkit.ops.data.common import scalar, sparse_specs, stateful_op


class _Map(dict[int, Any]):
    def __init__(self) -> None:
        self.numbers = itertools.count()

    def add(self, packed: Array) -> int:
        self[number := next(self.numbers)] = packed
        return number


def _map(xp: Backend, shared_name: str) -> _Map:
    return xp.resource(("sparse tensors", shared_name or xp.node.name), _Map)


@stateful_op("AddSparseToTensorsMap", scalar(dtypes.int64))
def _add(xp: Backend, *parts: Array, shared_name: str = "") -> int:
    return _map(xp, shared_name).add(OPS["SerializeSparse"].kernel(xp, *parts, out_type=dtypes.variant))


@stateful_op("AddManySparseToTensorsMap", lambda *parts: Spec(dtypes.int64, (None,)))
def _add_rows(xp: Backend, *parts: Array, shared_name: str = "") -> Any:
    rows = OPS["SerializeManySparse"].kernel(xp, *parts, out_type=dtypes.variant)
    return xp.asarray([*map(_map(xp, shared_name).add, rows)])


@stateful_op("TakeManySparseFromTensorsMap", lambda handles, *, dtype: sparse_specs(dtype, None))
def _take(xp: Backend, sparse_handles: Array, *, dtype: DType, shared_name: str = "") -> Any:
    held, numbers = _map(xp, shared_name), sparse_handles.ravel().tolist()
    is_held = len(held.keys() & set(numbers)) == len(numbers) > 0
    xp.check(is_held, f"The map does not hold a sparse tensor for each of {numbers}")
    return OPS["DeserializeManySparse"].kernel(xp, xp.stack([*map(held.pop, numbers)]), dtype=dtype)
