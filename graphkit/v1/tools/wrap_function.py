"""`tf.wrap_function`. Under eager execution, the variables and tables of the traced graph get eager twins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphkit.eager.functions import Traced
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import executing_eagerly
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.saving.graphs import import_graph_def
from graphkit.v1.state.eager_variables import EagerVariable
from graphkit.v1.tools.wrapping import FunctionGraph, WrappedFunction, trace


class _EagerlyCalledGraph(FunctionGraph):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._twins: dict[Tensor, Tensor] = {}

    @cached_property
    def _session(self) -> Session:
        """It computes the initial values, and keeps the tables."""
        return Session(graph=self)

    def reach(self, tensor: Tensor) -> Tensor:
        if not tensor.is_eager:
            return super().reach(tensor)
        if tensor not in self._captures:
            with self.control_dependencies(None), self.name_scope(None):
                inner = self._captures[tensor] = self._stand_in(tensor)
            self._twins[inner] = tensor
        return super().reach(self._captures[tensor])

    def _stand_in(self, tensor: Tensor) -> Tensor:
        kind = "Placeholder"
        attrs: dict[str, Any] = {"dtype": tensor.dtype, "shape": tensor.spec.shape}
        if isinstance(tensor, Handle):
            kind = "VariableV2"
            self.variables.append(tensor.owner())
        elif tensor.dtype.kind != "O":
            kind, attrs = "Const", {"dtype": tensor.dtype, "value": np.asarray(tensor)}
        return self.add(kind, [], attrs, "captured").outputs[0]

    def lift(self, wanted: Sequence[Any]) -> list[Any]:
        return [self._twin(tensor) for tensor in wanted]

    def _twin(self, tensor: Tensor) -> Tensor:
        variable = variable_behind(tensor)
        state = tensor if variable is None else variable
        if state not in self._twins:
            if variable is not None:
                raise UnsupportedError(f"Eager code cannot use '{state.name}', which no collection lists")
            self._twins[state] = EagerTensor.holding(self._session.run(state), state.dtype)
        return self._twins[state]

    def lift_variables(self, initializer: Operation | None = None) -> None:
        keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES
        made = list(dict.fromkeys(v for key in keys for v in self.get_collection(key) if v.graph is self))
        for variable in made:
            self.require_fed([variable.initializer], [], f"The initial value of '{variable.name}'")
        if made:
            self._session.run([variable.initializer for variable in made])
        for variable in made:
            node = variable._ref()
            value = constant(self._session.snapshot([node])[0], node.dtype)
            self._session.context.store.drop(node.op.name)
            # The program may hold the object, so that itself becomes the eager variable.
            settings = {"name": f"{node.op.name}/", "constraint": variable.constraint}
            variable.__dict__ = vars(EagerVariable(value, variable.trainable, **settings))
            variable.__class__ = EagerVariable
            variable._register()
            self._twins[node] = variable._ref()
        self.variables += made


class _EagerlyCalledFunction(WrappedFunction):
    @cached_property
    def _traced(self) -> Traced:
        def build(params: list[Tensor]) -> tuple[list[Tensor], list[Operation]]:
            found = self._results(dict(zip(self.inputs, params)))
            return (found, []) if self.outputs else ([], found)

        return Traced(self.name, build, [x.spec for x in self.inputs], is_function=True)

    def _results(self, given: dict[Tensor, Any]) -> list[Any]:
        if not executing_eagerly():
            return super()._results(given)
        return self._traced(list(given.values()))


@export("wrap_function")
def wrap_function(
    fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None
) -> WrappedFunction:
    """Calls `fn` once, on a placeholder for each TensorSpec. Its variables join the default graph."""
    classes = (_EagerlyCalledGraph, _EagerlyCalledFunction) if executing_eagerly() else ()
    wrapped = trace(fn, signature, f"wrapped_function_{name}" if name else "wrapped_function", *classes)
    wrapped.graph.lift_variables()
    return wrapped


@export("python.eager.wrap_function.function_from_graph_def")
def function_from_graph_def(graph_def: Any, inputs: Any, outputs: Any) -> WrappedFunction:
    return wrap_function(lambda: import_graph_def(graph_def, name=""), []).prune(inputs, outputs)
