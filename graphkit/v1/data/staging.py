"""`StagingArea` and `MapStagingArea`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes as types
from graphkit.graph import nest
from graphkit.graph.build import node, raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export

_MODULE = "python.ops.data_flow_ops"
_numbers = itertools.count()  # Eager execution makes no name unique.


@export(f"{_MODULE}.BaseStagingArea")
class BaseStagingArea:
    _family = "Stage"  # How the types of its ops begin.

    def __init__(
        self,
        dtypes: Sequence[Any],
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        if not isinstance(shared_name, str | None):
            raise ValueError(f"shared_name must be a string, not {shared_name!r}")
        for what, given in (("shapes", shapes), ("names", names)):
            if given is not None and len(given) != len(dtypes):
                raise ValueError(f"A staging area with {len(dtypes)} dtypes cannot have {len(given)} {what}")
        if capacity < 0 or memory_limit < 0:
            raise ValueError(f"capacity {capacity} and memory_limit {memory_limit} must not be negative")
        self._graph = graph = get_default_graph()
        self.name = shared_name or graph.unique_name(type(self).__name__)
        self._key = self.name if shared_name or graph.eager is None else f"{self.name}#{next(_numbers)}"
        self.dtypes, self.names, self.capacity, self.memory_limit = dtypes, names, capacity, memory_limit
        self.shapes = [TensorShape(shape) for shape in ([None] * len(dtypes) if shapes is None else shapes)]
        with name_scope(f"{self.name}_root"):
            self._root = raw.NoOp()

    def _node(self, kind: str, inputs: Sequence[Any], name: str, chosen: Any = None) -> Operation:
        """A node on the area's device, for the chosen components."""
        dtypes = self.dtypes if chosen is None else [self.dtypes[i] for i in chosen]
        attrs = {"capacity": int(self.capacity), "memory_limit": int(self.memory_limit)}
        graph = get_default_graph() if self._graph.is_eager else self._graph
        with graph.as_default(), graph.colocate_with(self._root, ignore_existing=self._root is None):
            dtypes = tuple(types.as_dtype(dtype).base_dtype for dtype in dtypes)
            made = node(kind, inputs, name, dtypes=dtypes, shared_name=self._key, **attrs)
        return None if graph.is_eager and not made.outputs else made  # type: ignore[return-value]

    def _checked(self, values: Any, indices: Sequence[int] | None) -> dict[int, Tensor]:
        """The tensors to put, by their position."""
        if isinstance(values, dict) != bool(self.names) or (self.names and values.keys() - set(self.names)):
            raise ValueError(f"The components are named {self.names}, so {values!r:.300} cannot be put")
        if self.names:
            placed = {i: values[key] for i, key in enumerate(self.names) if key in values}
        else:
            values = values if isinstance(values, (list, tuple)) else [values]
            if indices is None or len(indices) != len(values) or len(values) > len(self.dtypes):
                raise ValueError(
                    f"Cannot put {len(values)} of {len(self.dtypes)} components at the indices {indices}"
                )
            placed = dict(zip(indices, values))
        for i, value in placed.items():
            dtype = types.as_dtype(self.dtypes[i]).base_dtype
            if is_symbolic(value) and value.dtype.base_dtype != dtype:
                raise ValueError(f"Component {i} has the dtype {dtype.name}, not {value.dtype.name}")
            placed[i] = convert_to_tensor(value, dtype, f"component_{i}")
            placed[i].shape.assert_is_compatible_with(self.shapes[i])
        return placed

    def _returned(self, tensors: Sequence[Tensor], chosen: Sequence[int]) -> Any:
        if self._root is not None and raw.NoOp().device != self._root.device:
            tensors = [raw.Identity(tensor) for tensor in tensors]
        for tensor, i in zip(tensors, chosen):
            tensor.set_shape(self.shapes[i])
        return {self.names[i]: x for x, i in zip(tensors, chosen)} if self.names else list(tensors)

    def size(self, name: str | None = None) -> Tensor:
        return self._node(f"{self._family}Size", [], name or f"{self.name}_size").outputs[0]

    def clear(self, name: str | None = None) -> Operation:
        return self._node(f"{self._family}Clear", [], name or f"{self.name}_clear")


@export(f"{_MODULE}.StagingArea")
class StagingArea(BaseStagingArea):
    """A queue without batching or closing. A get waits for an element, and a put for room."""

    def put(self, values: Any, name: str | None = None) -> Operation:
        with name_scope(name, f"{self.name}_put", nest.flatten(values)) as scope:
            placed = self._checked(values, range(len(values) if isinstance(values, (list, tuple)) else 1))
            return self._node("Stage", list(placed.values()), scope, placed)

    def get(self, name: str | None = None) -> Any:
        op = self._node("Unstage", [], name or f"{self.name}_get")
        return self._returned(op.outputs, range(len(self.dtypes)))

    def peek(self, index: Any, name: str | None = None) -> Any:
        op = self._node("StagePeek", [convert_to_tensor(index, types.int32)], name or f"{self.name}_peek")
        return self._returned(op.outputs, range(len(self.dtypes)))


@export(f"{_MODULE}.MapStagingArea")
class MapStagingArea(BaseStagingArea):
    """Elements under int64 keys, which may be put and taken a few components at a time."""

    def __init__(
        self,
        dtypes: Sequence[Any],
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        ordered: bool = False,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        super().__init__(dtypes, shapes, names, shared_name, capacity, memory_limit)
        self._family = "OrderedMap" if ordered else "Map"

    def put(self, key: Any, vals: Any, indices: Any = None, name: str | None = None) -> Operation:
        with name_scope(name, f"{self.name}_put", nest.flatten(vals)) as scope:
            placed = self._checked(vals, indices)
            inputs = [convert_to_tensor(key, types.int64, "key"), list(placed), *placed.values()]
            return self._node(f"{self._family}Stage", inputs, scope)

    def _chosen(self, indices: Any) -> list[int]:
        indices = list(range(len(self.dtypes))) if indices is None else indices
        if not isinstance(indices, (list, tuple)) or {*map(type, indices)} not in ({int}, {str}, set()):
            raise TypeError(f"indices must be a list of positions or a list of names, not {indices!r}")
        if not indices or (isinstance(indices[0], str) and set(indices) - set(self.names or ())):
            raise ValueError(f"The indices {indices} choose none of the components {self.names or ''}")
        return [self.names.index(i) if isinstance(i, str) else i for i in indices]

    def _by_key(self, kind: str, key: Any, indices: Any, name: str) -> Any:
        inputs = [convert_to_tensor(key, types.int64, "key"), chosen := self._chosen(indices)]
        return self._returned(self._node(self._family + kind, inputs, name, chosen).outputs, chosen)

    def peek(self, key: Any, indices: Any = None, name: str | None = None) -> Any:
        return self._by_key("Peek", key, indices, name or f"{self.name}_pop")

    def get(self, key: Any = None, indices: Any = None, name: str | None = None) -> tuple[Any, Any]:
        """A key and its components. Without a key, it takes the lowest."""
        if key is not None:
            return key, self._by_key("Unstage", key, indices, name or f"{self.name}_get")
        chosen, name = self._chosen(indices), name or f"{self.name}_get_nokey"
        key, *values = self._node(f"{self._family}UnstageNoKey", [chosen], name, chosen).outputs
        return key, self._returned(values, chosen)

    def incomplete_size(self, name: str | None = None) -> Tensor:
        name = name or f"{self.name}_incomplete_size"
        return self._node(f"{self._family}IncompleteSize", [], name).outputs[0]
