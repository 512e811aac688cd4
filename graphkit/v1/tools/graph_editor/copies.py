"""`copy`, `graph_replace` and the `Transformer` behind them. They only add nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.tools import copying
from graphkit.v1.tools.graph_editor import elements
from graphkit.v1.tools.graph_editor.select import get_walks_intersection_ops
from graphkit.v1.tools.graph_editor.views import SubGraphView, make_view

_transform = elements.public("transform")


class Progress:
    """What handlers know of a copy that is being made. A name that ends in `_` is the copy's."""

    def __init__(
        self, sgv: SubGraphView, dst_graph: Graph, dst_scope: str, src_scope: str, handlers: Transformer
    ) -> None:
        self.sgv, self.graph, self.graph_, self.scope, self.scope_ = (
            sgv,
            sgv.graph,
            dst_graph,
            src_scope,
            dst_scope,
        )
        self.ops, self._handlers = frozenset(sgv.ops), handlers
        self.collections = (
            {key: self.graph.get_collection(key) for key in self.graph.get_all_collection_keys()}
            if sgv
            else {}
        )
        self.transformed_ops: dict[Operation, Operation] = {}
        self.transformed_ts: dict[Tensor, Tensor] = {}
        self._inputs = {x if x.stands_for is None else x.stands_for: x for x in sgv.inputs} | {
            x: x for x in sgv.inputs
        }
        self.copier = copying.Copier(dst_graph, self.new_name, self._outside)

    def new_name(self, name: str) -> str:
        return elements.moved(name, self.scope, self.scope_)

    def _outside(self, item: Any) -> Any:
        if isinstance(item, Operation):
            return self._handlers.transform_control_input_handler(self, item)
        if item in self._inputs:
            return self._handlers.transform_external_input_handler(self, self._inputs[item])
        return self._handlers.transform_external_hidden_input_handler(self, item)


@_transform
class TransformerInfo:
    """Which copy belongs to which original."""

    def __init__(self, info: Progress) -> None:
        # Gradient checkpointing libraries read these two.
        self._transformed_ops, self._transformed_ts = info.transformed_ops, info.transformed_ts

    @staticmethod
    def _look_up(tree: Any, pairs: Mapping[Any, Any], missing_fn: Any) -> Any:
        def find(item: Any) -> Any:
            elements.get_unique_graph([item])
            return pairs[item] if item in pairs else missing_fn and missing_fn(item)

        return elements.transform_tree(tree, find)

    def transformed(self, original: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        return self._look_up(original, {**self._transformed_ops, **self._transformed_ts}, missing_fn)

    def original(self, transformed: Any, missing_fn: Callable[[Any], Any] | None = None) -> Any:
        pairs = [*self._transformed_ops.items(), *self._transformed_ts.items()]
        return self._look_up(transformed, {new: old for old, new in pairs}, missing_fn)


@_transform
def replace_t_with_placeholder_handler(info: Progress, t: Tensor) -> Tensor:
    with info.graph_.as_default(), info.graph_.control_dependencies(None):
        return elements.make_placeholder_from_tensor(t, scope=info.scope_)


@_transform
def keep_t_if_possible_handler(info: Progress, t: Tensor) -> Tensor:
    return t if info.graph is info.graph_ else replace_t_with_placeholder_handler(info, t)


@_transform
def assign_renamed_collections_handler(info: Progress, elem: Any, elem_: Any) -> None:
    for name, items in info.collections.items():
        if any(item is elem for item in items):
            is_standard = name in elements.get_predefined_collection_names()
            info.graph_.add_to_collection(name if is_standard else info.new_name(name), elem_)


@_transform
def transform_op_if_inside_handler(
    info: Progress, op: Operation, keep_if_possible: bool = True
) -> Operation | None:
    return info.transformed_ops.get(op, op if keep_if_possible and info.graph is info.graph_ else None)


@_transform
def copy_op_handler(
    info: Progress,
    op: Operation,
    new_inputs: Sequence[Tensor],
    copy_shape: bool = False,
    nodedef_fn: Any = None,
) -> tuple[Operation, list[Tensor]]:
    if nodedef_fn is not None:
        raise UnsupportedError("graphkit copies an op without its NodeDef, and so cannot apply a nodedef_fn")
    twin = info.copier.copy(op, new_inputs)
    for old, new in zip(op.outputs, twin.outputs) if copy_shape else ():
        new.set_shape(old.shape)
    return twin, twin.outputs


def _to_copy(chosen: frozenset[Operation], graph: Graph) -> list[Operation]:
    """With the hidden nodes behind imported ones, and without the bodies that their owners bring along."""
    hidden = {part for op in chosen for part in getattr(op, "parts", ())}
    hidden.update(
        op
        for origin in {getattr(op, "origin", None) for op in chosen}
        if origin
        for op in origin.structure
        if op.hidden
    )
    here = [None, *(graph.blocks.region.lineage() if graph.blocks.region else ())]
    wanted = sorted((op for op in chosen if op.region in here), key=lambda op: op._id)
    included = {*wanted, *hidden}
    found = copying.in_order(wanted, lambda item: getattr(item, "op", item) in included)
    if apart := chosen - {*found, *(inner for op in found for inner in copying.inner_ops(op))}:
        name = min(op.name for op in apart)
        raise UnsupportedError(f"'{name}' is in a branch or a loop, which graphkit copies only as a whole")
    return found


@_transform
class Transformer:
    def __init__(self) -> None:
        self.transform_op_handler = copy_op_handler
        self.transform_control_input_handler = transform_op_if_inside_handler
        self.assign_collections_handler = assign_renamed_collections_handler
        self.transform_external_input_handler = replace_t_with_placeholder_handler
        self.transform_external_hidden_input_handler = keep_t_if_possible_handler

    def __call__(
        self, sgv: Any, dst_graph: Graph, dst_scope: str, src_scope: str = "", reuse_dst_scope: bool = False
    ) -> tuple[SubGraphView, TransformerInfo]:
        sgv, dst_graph = make_view(sgv), elements.require_graph(dst_graph)
        if dst_scope and not reuse_dst_scope:
            dst_scope = dst_graph.unique_name(dst_scope.removesuffix("/"))
        info = Progress(
            sgv, dst_graph, elements.scope_finalize(dst_scope), elements.scope_finalize(src_scope), self
        )
        copier = info.copier
        for op in _to_copy(info.ops, dst_graph):
            inputs = [copier.tensor(tensor) for tensor in op.built.inputs]
            handle = copy_op_handler if op.hidden else self.transform_op_handler
            twin, outputs = handle(info, op, inputs)
            if twin is op:
                raise ValueError(f"The handler must make a new op, but gave '{op.name}' itself")
            copier.ops[op] = twin
            copier.tensors.update(zip(op.outputs, outputs))
            for done in filter(info.ops.__contains__, (*copying.inner_ops(op), op)):
                info.transformed_ops[done] = copier.ops[done]
                info.transformed_ts |= {tensor: copier.tensors[tensor] for tensor in done.outputs}
                self.assign_collections_handler(info, done, copier.ops[done])
                for tensor in done.outputs:
                    self.assign_collections_handler(info, tensor, copier.tensors[tensor])
        view = SubGraphView(list(info.transformed_ops.values()))
        leaving, result = set(view.outputs), TransformerInfo(info)
        return view.remap([], [x for x in result.transformed(sgv.outputs) if x in leaving]), result


@_transform
def copy(
    sgv: Any,
    dst_graph: Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    """The copy's inputs are new placeholders."""
    sgv = make_view(sgv)
    return Transformer()(sgv, dst_graph or sgv.graph, dst_scope, src_scope, reuse_dst_scope)


@_transform
def copy_with_input_replacements(
    sgv: Any,
    replacement_ts: Mapping[Tensor, Any],
    dst_graph: Graph | None = None,
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> tuple[SubGraphView, TransformerInfo]:
    def replaced(info: Progress, t: Tensor) -> Tensor:
        return (
            convert_to_tensor(replacement_ts[t], t.dtype)
            if t in replacement_ts
            else keep_t_if_possible_handler(info, t)
        )

    sgv, transformer = make_view(sgv), Transformer()
    transformer.transform_external_input_handler = replaced
    return transformer(sgv, dst_graph or sgv.graph, dst_scope, src_scope, reuse_dst_scope)


@_transform
def graph_replace(
    target_ts: Any,
    replacement_ts: Mapping[Tensor, Any],
    dst_scope: str = "",
    src_scope: str = "",
    reuse_dst_scope: bool = False,
) -> Any:
    """The targets, computed from the replacements. A target that depends on none stays as it is."""
    targets = elements.flatten_tree(target_ts)
    controls = elements.ControlOutputs(elements.get_unique_graph(targets, Tensor))
    between = get_walks_intersection_ops(list(replacement_ts), targets, control_ios=controls)
    if not between:
        raise ValueError("None of the targets depends on a tensor that is to be replaced")
    info = copy_with_input_replacements(between, replacement_ts, None, dst_scope, src_scope, reuse_dst_scope)[
        1
    ]
    return info.transformed(target_ts, lambda tensor: tensor)
