"""`tf.saved_model.load_v2` under eager execution: signatures to call, on eager variables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from graphkit.eager.functions import Traced
from graphkit.eager.graph import EAGER
from graphkit.eager.tensors import EagerTensor
from graphkit.formats import protos
from graphkit.graph import nest, shapes
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.dtypes import resource
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.runtime.session import Session
from graphkit.v1.saving.objects import AutoTrackable
from graphkit.v1.saving.saved_model import loader
from graphkit.v1.state.eager_variables import EagerVariable
from graphkit.v1.tensors.arrays import identity
from graphkit.v1.tensors.specs import TensorSpec
from graphkit.v1.tools import copying

LAYOUT = "saved_objects"
"""The variable that holds the graph of objects, in a model that `tf.saved_model.save` wrote here."""


class LoadedFunction:
    """From some tensors of the stored graph to others."""

    def __init__(self, model: EagerModel, inputs: dict[str, Tensor], outputs: Any) -> None:
        self._model, self.input_names, self._feeds, self._fetches = model, list(inputs), inputs, outputs
        specs = {name: TensorSpec(x.shape, x.dtype, name) for name, x in inputs.items()}
        self.structured_input_signature: Any = (), specs

    def _build(self, given: Sequence[Tensor]) -> list[Tensor]:
        """Its ops again, in the default graph."""
        graph, wanted, fed = get_default_graph(), nest.flatten(self._fetches), set(self._feeds.values())
        outside = lambda x: graph.reach(self._model._state(x)) if isinstance(x, Tensor) else None
        copier = copying.Copier(graph, graph.unique_name, outside)
        for feed, value in zip(self._feeds.values(), given):
            copier.replace(feed, graph.reach(value))
        for op in copying.in_order(wanted, lambda x: x not in fed and not _is_state(getattr(x, "op", x))):
            if op.type == "Placeholder" and op.outputs[0] not in fed:
                raise ValueError(f"The outputs need '{op.name}', which is no input (at {user_line()})")
            copier.copy(op)
        return [identity(copier.tensor(x)) for x in wanted]

    @cached_property
    def _traced(self) -> Traced:
        def build(params: list[Tensor]) -> tuple[list[Tensor], list[Operation]]:
            return self._build(params), []

        with EAGER.as_default():
            return Traced("signature", build, [x.spec for x in self._feeds.values()], is_function=True)

    graph = property(lambda self: self._traced.graph)
    inputs = property(lambda self: self._traced.template.params[: len(self._feeds)])
    outputs = property(lambda self: self._traced.template.results)
    structured_outputs = property(lambda self: nest.pack_sequence_as(self._fetches, self.outputs))
    output_shapes = property(lambda self: nest.map_structure(lambda x: x.shape, self._fetches))
    output_dtypes = property(lambda self: nest.map_structure(lambda x: x.dtype.base_dtype, self._fetches))
    variables = property(lambda self: tuple(handle.owner() for handle in self._traced.handles))
    trainable_variables = property(lambda self: tuple(x for x in self.variables if x.trainable))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        names = self.input_names
        if len(args) > len(names) or kwargs.keys() != set(names[len(args) :]):
            raise TypeError(
                f"This function takes {names}, but got {len(args)} arguments by position and "
                f"{sorted(kwargs)} by name (at {user_line()})"
            )
        given = dict(zip(names, args)) | kwargs
        tensors = [convert_to_tensor(given[name], x.dtype.base_dtype) for name, x in self._feeds.items()]
        for name, tensor in zip(names, tensors):
            if not shapes.compatible(tensor.spec.shape, self._feeds[name].spec.shape):
                raise ValueError(
                    f"'{name}' must have the shape {self._feeds[name].shape}, not {tensor.shape} "
                    f"(at {user_line()})"
                )
        found = self._traced(tensors) if get_default_graph().is_eager else self._build(tensors)  # type: ignore[arg-type]
        return nest.pack_sequence_as(self._fetches, found)


def _is_state(op: Operation) -> bool:
    return bool(op.outputs) and (
        variable_behind(op.outputs[0]) is op.outputs[0]
        or (op.outputs[0].dtype is resource and not op.built.inputs)
    )


class EagerModel(AutoTrackable):
    """It is restored in a session of its own, which then only keeps its tables."""

    def __init__(self, source: loader.SavedModelLoader, described: Any) -> None:
        graph = Graph()
        session = Session(graph=graph, config=protos.ConfigProto(allow_soft_placement=True))
        vars(self).update(graph=graph, _session=session, _known={})
        with graph.as_default():
            source.load(session, described.meta_info_def.tags, clear_devices=True)
            if loader.get_init_op(described) is None:
                local = [x.initializer for x in graph.get_collection(GraphKeys.LOCAL_VARIABLES)]
                session.run(local + graph.get_collection(GraphKeys.TABLE_INITIALIZERS))
        trained = {x._ref() for x in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)}
        self.variables = []
        for op in graph.get_operations():
            if (
                op.built.type == "VariableV2"
                and op.name != LAYOUT
                and session.is_initialized(x := op.outputs[0])
            ):
                with EAGER.as_default():
                    value = constant(session.snapshot([x])[0], x.dtype.base_dtype)
                    self.variables.append(EagerVariable(value, x in trained, name=f"{op.name}/"))
                self._known[x.op.name] = self.variables[-1]._ref
                session.context.store.drop(op.name)
        self.tensorflow_version = described.meta_info_def.tensorflow_version
        self.tensorflow_git_version = described.meta_info_def.tensorflow_git_version
        self._has_objects = described.HasField("object_graph_def") or LAYOUT in graph._nodes
        keys = sorted(key for key in described.signature_def if not key.startswith("__saved_model_"))
        self.signatures = MappingProxyType(
            {key: self._signature(key, described.signature_def[key]) for key in keys}
        )

    def _signature(self, key: str, stored: Any) -> LoadedFunction:
        if not all(x.name for x in (*stored.inputs.values(), *stored.outputs.values())):
            raise UnsupportedError(f"The signature '{key}' has a sparse tensor, which load_v2 cannot take")
        inputs, outputs = (
            {name: self.graph.get_tensor_by_name(side[name].name) for name in sorted(side)}
            for side in (stored.inputs, stored.outputs)
        )
        return LoadedFunction(self, inputs, outputs)

    def _state(self, tensor: Tensor) -> Tensor:
        """The eager tensor for a variable or a table of the stored graph."""
        if tensor.op.name not in self._known:
            held = EagerTensor.holding(self._session.run(tensor), tensor.dtype)  # Raises for a variable.
            self._known[tensor.op.name] = lambda: held
        return self._known[tensor.op.name]()

    def prune(self, feeds: Any, fetches: Any, name: str | None = None) -> LoadedFunction:
        inputs = [self.graph.as_graph_element(x, allow_operation=False) for x in nest.flatten(feeds)]
        outputs = nest.map_structure(lambda x: self.graph.as_graph_element(x, allow_operation=False), fetches)
        return LoadedFunction(self, {x.op.name: x for x in inputs}, outputs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError("Of a saved object graphkit loads only the signatures; call one of those")

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and vars(self).get("_has_objects"):
            raise UnsupportedError(f"Of a saved object graphkit loads only the signatures, and not '{name}'")
        raise AttributeError(f"The loaded model has no attribute '{name}'")
