"""`SubGraphView`: some ops, with the tensors that enter and leave them in an order of one's choice."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.tools.graph_editor import select
from graphkit.v1.tools.graph_editor.elements import (
    get_consuming_ops,
    get_unique_graph,
    make_list_of_op,
    make_list_of_t,
    public,
    require_graph,
    unique,
)


def _position(tensors: list[Tensor], item: Any) -> int:
    if not (0 <= item < len(tensors) if isinstance(item, int) else item in tensors):
        raise ValueError(
            f"{item!r} is not one of {[tensor.name for tensor in tensors]}, nor the position of one"
        )
    return item if isinstance(item, int) else tensors.index(item)


@public("subgraph")
class SubGraphView:
    """A passthrough is a tensor that none of the ops touches, and that counts as an input and an output."""

    def __init__(self, inside_ops: Any = (), passthrough_ts: Any = ()) -> None:
        self.ops, tensors = make_list_of_op(inside_ops), make_list_of_t(passthrough_ts)
        self.graph = get_unique_graph([*self.ops, *tensors], none_if_empty=True)
        inputs, outputs, inside = select.compute_boundary_ts(self.ops)
        touched = {*inputs, *outputs, *inside}
        self.passthroughs = [tensor for tensor in tensors if tensor not in touched]
        self.inputs, self.outputs = inputs + self.passthroughs, outputs + self.passthroughs

    def _with(self, **changed: list[Any]) -> SubGraphView:
        view = copy.copy(self)
        vars(view).update({key: list(x) for key, x in vars(self).items() if isinstance(x, list)} | changed)
        return view

    def copy(self) -> SubGraphView:
        return self._with()

    def remap_default(self, remove_input_map: bool = True, remove_output_map: bool = True) -> SubGraphView:
        plain = SubGraphView(self.ops, self.passthroughs)
        inputs, outputs = (
            (plain if remove_input_map else self).inputs,
            (plain if remove_output_map else self).outputs,
        )
        return self._with(inputs=list(inputs), outputs=list(outputs))

    def remap_inputs(self, new_input_indices: Iterable[Any]) -> SubGraphView:
        positions = [_position(self.inputs, item) for item in new_input_indices]
        if len(set(positions)) < len(positions):
            raise ValueError(f"An input can be listed only once, unlike in {positions}")
        return self._with(inputs=[self.inputs[i] for i in positions])

    def remap_outputs(self, new_output_indices: Iterable[Any]) -> SubGraphView:
        return self._with(
            outputs=[self.outputs[_position(self.outputs, item)] for item in new_output_indices]
        )

    def remap(self, new_input_indices: Any = None, new_output_indices: Any = None) -> SubGraphView:
        view = self.copy() if new_input_indices is None else self.remap_inputs(new_input_indices)
        return view if new_output_indices is None else view.remap_outputs(new_output_indices)

    def remap_outputs_make_unique(self) -> SubGraphView:
        return self._with(outputs=unique(self.outputs))

    def remap_outputs_to_consumers(self) -> SubGraphView:
        return self._with(outputs=[tensor for tensor in unique(self.outputs) for _ in tensor.consumers()])

    def remove_unused_ops(self, control_inputs: bool = True) -> SubGraphView:
        ends = self.connected_inputs, self.connected_outputs
        used = set(select.get_walks_union_ops(*ends, within_ops=self.ops, control_inputs=control_inputs))
        return self._with(ops=[op for op in self.ops if op in used])

    @property
    def connected_inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if not self.is_passthrough(tensor)]

    @property
    def connected_outputs(self) -> list[Tensor]:
        return [tensor for tensor in self.outputs if not self.is_passthrough(tensor)]

    def is_passthrough(self, t: Tensor) -> bool:
        return t in self.passthroughs

    def op(self, op_id: int) -> Operation:
        return self.ops[op_id]

    def find_op_by_name(self, op_name: str) -> Operation:
        for op in self.ops:
            if op.name == op_name:
                return op
        raise ValueError(f"The view has no op '{op_name}'")

    def input_index(self, t: Tensor) -> int:
        return _position(self.inputs, t)

    def output_index(self, t: Tensor) -> int:
        return _position(self.outputs, t)

    def consumers(self) -> list[Operation]:
        inside = set(self.ops)
        return [op for op in get_consuming_ops(self.outputs) if op not in inside]

    def __bool__(self) -> bool:
        return self.graph is not None

    def __enter__(self) -> SubGraphView:
        return self

    def __exit__(self, exc_type: Any, exc_value: Any, traceback: Any) -> None:
        pass

    def __str__(self) -> str:
        parts = [
            f"{key}: {[item.name for item in getattr(self, key)]}" for key in ("ops", "inputs", "outputs")
        ]
        return "\n  ".join(["SubGraphView", *parts])


@public("subgraph")
def make_view(*args: Any, **kwargs: Any) -> SubGraphView:
    is_view = len(args) == 1 and isinstance(args[0], SubGraphView)
    view = args[0] if is_view else SubGraphView(*select.select_ops_and_ts(*args, **kwargs))
    if view and kwargs.get("graph") is not None and view.graph is not require_graph(kwargs["graph"]):
        raise ValueError("The ops belong to another graph than the one given")
    return view


@public("subgraph")
def make_view_from_scope(scope: str, graph: Graph) -> SubGraphView:
    return SubGraphView(select.get_name_scope_ops(graph, scope))
