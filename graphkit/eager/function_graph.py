"""The graphs that are built in eager mode: those of functions, of Keras models, and of single ops."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.graph.per_graph import VARIABLES
from graphkit.graph.registry import OpDef, Spec
from graphkit.graph.tensor import Operation, Tensor

_numbers = itertools.count()


class FunctionGraph(Graph):
    """Its nodes may use eager tensors and variables, and the variables that are made in it are eager."""

    building_function = True

    def __init__(self, eager: Graph, name: str = "function") -> None:
        super().__init__()
        self.eager, self.outer_graph, self.name, self.seed = eager, eager, name, eager.seed
        self.prefix = f"{name}#{next(_numbers)}/"  # All these graphs keep their state in one store.
        self.captured: dict[EagerTensor, Tensor] = {}
        self.arguments: dict[Tensor, EagerTensor] = {}  # While a call traces it.
        self.is_closed = False

    def add(
        self, kind: str | OpDef, inputs: Sequence[Tensor], attrs: Mapping[str, Any], name: str | None = None
    ) -> Operation:
        if self.is_closed:
            raise TypeError(
                f"A tensor of the function '{self.name}' is used outside it, where it has no value. "
                f"Return it from the function instead (at {user_line()})"
            )
        op = super().add(kind, inputs, attrs, name)
        if op.op_def.stateful:
            op.cell = self.prefix + op.name
        return op

    @contextlib.contextmanager
    def reopened(self) -> Iterator[None]:
        """To add a gradient."""
        with self._lock, self.as_default():
            was_closed, self.is_closed = self.is_closed, False
            try:
                yield
            finally:
                self.is_closed = was_closed

    def parameter(self, spec: Spec, name: str = "x") -> Tensor:
        return self.add("Placeholder", [], {"dtype": spec.dtype, "shape": spec.shape}, name).outputs[0]

    def stand_in(self, tensor: EagerTensor) -> Tensor:
        """A node for a variable or for a value, which does not keep the tensor alive."""
        with self.building(
            scope="", controls=(), region=None, unit=None, devices=(), colocated=(), beside=""
        ):
            if isinstance(tensor, Handle):
                op = self.add("VariableV2", [], tensor.op.attrs, tensor.op.name.lstrip("_-/") or None)
                op.cell, op.device = tensor.cell, tensor.op.device
            elif tensor.dtype.kind == "O":
                op = self.add("Captured", [], {"value": tensor.computed(), "dtype": tensor.dtype})
            else:
                op = self.add("Const", [], {"value": np.asarray(tensor.computed()), "dtype": tensor.dtype})
        return op.outputs[0]

    def capture(self, tensor: Tensor) -> Tensor:
        if not isinstance(tensor, EagerTensor):
            return tensor
        with self._lock:
            if tensor not in self.captured:
                inner = self.captured[tensor] = self.stand_in(tensor)
                if isinstance(tensor, Handle) and (variable := tensor.owner()) is not None:
                    VARIABLES.of(self)[inner] = variable
            return self.captured[tensor]

    def reach(self, tensor: Tensor) -> Tensor:
        return super().reach(self.capture(tensor))

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        obj = self.capture(obj) if isinstance(obj, Tensor) else obj
        return super().as_graph_element(obj, allow_tensor, allow_operation)

    def control_dependencies(
        self, control_inputs: Iterable[Any] | None
    ) -> contextlib.AbstractContextManager[None]:
        """What ran eagerly has happened already."""
        if control_inputs is not None:
            control_inputs = [x for x in control_inputs if x is not None and not isinstance(x, EagerTensor)]
        return super().control_dependencies(control_inputs)

    def colocate_with(
        self, op: Any, ignore_existing: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        node = getattr(op, "op", None)
        if isinstance(node, Operation) and node.graph.is_eager:
            return self.building(devices=(), beside=node.device)
        return super().colocate_with(op, ignore_existing)
