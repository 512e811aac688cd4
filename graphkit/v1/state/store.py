"""The variables that `get_variable` has made in a graph, and the rules for sharing them."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import (
    beside,
    executing_eagerly,
    get_default_graph,
    get_users_graph,
    init_scope,
    name_scope,
)
from graphkit.graph.keys import GraphKeys
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export, export_value
from graphkit.v1.state import initializers, partitions, variables
from graphkit.v1.state.collections import collecting_graph
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization


class _ReuseMode(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = export_value("AUTO_REUSE", _ReuseMode.AUTO_REUSE)
STORE_KEY = export_value("python.ops.variable_scope._VARSTORE_KEY", ("__variable_store",))


def _refusal(name: str, problem: str) -> ValueError:
    return ValueError(f"Variable {name} {problem} (at {user_line()})")


def _default_initializer(name: str, dtype: DType) -> initializers.Initializer:
    if dtype.kind not in "fiubS":
        raise _refusal(name, f"of dtype {dtype.name} needs an initializer")
    return initializers.GlorotUniform() if dtype.is_floating else initializers.Zeros()


def _accepts(function: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _shared(known: dict[str, Any], name: str, reuse: Any, shape: TensorShape, dtype: DType) -> Any:
    """The variable to reuse, or None if a new one is to be made."""
    found = known.get(name)
    if found is None:
        if reuse is True:
            raise _refusal(
                name,
                "does not exist, or was not created with tf.get_variable(). "
                "To make it when it is missing, open the scope with reuse=tf.AUTO_REUSE",
            )
        return None
    if reuse is False:
        first = next(iter(found)) if isinstance(found, PartitionedVariable) else found
        origin = f" It was made at {first.op.source}." if isinstance(first, Variable) else ""
        raise _refusal(
            name,
            f"already exists, disallowed.{origin} To share it, set reuse=True or reuse=tf.AUTO_REUSE",
        )
    if not shape.is_compatible_with(found.shape):
        raise _refusal(name, f"has the shape {found.shape}, and cannot be shared with the shape {shape}")
    if dtype != found.dtype:
        raise _refusal(name, f"has the dtype {found.dtype.name}, and cannot be shared as {dtype.name}")
    return found


@export("python.ops.variable_scope._VariableStore")
class VariableStore:
    """Variables by their full names."""

    def __init__(self) -> None:
        self._vars: dict[str, Any] = {}
        self._partitioned_vars: dict[str, PartitionedVariable] = {}
        self._store_eager_variables = False

    def _keep(self, known: dict[str, Any], name: str, variable: Any) -> None:
        """An eager variable must be freed with its last user, unless the program has asked for a store."""
        if self._store_eager_variables or not executing_eagerly():
            known[name] = variable

    def get_variable(
        self, name: str, *args: Any, custom_getter: Callable[..., Any] | None = None, **options: Any
    ) -> Any:
        """Make or share a variable, by way of `custom_getter(getter, name, ...)` if there is one."""
        if args:
            options = inspect.signature(self._get).bind(name, *args, **options).arguments
            del options["name"]
        if executing_eagerly():
            if options.get("reuse") and not self._store_eager_variables:
                raise RuntimeError(
                    f"Eager execution shares variables only inside an EagerVariableStore (at {user_line()})"
                )
            options |= {"use_resource": True, "reuse": self._store_eager_variables and AUTO_REUSE}
        if custom_getter is None:
            return self._get(name, **options)
        if not callable(custom_getter):
            raise ValueError(f"custom_getter must be callable, not {custom_getter!r} (at {user_line()})")
        if not _accepts(custom_getter, getter=self._get, name=name, **options):
            options.pop("constraint", None)  # Getters older than this parameter still work.
        return custom_getter(getter=self._get, name=name, **options)

    def _get(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        initializer: Any = None,
        regularizer: Callable[..., Any] | None = None,
        reuse: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        validate_shape: bool = True,
        use_resource: bool | None = None,
        constraint: Callable[..., Any] | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
    ) -> Any:
        options = {
            "regularizer": regularizer,
            "trainable": trainable,
            "collections": collections,
            "caching_device": caching_device,
            "validate_shape": validate_shape,
            "use_resource": variables.resource_variables_enabled() if use_resource is None else use_resource,
            "constraint": constraint,
            "synchronization": synchronization,
            "aggregation": aggregation,
        }
        shape, dtype = TensorShape(shape), as_dtype(dtype).base_dtype
        if (partitioner is not None and shape.rank != 0) or (
            reuse is True and name in self._partitioned_vars
        ):
            with name_scope(None):
                return self._partitioned(name, shape, dtype, initializer, reuse, partitioner, options)
        if f"{name}/part_0" in self._vars:
            raise _refusal(name, "was made with a partitioner, but none is given now")
        return self._single(name, shape, dtype, initializer, reuse, None, **options)

    def _single(
        self,
        name: str,
        shape: TensorShape,
        dtype: DType,
        initializer: Any,
        reuse: Any,
        partition_info: Any,
        regularizer: Callable[..., Any] | None,
        **options: Any,
    ) -> Any:
        if shape.rank is not None and initializer is not None and not callable(initializer):
            raise _refusal(name, "takes its shape from its initial value, so do not specify a shape")
        if (found := _shared(self._vars, name, reuse, shape, dtype)) is not None:
            return found
        initial = _default_initializer(name, dtype) if initializer is None else initializer
        if inspect.isclass(initial):
            initial = initial()
        if callable(initial) and shape.is_fully_defined():
            initial = functools.partial(initial, shape.as_list(), dtype=dtype, partition_info=partition_info)
            options["dtype"] = dtype
        elif callable(initial) and not _accepts(initial):
            raise _refusal(name, f"is new, so its shape must be fully defined, but is {shape}")
        variable = Variable(initial, name=name, **options)
        self._keep(self._vars, name, variable)
        if self._store_eager_variables and not getattr(variable, "_in_graph_mode", True):
            keys = options["collections"] or [GraphKeys.GLOBAL_VARIABLES]
            keys = [key for key in keys if key != GraphKeys.GLOBAL_STEP]  # The variable has joined that one.
            collecting_graph().add_to_collections(
                keys + [GraphKeys.TRAINABLE_VARIABLES] * variable.trainable, variable
            )
        if regularizer:
            with beside(variable), name_scope(f"{name}/Regularizer/"), init_scope():
                loss = regularizer(variable)
            if loss is not None:
                get_users_graph().add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
        return variable

    def _partitioned(
        self,
        name: str,
        shape: TensorShape,
        dtype: DType,
        initializer: Any,
        reuse: Any,
        partitioner: Any,
        options: dict[str, Any],
    ) -> PartitionedVariable:
        if name in self._vars:
            raise _refusal(name, "was made without a partitioner, but one is given now")
        from_value = initializer is not None and not callable(initializer)
        if from_value:
            with init_scope():
                initializer = convert_to_tensor(initializer, preferred_dtype=dtype)
            shape, dtype = shape.merge_with(initializer.shape), initializer.dtype
        counts = partitioner and partitions.call_partitioner(partitioner, shape, dtype)
        if (found := _shared(self._partitioned_vars, name, reuse, shape, dtype)) is not None:
            if counts and counts != found._get_partitions():
                raise _refusal(name, f"is cut as {found._get_partitions()}, and cannot be shared as {counts}")
            return found
        whole, parts = shape.as_list(), []
        for i, (offset, sizes) in enumerate(partitions.parts_of(whole, counts)):
            part_name, info = f"{name}/part_{i}", partitions.PartitionInfo(whole, offset)
            initial, part_shape = initializer, TensorShape(sizes)
            if from_value:
                with name_scope(f"{part_name}/PartitionedInitializer"), init_scope():
                    initial, part_shape = raw.Slice(initializer, offset, sizes), TensorShape(None)
            parts.append(self._single(part_name, part_shape, dtype, initial, reuse, info, **options))
            parts[-1]._set_save_slice_info(Variable.SaveSliceInfo(name, whole, offset, sizes))
        variable = PartitionedVariable(name, shape, dtype, parts, counts)
        self._keep(self._partitioned_vars, name, variable)
        return variable


def _held(key: Any) -> list[Any]:
    graph = get_default_graph()
    return (graph.eager or graph).get_collection_ref(key)


def kept_in_graph(key: Any, make: Callable[[], Any]) -> Any:
    """The one member of a collection of the default graph, made on first use."""
    held = _held(key)
    if not held:
        held.append(make())
    return held[0]


@export("python.ops.variable_scope._get_default_variable_store")
def default_store() -> VariableStore:
    return kept_in_graph(STORE_KEY, VariableStore)


@export("python.ops.variable_scope.with_variable_store")
@contextlib.contextmanager
def with_variable_store(store: VariableStore) -> Iterator[None]:
    held = _held(STORE_KEY)
    before, held[:] = held[:], [store]
    try:
        yield
    finally:
        held[:] = before


@export("contrib.eager.EagerVariableStore")
class EagerVariableStore:
    """While it is the default, eager code's `get_variable` gives one variable for one name."""

    def __init__(self, store: VariableStore | None = None) -> None:
        if store is not None and not store._store_eager_variables:
            raise ValueError(f"This store does not hold eager variables (at {user_line()})")
        self._store = store or VariableStore()
        self._store._store_eager_variables = True

    def as_default(self) -> contextlib.AbstractContextManager[None]:
        return with_variable_store(self._store)

    def variables(self) -> list[Variable]:
        return sorted(self._store._vars.values(), key=lambda variable: variable.name)

    def trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if variable.trainable]

    def non_trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if not variable.trainable]

    def copy(self) -> EagerVariableStore:
        """A store of new variables, with the names and the present values of these."""
        twin = EagerVariableStore()
        for key, old in self._store._vars.items():
            twin._store._vars[key] = variables.ResourceVariable(
                old.read_value(), old.trainable, name=old.op.name
            )
        return twin
