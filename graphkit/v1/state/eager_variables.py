"""Variables under eager execution. Each has its value from when it is made until it is dropped."""

from __future__ import annotations

import copy
import operator
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.eager.functions import evaluated
from graphkit.eager.graph import EAGER
from graphkit.eager.tensors import Handle, Numeric, shown
from graphkit.graph import shapes
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.state.collections import collecting_graph
from graphkit.v1.state.trackable import watchers
from graphkit.v1.state.variables import ResourceVariable


class EagerVariable(Numeric, ResourceVariable):
    """Its names need not be unique. In a function's graph it is a node of that graph."""

    is_eager = True
    _in_graph_mode = False
    _initializer_op = None  # type: ignore[assignment]
    _handle: Handle
    _is_new = False  # Made while a restore waits, which has not looked for it yet.

    def _build(self, initial: Any, name: str | None, dtype: Any, shape: Any, validate_shape: bool) -> None:
        graph = get_default_graph()
        with EAGER.calls.recording([]):
            if callable(initial):
                with EAGER.as_default():
                    initial = convert_to_tensor(initial(), dtype)
            value = evaluated(convert_to_tensor(initial, dtype))
        shape = value.spec.shape if shape is None else shapes.plain(shape)
        if not shapes.compatible(shape, value.spec.shape):
            raise ValueError(
                f"The initial value has the shape {value.shape}, not {shapes.show(shape)} (at {user_line()})"
            )
        name, scope = name or "Variable", graph.blocks.scope
        name = name[:-1] if name.endswith("/") else f"{scope}/{name}" if scope else name
        self._handle = EAGER.variable(name, value, shape)

    def _adopt(self, proto: Any, scope: str | None) -> None:
        raise ValueError(f"An eager variable cannot be made from a variable_def (at {user_line()})")

    def _collect(self, keys: list[str]) -> None:
        """Any other collection would keep the variable for ever."""
        if GraphKeys.GLOBAL_STEP in keys:
            collecting_graph().add_to_collection(GraphKeys.GLOBAL_STEP, self)
        self.graph.add_to_collections([key for key in keys if key != GraphKeys.GLOBAL_STEP], self)

    def _register(self) -> None:
        self._handle.owner = weakref.ref(self)
        self._is_new = bool(watchers)

    def to_proto(self, export_scope: str | None = None) -> Any:
        raise RuntimeError(f"An eager variable has no nodes for a VariableDef (at {user_line()})")

    @property
    def _variable(self) -> Tensor:  # type: ignore[override]
        for watcher in watchers:
            watcher.used(self)
        graph: Any = get_default_graph()
        return self._handle if graph.is_eager or graph.eager is None else graph.capture(self._handle)

    _snapshot = _variable  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return self._handle.name

    @property
    def op(self) -> Operation:
        return self._handle.op

    @property
    def graph(self) -> Graph:
        return get_default_graph()

    @property
    def device(self) -> str:
        return self._handle.device

    @property
    def dtype(self) -> DType:
        return self._handle.dtype

    @property
    def shape(self) -> TensorShape:
        return self._handle.shape

    def set_shape(self, shape: Any) -> None:
        self._handle.set_shape(shape)

    @property
    def _unique_id(self) -> str:  # type: ignore[override]
        return self._handle.cell

    @property
    def initial_value(self) -> Tensor:
        raise RuntimeError(f"An eager variable does not keep its initial value (at {user_line()})")

    def value(self) -> Tensor:
        for watcher in watchers:
            watcher.used(self)
        return get_default_graph().add("Identity", [self._handle], {}, "ReadVariableOp").outputs[0]

    _AsTensor = read_value = initialized_value = value

    def numpy(self) -> Any:
        for watcher in watchers:
            watcher.used(self)
        return self._handle.numpy()

    def eval(self, session: Any = None) -> Any:
        raise RuntimeError(f"An eager variable needs no session: use numpy() (at {user_line()})")

    def load(self, value: Any, session: Any = None) -> None:
        with EAGER.as_default():
            self.assign(value)

    def __bool__(self) -> bool:
        """In a function, Python must not decide by the value that the variable had while that was traced."""
        return bool(self.value())

    def _item(self) -> Any:
        if not get_default_graph().is_eager:
            raise self.value()._no_value("using it as a Python number", "tf.cast")
        return super()._item()

    def __index__(self) -> int:
        return operator.index(self.value())  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (np.asarray(self), self.dtype, self.op.name, self.trainable, self.constraint)

    def __copy__(self) -> EagerVariable:
        return self

    def __deepcopy__(self, memo: Any) -> EagerVariable:
        restore, (value, *rest) = self.__reduce__()
        return restore(value, *map(copy.copy, rest))

    def __repr__(self) -> str:
        head = super().__repr__()
        if not get_default_graph().is_eager:
            return head
        return f"{head[:-1]}, numpy={self._variable._text(shown)}>"  # type: ignore[attr-defined]


def _restored(value: np.ndarray, dtype: DType, name: str, trainable: bool, constraint: Any) -> EagerVariable:
    return EagerVariable(constant(value, dtype), trainable, name=f"{name}/", constraint=constraint)
