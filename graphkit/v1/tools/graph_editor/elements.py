"""Lists and trees of ops and tensors, control outputs, and placeholders that stand for tensors."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from graphkit.graph import nest
from graphkit.graph.graph import Graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operand, Operation, Tensor
from graphkit.v1 import names
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors.graphs import placeholder

T = TypeVar("T")


def public(module: str) -> Callable[[Any], Any]:
    """Exports from a module of the graph editor, and from `op_selector` where that has the name too."""

    def register(value: Any) -> Any:
        export_value(f"contrib.graph_editor.{module}.{value.__name__}", value)
        shared = f"python.ops.op_selector.{value.__name__}"
        return export_value(shared, value) if names.is_object(shared) else value

    return register


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


@public("util")
def concatenate_unique(la: list[T], lb: Iterable[T]) -> list[T]:
    present = set(la)
    la += [item for item in unique(lb) if item not in present]
    return la


@public("util")
def is_iterable(obj: Any) -> bool:
    return isinstance(obj, Iterable) and not isinstance(obj, (Operand, str))


@public("util")
def flatten_tree(tree: Any, leaves: list[Any] | None = None) -> list[Any]:
    found = [] if leaves is None else leaves
    transform_tree(tree, found.append)
    return found


@public("util")
def transform_tree(tree: Any, fn: Callable[[Any], Any], iterable_type: type = tuple) -> Any:
    if isinstance(tree, dict):
        return type(tree)((key, transform_tree(child, fn)) for key, child in tree.items())
    if not is_iterable(tree):
        return fn(tree)
    children = [transform_tree(child, fn) for child in tree]
    return nest.rebuild(tree, children) if isinstance(tree, (list, tuple)) else iterable_type(children)


@public("util")
def check_graphs(*args: Any) -> None:
    if len({item.graph for item in args} - {None}) > 1:
        raise ValueError(f"These belong to different graphs: {args!r:.300}")


@public("util")
def get_unique_graph(tops: Any, check_types: Any = None, none_if_empty: bool = False) -> Any:
    if isinstance(tops, Graph):
        return tops
    kinds = tuple(nest.flatten(check_types or (Operation, Tensor)))
    items = list(tops) if is_iterable(tops) else None
    if items is None or not all(isinstance(item, kinds) for item in items):
        raise TypeError(
            f"Expected a list of {' or '.join(kind.__name__ for kind in kinds)}, not {tops!r:.300}"
        )
    check_graphs(*items)
    if not items and not none_if_empty:
        raise ValueError("An empty list belongs to no graph")
    return items[0].graph if items else None


def _listed(given: Any, kind: type, check_graph: bool, allow_graph: bool, ignores_others: bool) -> list[Any]:
    if isinstance(given, Graph):
        if not allow_graph:
            raise TypeError(f"Expected a list of {kind.__name__}, not a whole graph")
        return given.get_operations() if kind is Operation else get_tensors(given)
    items = list(given) if is_iterable(given) else [given]
    if check_graph:
        get_unique_graph(items, None if ignores_others else kind, none_if_empty=True)
    return [item for item in items if isinstance(item, kind)]


@public("util")
def make_list_of_op(
    ops: Any, check_graph: bool = True, allow_graph: bool = True, ignore_ts: bool = False
) -> list[Operation]:
    return _listed(ops, Operation, check_graph, allow_graph, ignore_ts)


@public("util")
def make_list_of_t(
    ts: Any, check_graph: bool = True, allow_graph: bool = True, ignore_ops: bool = False
) -> list[Tensor]:
    return _listed(ts, Tensor, check_graph, allow_graph, ignore_ops)


def require_graph(graph: Any) -> Graph:
    if not isinstance(graph, Graph):
        raise TypeError(f"Expected a tf.Graph, not {graph!r:.300}")
    return graph


@public("util")
def get_tensors(graph: Graph) -> list[Tensor]:
    return [tensor for op in require_graph(graph).get_operations() for tensor in op.outputs]


@public("util")
def get_generating_ops(ts: Any) -> list[Operation]:
    return [tensor.op for tensor in make_list_of_t(ts, allow_graph=False)]


@public("util")
def get_consuming_ops(ts: Any) -> list[Operation]:
    return unique(op for tensor in make_list_of_t(ts, allow_graph=False) for op in tensor.consumers())


@export("python.ops.op_selector.graph_inputs")
def graph_inputs(op: Operation) -> list[Operation]:
    return [*(tensor.op for tensor in op.inputs), *op.control_inputs]


@public("util")
class ControlOutputs:
    """For each op, those that wait for it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = require_graph(graph)
        self._waiting: dict[Operation, list[Operation]] = {}
        self._version: Any = None
        self.update()

    def update(self) -> ControlOutputs:
        if self._version != (version := (self.graph.version, self.graph.edits)):
            self._version, self._waiting = version, {}
            for op in self.graph.get_operations():
                for awaited in unique(op.control_inputs):
                    self._waiting.setdefault(awaited, []).append(op)
        return self

    def get_all(self) -> dict[Operation, list[Operation]]:
        return self._waiting

    def get(self, op: Operation) -> Any:
        return self._waiting.get(op, ())


@public("util")
def scope_finalize(scope: str) -> str:
    return posixpath.join(scope, "")


@public("util")
def scope_dirname(scope: str) -> str:
    return scope[: scope.rfind("/") + 1]


@public("util")
def scope_basename(scope: str) -> str:
    return scope.rpartition("/")[2]


def moved(name: str, src_scope: str, dst_scope: str) -> str:
    if not name.startswith(scope_finalize(src_scope)):
        raise ValueError(f"'{name}' is not in the scope '{src_scope}'")
    return scope_finalize(dst_scope) + name.removeprefix(scope_finalize(src_scope))


@public("util")
def placeholder_name(t: Tensor | None = None, scope: str | None = None, prefix: str = "geph") -> str:
    if t is None:
        return scope_finalize(scope or "") + prefix
    if not isinstance(t, Tensor):
        raise TypeError(f"Expected a tensor, not {t!r:.300}")
    name = scope_basename(t.op.name)
    name = name if name.startswith(f"{prefix}__") else f"{prefix}__{name}_{t.value_index}"
    return (scope_dirname(t.op.name) if scope is None else scope_finalize(scope)) + name


@public("util")
def make_placeholder_from_tensor(t: Tensor, scope: str | None = None, prefix: str = "geph") -> Tensor:
    return placeholder(t.dtype, t.shape, placeholder_name(t, scope, prefix))


@public("util")
def make_placeholder_from_dtype_and_shape(
    dtype: Any, shape: Any = None, scope: str | None = None, prefix: str = "geph"
) -> Tensor:
    return placeholder(dtype, shape, placeholder_name(None, scope, prefix))


@public("util")
def get_predefined_collection_names() -> list[Any]:
    return [getattr(GraphKeys, key) for key in dir(GraphKeys) if not key.startswith("__")]


@public("util")
def find_corresponding_elem(target: Any, dst_graph: Graph, dst_scope: str = "", src_scope: str = "") -> Any:
    get_unique_graph([target])
    return dst_graph.as_graph_element(moved(target.name, src_scope, dst_scope))


@public("util")
def find_corresponding(targets: Any, dst_graph: Graph, dst_scope: str = "", src_scope: str = "") -> Any:
    return transform_tree(
        targets, lambda target: find_corresponding_elem(target, dst_graph, dst_scope, src_scope)
    )
