"""Functions over the Keras session, gradients and control flow."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.composite import SparseTensor
from graphkit.graph.graph import graph_of
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.backend.values import public
from graphkit.v1.layers import backend as state
from graphkit.v1.state import assignments
from graphkit.v1.tensors import arrays, control_flow, functional, graphs, host, indexing
from graphkit.v1.tensors import gradients as autodiff

_SESSION_ARGUMENTS = {"feed_dict", "fetches", "options", "run_metadata"}


@export("python.keras.backend.GraphExecutionFunction")
class Function:
    """Feeds `inputs`, runs `updates` and gives the values of `outputs`, in the Keras session."""

    def __init__(
        self, inputs: Any, outputs: Any, updates: Any = None, name: Any = None, **session_kwargs: Any
    ) -> None:
        if unknown := session_kwargs.keys() - _SESSION_ARGUMENTS:
            raise ValueError(f"A Keras function cannot pass {sorted(unknown)} to Session.run")
        if not isinstance(updates or [], (list, tuple)):
            raise TypeError(f"`updates` must be a list or a tuple, got {type(updates).__name__}")
        self.name = name
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        self._structure = outputs
        self._graph = state.symbolic_graph_of(self.outputs + self.inputs)
        with self._graph.as_default():
            if self._graph.eager is not None:  # The phase is 0 to the caller, and a placeholder in the graph.
                self.inputs = [state.learning_phase() if isinstance(x, int) else x for x in self.inputs]
            writes = [
                assignments.assign(*item) if isinstance(item, tuple) else item for item in updates or []
            ]
            self.updates_op = control_flow.group(*writes)
        self._anchor = [self.updates_op]
        self.feed_dict = session_kwargs.get("feed_dict") or {}
        self.fetches = nest.flatten(session_kwargs.get("fetches") or [])
        self.fetch_callbacks: dict[Any, Any] = {}
        self.run_options, self.run_metadata = map(session_kwargs.get, ("options", "run_metadata"))

    def feeds(self, values: list[Any], session: Any) -> dict[Any, Any]:
        """The `feed_dict` for a value of each input."""
        feeds = dict(self.feed_dict)
        for tensor, value in zip(self.inputs, values):
            if type(value) is not np.ndarray:
                if value is None or isinstance(tensor, int):  # A learning phase that was set is no tensor.
                    continue
                value = fed_value(tensor, value, session)
            feeds[tensor] = value
        return feeds

    def run(self, values: list[Any]) -> list[Any]:
        """The flat outputs for flat inputs."""
        session = state.get_session(self._anchor)
        fetches = [self.updates_op, *self.outputs, *self.fetches]
        _, *results = session.run(fetches, self.feeds(values, session), self.run_options, self.run_metadata)
        for fetch, result in zip(self.fetches, results[len(self.outputs) :]):
            if fetch in self.fetch_callbacks:
                self.fetch_callbacks[fetch](result)
        return results[: len(self.outputs)]

    def __call__(self, inputs: Any) -> Any:
        is_flat = isinstance(inputs, (list, tuple)) and len(inputs) == len(self.inputs)
        values = list(inputs) if is_flat else nest.flatten(inputs)
        if len(values) > len(self.inputs) and isinstance(values[-1], int):
            values.pop()  # A learning phase that this function does not take.
        if len(values) > len(self.inputs):
            raise ValueError(f"The function takes {len(self.inputs)} inputs, but was given {len(values)}")
        return nest.pack_sequence_as(self._structure, self.run(values))


def fed_value(tensor: Any, value: Any, session: Any) -> Any:
    if graphs.is_tensor(value):
        return state.value_of(value) if state.has_value(value) else session.run(value)
    if not hasattr(value, "tocoo"):
        return value
    if not isinstance(tensor, SparseTensor):
        return value.toarray()
    matrix = value.tocoo()
    return np.stack([matrix.row, matrix.col], 1), matrix.data, matrix.shape


@public
def function(inputs: Any, outputs: Any, updates: Any = None, name: Any = None, **kwargs: Any) -> Function:
    return Function(inputs, outputs, updates, name, **kwargs)


@public
def gradients(loss: Any, variables: Any) -> list[Any]:
    return autodiff.gradients(loss, variables)


@public
def stop_gradient(variables: Any) -> Any:
    if isinstance(variables, (list, tuple)):
        return [arrays.stop_gradient(x) for x in variables]
    return arrays.stop_gradient(variables)


@public
def print_tensor(x: Any, message: str = "") -> Tensor:
    with graph_of([x]).control_dependencies([host.print(message, x, output_stream=sys.stdout)]):
        return arrays.identity(x)


@public
def switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    condition = arrays.cast(condition, dtypes.bool)
    first, second = (x if callable(x) else lambda x=x: x for x in (then_expression, else_expression))
    if not condition.spec.rank:
        return control_flow.cond(condition, first, second)
    chosen = arrays.identity(first())
    missing = len(chosen.shape) - condition.spec.rank
    if missing < 0:
        raise ValueError(f"The condition has shape {condition.shape}, of higher rank than {chosen.shape}")
    return indexing.where_v2(condition[(..., *[None] * missing)], chosen, second())


@public
def in_test_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return state.in_train_phase(alt, x, training)


@public
def map_fn(fn: Any, elems: Any, name: Any = None, dtype: Any = None) -> Any:
    return functional.map_fn(fn, elems, dtype, name=name)


@public
def foldl(fn: Any, elems: Any, initializer: Any = None, name: Any = None) -> Any:
    return functional.foldl(fn, elems, initializer, name=name)


@public
def foldr(fn: Any, elems: Any, initializer: Any = None, name: Any = None) -> Any:
    return functional.foldr(fn, elems, initializer, name=name)
