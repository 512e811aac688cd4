"""A function is traced into a graph of its own, which each call copies."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.compiler.prune import Live
from graphkit.formats import protos
from graphkit.graph import errors, nest, shapes
from graphkit.graph.build import raw
from graphkit.graph.composite import Composite
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.dtypes import resource
from graphkit.graph.graph import Graph, get_default_graph, graph_of
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.api import export
from graphkit.v1.saving.saved_model.signatures import get_tensor_from_tensor_info
from graphkit.v1.state import dependencies
from graphkit.v1.tensors.specs import TensorSpec
from graphkit.v1.tools import copying

_MODULE = "python.eager.wrap_function"
_VARIABLE_NODES = ("_variable", "_snapshot", "_initializer_op", "_initial_value")


@export("python.ops.op_selector.UnliftableError")
class UnliftableError(ValueError):
    """A function needs a placeholder that is not among its inputs."""


def _tensors(structure: Any) -> list[Any]:
    return [
        x
        for leaf in nest.flatten(structure)
        for x in (leaf.parts() if isinstance(leaf, Composite) else [leaf])
    ]


def _is_state(op: Operation) -> bool:
    """Variables, tables, queues and iterators exist once, however many calls use them."""
    if not op.outputs or op.type.startswith("Placeholder"):
        return False
    return variable_behind(op.outputs[0]) is not None or (
        op.outputs[0].dtype is resource and not op.built.inputs
    )


class FunctionGraph(Graph):
    building_function = True

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.outer_graph = name, get_default_graph()
        self.seed = self.outer_graph.seed
        self.variables: list[Any] = []
        self._captures: dict[Tensor, Tensor] = {}  # From the outer graph's to their stand-ins here.
        self._state = copying.Copier(self.outer_graph, lambda name: name, self._refuse)

    @staticmethod
    def _refuse(item: Any) -> Any:
        raise AssertionError(f"'{item.name}' was not copied before its use")

    def reach(self, tensor: Tensor) -> Tensor:
        if tensor.graph is self.outer_graph:
            if tensor not in self._captures:
                with self.control_dependencies(None), self.name_scope(None):
                    self._captures[tensor] = self._stand_in(tensor)
                self._state.note(self._captures[tensor].op, tensor.op, [tensor])
            tensor = self._captures[tensor]
        return super().reach(tensor)

    def _stand_in(self, tensor: Tensor) -> Tensor:
        op, variable = tensor.op.built, variable_behind(tensor)
        if variable is not None and variable is not tensor:
            variable = self.reach(variable)
            return self.add("Identity", [variable], {}, f"{variable.op.name}/read").outputs[0]
        if op.type in ("Const", "VariableV2"):
            return self.add(op.type, [], op.attrs, "captured").outputs[0]
        return self.add(
            "Placeholder", [], {"dtype": tensor.dtype, "shape": tensor.spec.shape}, "captured"
        ).outputs[0]

    def lift(self, wanted: Sequence[Any]) -> list[Any]:
        """The same in the outer graph, where it is made once."""
        state = self._state
        with self.outer_graph.as_default(), self.outer_graph.control_dependencies(None):
            for op in copying.in_order(wanted, lambda item: getattr(item, "op", item) not in state.ops):
                state.copy(op)
        return [state.tensors[item] if isinstance(item, Tensor) else state.ops[item] for item in wanted]

    def require_fed(self, wanted: Sequence[Any], feeds: Sequence[Tensor], what: str) -> None:
        try:
            with contextlib.suppress(errors.UnsupportedError):  # It is raised by the run that needs the op.
                Live(wanted, [*feeds, *self._captures.values()])
        except errors.InvalidArgumentError as error:
            raise UnliftableError(
                f"{what} depends on the placeholder '{error.op.name}', which it is not given"
            ) from None

    def lift_variables(self, initializer: Operation | None = None) -> None:
        """Moves the Variable objects to the outer graph. `initializer`, of that graph, replaces their own."""
        keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES
        for key in keys:
            for variable in self.get_collection(key):
                if variable.graph is self:
                    self._lift_variable(variable, initializer if key == keys[0] else None)
                self.outer_graph.add_to_collection(key, variable)

    def _lift_variable(self, variable: Any, initializer: Operation | None) -> None:
        if initializer is not None:
            variable._initializer_op = variable._initial_value = None
        nodes = {field: node for field in _VARIABLE_NODES if (node := getattr(variable, field)) is not None}
        self.require_fed(list(nodes.values()), [], f"The initial value of '{variable.name}'")
        vars(variable).update(
            {"_initializer_op": initializer}, **dict(zip(nodes, self.lift(list(nodes.values()))))
        )
        dependencies.register(variable._variable, variable)
        self.variables.append(variable)

    def call(self, name: str, given: dict[Tensor, Tensor], wanted: Sequence[Any]) -> list[Any]:
        """Copies what is wanted into the graph of the arguments."""
        graph = graph_of(given.values())
        with graph.as_default(), graph.name_scope(name) as scope:
            outside = lambda item: graph.reach(self.lift([item])[0]) if isinstance(item, Tensor) else None
            copier = copying.Copier(graph, lambda inner: scope + inner, outside)
            for feed, value in given.items():
                copier.replace(feed, value)
            kept = set(self._captures.values())

            def is_copied(item: Any) -> bool:
                op = getattr(item, "op", item)
                is_given = item in copier.tensors or (
                    op.type.startswith("Placeholder") and op.outputs[0] in given
                )
                return not (is_given or item in kept or _is_state(op))

            for op in copying.in_order(wanted, is_copied):
                copier.copy(op)
            return [
                copier.tensor(x) if isinstance(x, Tensor) else copier.ops.get(x) or raw.NoOp() for x in wanted
            ]


@export(f"{_MODULE}.WrappedFunction")
class WrappedFunction:
    def __init__(
        self, graph: FunctionGraph, inputs: Sequence[Tensor], structured_outputs: Any, name: str
    ) -> None:
        self.graph, self.inputs, self.name, self._fetches = graph, list(inputs), name, structured_outputs
        self.outputs = [x for x in _tensors(structured_outputs) if isinstance(x, Tensor)]
        self.structured_outputs = nest.map_structure(
            lambda x: None if isinstance(x, Operation) else x, structured_outputs
        )
        self._effects = [x for x in _tensors(structured_outputs) if isinstance(x, Operation)]
        self.keywords, self.positional = [tensor.op.name for tensor in inputs], len(inputs)
        self.structured_input_signature: Any = tuple(map(TensorSpec.from_tensor, inputs)), {}
        graph.require_fed([*self.outputs, *self._effects], inputs, f"The function '{name}'")

    @property
    def variables(self) -> tuple[Any, ...]:
        return tuple(self.graph.variables)

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def output_shapes(self) -> Any:
        return nest.map_structure(lambda x: getattr(x, "shape", None), self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_structure(lambda x: getattr(x, "dtype", None), self.structured_outputs)

    def _arguments(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Tensor, Tensor]:
        args = _tensors(list(args))
        if len(args) > self.positional or kwargs.keys() != set(self.keywords[len(args) :]):
            raise TypeError(
                f"'{self.name}' takes {self.keywords}, at most {self.positional} by position, but got "
                f"{len(args)} by position and {sorted(kwargs)} by name"
            )
        given = {}
        for feed, key, value in zip(
            self.inputs, self.keywords, [*args, *map(kwargs.get, self.keywords[len(args) :])]
        ):
            given[feed] = tensor = convert_to_tensor(value, None if is_symbolic(value) else feed.dtype)
            if tensor.dtype != feed.dtype or not shapes.compatible(tensor.spec.shape, feed.spec.shape):
                raise ValueError(
                    f"The argument '{key}' of '{self.name}' must be like {feed!r}, not {tensor!r}"
                )
        return given

    def _results(self, given: dict[Tensor, Tensor]) -> list[Any]:
        found = self.graph.call(self.name, given, [*self._effects, *self.outputs])
        with graph_of(found).as_default() as graph, graph.control_dependencies(found[: len(self._effects)]):
            if not self.outputs:
                return [raw.NoOp(name=self.name)]
            return [raw.Identity(tensor, name=self.name) for tensor in found[len(self._effects) :]]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The fetched ops run with the outputs. Without outputs, it gives an op that runs them."""
        found = self._results(self._arguments(args, kwargs))
        if not self.outputs and found:
            return found[0]
        results = iter(found)

        def result(leaf: Any) -> Any:
            if isinstance(leaf, Composite):
                return leaf.with_parts([next(results) for _ in leaf.parts()])
            return None if leaf is None else next(results)

        return nest.map_structure(result, self.structured_outputs)

    def _element(self, item: Any) -> Any:
        if isinstance(item, protos.TensorInfo):
            is_op = item.name and ":" not in item.name
            return self._element(item.name) if is_op else get_tensor_from_tensor_info(item, self.graph)
        return item if isinstance(item, Composite) else self.graph.as_graph_element(item)

    def prune(
        self, feeds: Any, fetches: Any, name: str | None = None, input_signature: Any = None
    ) -> WrappedFunction:
        """The function from some of the graph's tensors to others. Each may be given by its name."""
        inputs = _tensors([self._element(feed) for feed in nest.flatten(feeds)])
        if not all(isinstance(feed, Tensor) for feed in inputs):
            raise ValueError(f"Only tensors can be fed, and their names look like 'x:0', unlike in {feeds}")
        pruned = type(self)(self.graph, inputs, nest.map_structure(self._element, fetches), name or "pruned")
        pruned.structured_input_signature = input_signature
        return pruned


def trace(
    fn: Callable[..., Any],
    signature: Sequence[Any],
    name: str,
    graph_class: type[FunctionGraph] = FunctionGraph,
    function_class: type[WrappedFunction] = WrappedFunction,
) -> WrappedFunction:
    """Its variables are still in its own graph."""
    graph = graph_class(name)
    inputs: list[Tensor] = []

    def argument(spec: Any) -> Any:
        if not isinstance(spec, TensorSpec):
            return spec
        inputs.append(
            raw.Placeholder(dtype=spec.dtype, shape=spec.shape.plain, name=spec.name or f"args_{len(inputs)}")
        )
        return inputs[-1]

    def result(value: Any) -> Any:
        if isinstance(value, Operation):
            with graph.control_dependencies([value]):
                return raw.Identity(constant(0))
        return value if value is None or isinstance(value, Composite) else raw.Identity(value)

    if graph.outer_graph.building_function:
        raise errors.UnsupportedError(
            "A function cannot be wrapped, nor a model loaded, inside wrap_function"
        )
    graph.outer_graph.traced_into = graph
    try:
        with graph.as_default():
            outputs = nest.map_structure(result, fn(*nest.map_structure(argument, list(signature))))
    finally:
        graph.outer_graph.traced_into = None
    return function_class(graph, inputs, outputs, name)
