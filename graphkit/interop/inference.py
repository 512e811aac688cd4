"""What an export is made from: the part of a session between some inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.compiler import pipeline
from graphkit.compiler.ir import Cell, Constant, Function, Node
from graphkit.compiler.passes.drop_idle_dropout import drop_idle_dropout
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold import fold
from graphkit.compiler.passes.straighten import straighten
from graphkit.formats import protos, tensor_proto
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.interop.function import live_function
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import convert_variables_to_constants

Arrays = dict[str, np.ndarray]
TRAINING_ADVICE = "If the graph is in training mode, switch that off with --set (`fixed=` in Python)."


def has_effects(node: Node) -> bool:
    """Whether it must run although nothing uses its outputs, as an assertion or an update must."""
    return any(
        (inner.op.stateful and not inner.outputs) or inner.op.checks or inner.writes_variables
        for inner in node.walk()
    )


class Inference:
    def __init__(
        self,
        session: Session,
        inputs: dict[str, Tensor],
        outputs: dict[str, Tensor],
        fixed: dict[Tensor, np.ndarray],
    ) -> None:
        self.graph, self.inputs, self.outputs, self.fixed = session.graph, inputs, outputs, fixed
        self.live = live_function([*inputs.values(), *fixed], list(outputs.values()))
        """With the fixed values as its last parameters."""
        cells = [value for value in self.live.captures if isinstance(value, Cell)]
        variables = [cell for cell in cells if cell.is_variable]
        self._variables = {cell: self.graph.get_operation_by_name(cell.name).outputs[0] for cell in variables}
        self.weights = dict(zip(variables, session.snapshot(list(self._variables.values()))))
        self.streams = {cell: cell.start() for cell in cells if cell.start}
        # The check runs in a session of its own, so that the user's stays as it is.
        self.reference = Session(graph=self.graph, config=session._config)
        self.reference.context.store.start_from(session.context.store)

    def settled(self) -> Function:
        """Of the inputs alone, without the branches and the dropout that the fixed values switch off."""
        count = len(self.inputs)
        values = map(Constant, self.fixed.values(), (tensor.dtype for tensor in self.fixed))
        function = straighten(self.live, dict(zip(self.live.params[count:], values)))
        function = pipeline.run(replace(function, params=function.params[:count]), [fold, drop_idle_dropout])
        return drop_unused(function, lambda node: not has_effects(node))

    def require_no_writes(self, function: Function) -> None:
        if node := next((n for n in function.walk() if n.writes_variables and not n.regions), None):
            raise UnsupportedError(
                f"The node '{node.origin.name}' ({node.origin.type}) changes a variable, which this export "
                f"cannot do. {TRAINING_ADVICE[:-1]}",
                node.origin.source,
            )

    def run(
        self,
        arrays: Mapping[str, Any],
        fresh_draws: bool = False,
        weights: Mapping[Cell, np.ndarray] | None = None,
    ) -> Arrays:
        """The graph's own answer."""
        self.restore(weights)
        if not fresh_draws:
            self.reference.context.store.streams.update({c.name: x for c, x in self.streams.items()})
        feeds = {self.inputs[name]: x for name, x in arrays.items()} | self.fixed
        found = self.reference.run(self.outputs, feeds)
        return {name: np.asarray(x, self.outputs[name].dtype.numpy) for name, x in found.items()}

    def restore(self, weights: Mapping[Cell, np.ndarray] | None = None) -> None:
        self.reference.load({self._variables[cell]: x for cell, x in (weights or self.weights).items()})

    def frozen_graph(self) -> Any:
        """The graph behind the export, from which any later graphkit can compile it again."""
        graph_def, cut = self.graph.as_graph_def(), {t.op.name: t for t in self.inputs.values()}
        cut |= {tensor.op.name: tensor for tensor in self.fixed}
        texts = {tensor.op.name: x for tensor, x in self.fixed.items() if tensor.dtype.kind == "S"}
        for node in graph_def.node:
            if node.name in cut and len(cut[node.name].op.outputs) == 1 and node.op != "Placeholder":
                node.CopyFrom(protos.NodeDef(name=node.name, op="Placeholder"))
                node.attr["dtype"].type = cut[node.name].dtype.as_datatype_enum
            if node.name in texts:  # The manifest holds the other fixed values.
                node.CopyFrom(protos.NodeDef(name=node.name, op="Const", attr={"dtype": node.attr["dtype"]}))
                node.attr["value"].tensor.CopyFrom(tensor_proto.array_to_proto(texts[node.name]))
        self.restore()
        kept = [tensor.op.name for tensor in (*self.outputs.values(), *cut.values())]
        return convert_variables_to_constants(self.reference, graph_def, list(dict.fromkeys(kept)))
