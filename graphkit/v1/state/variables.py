"""The Variable classes."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph import shapes, stacks
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor, register_tensor_conversion_function
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, beside, get_default_graph, graph_of
from graphkit.graph.keys import GraphKeys
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operand, Operation, Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.state import assignments, dependencies
from graphkit.v1.state.save_slices import SaveSliceInfo, inside, outside


@export("VariableSynchronization")
class VariableSynchronization(enum.Enum):
    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


@export("VariableAggregation", "compat.v2.VariableAggregation")
class VariableAggregation(enum.Enum):
    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3
    ONLY_FIRST_TOWER = 3


@export("python.ops.variables.validate_synchronization_aggregation_trainable")
def validate_synchronization_aggregation_trainable(
    synchronization: Any, aggregation: Any, trainable: bool | None, name: str | None
) -> tuple[VariableSynchronization, VariableAggregation, bool]:
    """The three settings with their defaults filled in."""
    synchronization = VariableSynchronization(synchronization or 0)
    if trainable is None:
        trainable = synchronization is not VariableSynchronization.ON_READ
    return synchronization, VariableAggregation(aggregation or 0), trainable


_defaults = {"use_resource": False}


@export("enable_resource_variables")
def enable_resource_variables() -> None:
    _defaults["use_resource"] = True


@export("disable_resource_variables")
def disable_resource_variables() -> None:
    _defaults["use_resource"] = False


@export("resource_variables_enabled")
def resource_variables_enabled() -> bool:
    return _defaults["use_resource"]


class Creation(threading.local):
    """What shapes the variables that one thread makes in one graph."""

    def __init__(self) -> None:
        self.creators: list[Callable[..., Any]] = []
        self.templates: list[Any] = []  # Those in their first call, innermost last.
        self.scope: Any = None  # The open VariableScope.

    @staticmethod
    def current() -> Creation:
        graph = get_default_graph()
        return _CREATION.of(graph.eager or graph)


_CREATION = PerGraph(Creation)


@export("variable_creator_scope", "compat.v2.variable_creator_scope")
@contextlib.contextmanager
def variable_creator_scope(variable_creator: Callable[..., Any]) -> Iterator[None]:
    """In the block, `variable_creator(next_creator, **kwargs)` makes each variable."""
    creators = Creation.current().creators
    creators.append(variable_creator)
    depth = len(creators)
    try:
        yield
    finally:
        is_innermost = len(creators) == depth
        del creators[depth - 1 :]
    if not is_innermost:
        raise RuntimeError(
            f"Variable creator scopes were left in another order than entered (at {user_line()})"
        )


@export("python.ops.variable_scope.default_variable_creator")
def default_variable_creator(next_creator: None = None, **kwargs: Any) -> Variable:
    choices = (kwargs.pop("use_resource", None), getattr(Creation.current().scope, "use_resource", None))
    resource = next((choice for choice in choices if choice is not None), resource_variables_enabled())
    return (ResourceVariable if resource or get_default_graph().eager else RefVariable)(**kwargs)


_signature = functools.cache(inspect.signature)


class _ThroughCreators(type):
    """Calling one of the two public classes asks the open creators, which pick the concrete class."""

    @property
    def __signature__(cls) -> inspect.Signature:
        """The constructor's, which `__call__` would hide from editors."""
        signature = _signature(inspect.getattr_static(cls, "__init__"))
        return signature.replace(parameters=list(signature.parameters.values())[1:])

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is ResourceVariable and get_default_graph().eager is not None:
            from graphkit.v1.state.eager_variables import EagerVariable  # It is a subclass.

            return EagerVariable(*args, **kwargs)
        if cls not in (Variable, VariableV2):
            return super().__call__(*args, **kwargs)
        call = _signature(vars(cls)["__init__"]).bind(None, *args, **kwargs)
        call.apply_defaults()
        arguments = {"use_resource": True, **call.arguments}
        del arguments["self"]
        create: Callable[..., Any] = default_variable_creator
        for creator in Creation.current().creators:
            create = functools.partial(creator, create)
        return create(**arguments)


@export("compat.v2.Variable")
class VariableV2(Operand, metaclass=_ThroughCreators):
    """The base of all variables. Called, it makes a resource variable from TensorFlow 2's parameters."""

    SaveSliceInfo = SaveSliceInfo

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: str | None = None,
        constraint: Callable[..., Any] | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
    ) -> None:
        raise TypeError("Derive variable classes from tf.compat.v1.Variable.")


def _scatter_method(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(
        self: Variable, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"sparse_delta must be IndexedSlices, not {sparse_delta!r} (at {user_line()})")
        return function(self, sparse_delta.indices, sparse_delta.values, name=name)

    return method


@export("Variable")
class Variable(VariableV2):
    """A tensor whose value a session keeps from run to run.

    It must be initialized or restored before it is read, and is trainable by default.
    """

    _is_resource = False
    _in_graph_mode = True
    _save_slice_info: Any = None
    _variable: Tensor
    _snapshot: Tensor
    _initial_value: Any
    _initializer_op: Operation

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Sequence[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[..., Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
    ) -> None:
        if (initial_value is None) == (variable_def is None):
            raise ValueError(f"A variable needs either an initial_value or a variable_def (at {user_line()})")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"A variable's constraint must be callable (at {user_line()})")
        if collections is not None and not isinstance(collections, (list, tuple, set)):
            raise ValueError(f"collections must be a list of keys, not {collections!r} (at {user_line()})")
        if variable_def is not None:
            trainable = variable_def.trainable
            synchronization, aggregation = variable_def.synchronization, variable_def.aggregation
        self._constraint = constraint
        self._synchronization, self._aggregation, self._trainable = (
            validate_synchronization_aggregation_trainable(synchronization, aggregation, trainable, name)
        )
        if variable_def is not None:
            self._adopt(variable_def, import_scope)
        else:
            self._build(initial_value, name, dtype, shape, validate_shape)
            keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
            self._collect(keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(self._trainable))
        self._register()

    def _collect(self, keys: list[str]) -> None:
        self.graph.add_to_collections(keys, self)

    def _register(self) -> None:
        dependencies.register(self._variable, self)

    def _build(self, initial: Any, name: str | None, dtype: Any, shape: Any, validate_shape: bool) -> None:
        graph = graph_of([initial])
        name = "Variable" if name is None else name
        with graph.as_default(), graph.control_dependencies(None), graph.name_scope(name) as scope:
            waiting: list[Operation] = []
            if callable(initial):
                with graph.name_scope("Initializer"), graph.colocate_with_coming(scope[:-1]) as waiting:
                    initial = convert_to_tensor(initial(), dtype, "initial_value")
            initial = convert_to_tensor(initial, dtype, "initial_value")
            if initial.op.region is not None:
                raise ValueError(
                    f"The initial value of '{scope[:-1]}' was built inside a loop or a branch. "
                    f"Pass a function that builds it, such as a lambda (at {user_line()})"
                )
            if validate_shape and not self._is_resource and not shapes.is_known(initial.spec.shape):
                raise ValueError(
                    f"The initial value {initial} of '{scope[:-1]}' must have a fully known shape, "
                    f"unless validate_shape is False (at {user_line()})"
                )
            if shape is None and (validate_shape or self._is_resource):
                shape = initial.spec.shape
            self._initial_value = initial
            self._variable = raw.VariableV2(dtype=initial.dtype, shape=shapes.plain(shape), name=scope)
            for op in waiting:
                op.device = self.device
            guarded = dependencies.guard(initial)
            with beside(self._variable):
                self._initializer_op = raw.Assign(self._variable, guarded, validate_shape=validate_shape).op
                self._snapshot = raw.Identity(self._variable, name="read")

    def _adopt(self, proto: Any, scope: str | None) -> None:
        """Stand for nodes that are already in the default graph."""

        def find(name: str) -> Any:
            return get_default_graph().as_graph_element(inside(scope, name))

        self._variable = find(proto.variable_name)
        self._snapshot = find(proto.snapshot_name)
        self._initializer_op = find(proto.initializer_name)
        self._initial_value = find(proto.initial_value_name) if proto.initial_value_name else None
        if proto.HasField("save_slice_info_def"):
            self._save_slice_info = SaveSliceInfo(
                save_slice_info_def=proto.save_slice_info_def, import_scope=scope
            )

    @staticmethod
    def from_proto(variable_def: Any, import_scope: str | None = None) -> Variable:
        kind = ResourceVariable if variable_def.is_resource else RefVariable
        return kind(variable_def=variable_def, import_scope=import_scope)

    def to_proto(self, export_scope: str | None = None) -> Any:
        """A VariableDef, or None for a variable outside the scope. All nodes are those of a ref variable."""
        from graphkit.formats import protos

        if not self.name.startswith(export_scope or ""):
            return None
        nodes = {
            "variable_name": self._variable,
            "initial_value_name": self._initial_value,
            "initializer_name": self._initializer_op,
            "snapshot_name": self._snapshot,
        }
        return protos.VariableDef(
            **{key: outside(export_scope, node.name) for key, node in nodes.items() if node is not None},
            trainable=bool(self._trainable),
            synchronization=self._synchronization.value,
            aggregation=self._aggregation.value,
            save_slice_info_def=self._save_slice_info and self._save_slice_info.to_proto(export_scope),
        )

    # What it is

    @property
    def name(self) -> str:
        return self._variable.name

    @property
    def op(self) -> Operation:
        return self._variable.op

    @property
    def graph(self) -> Graph:
        return self._variable.graph

    @property
    def device(self) -> str:
        return self._variable.device

    @property
    def dtype(self) -> DType:
        return self._variable.dtype if self._is_resource else self._variable.dtype._as_ref

    @property
    def shape(self) -> TensorShape:
        return self._variable.shape

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self._variable.set_shape(shape)
        self._snapshot.set_shape(shape)

    @property
    def initializer(self) -> Operation:
        return self._initializer_op

    @property
    def initial_value(self) -> Tensor:
        return self._initial_value

    @property
    def trainable(self) -> bool:
        return self._trainable

    @property
    def constraint(self) -> Callable[..., Any] | None:
        return self._constraint

    @property
    def synchronization(self) -> VariableSynchronization:
        return self._synchronization

    @property
    def aggregation(self) -> VariableAggregation:
        return self._aggregation

    @property
    def _shared_name(self) -> str:
        return self.op.name

    _unique_id = _shared_name

    def _as_graph_element(self) -> Tensor:
        return self._variable

    _ref = _as_graph_element

    def _set_save_slice_info(self, save_slice_info: Any) -> None:
        self._save_slice_info = save_slice_info

    def _get_save_slice_info(self) -> Any:
        return self._save_slice_info

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(f"The variable '{self.name}' is not iterable; use tf.unstack (at {user_line()})")

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    # Reading

    def value(self) -> Tensor:
        """The tensor that ops are given in the variable's place."""
        if not self._is_resource:
            return self._snapshot
        with graph_of([self]).colocate_with(self, ignore_existing=True):
            return raw.Identity(self._variable, name="ReadVariableOp")

    _AsTensor = value

    def read_value(self) -> Tensor:
        """A read that obeys the open control dependencies."""
        return raw.Identity(self._variable, name="read")

    def initialized_value(self) -> Tensor:
        """The value, or the initial value while there is none."""
        return dependencies.initialized_value(self)

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        with beside(self):
            return raw.GatherV2(self._snapshot, indices, 0, name=name or "Gather")

    def gather_nd(self, indices: Any, name: str | None = None) -> Tensor:
        with beside(self):
            return raw.GatherNd(self._snapshot, indices, name=name)

    def eval(self, session: Any = None) -> Any:
        """The current value as a NumPy array, from `session` or the default one."""
        return self._variable.eval(session=session)

    # Writing

    def load(self, value: Any, session: Any = None) -> None:
        """Sets the value now, in `session` or the default one, and adds nothing to the graph."""
        initializer = self._initializer_op
        stacks.session_for(self.graph, session).run(initializer, {initializer.inputs[1]: value})

    def assign(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """An op that sets the variable when it is run, and gives the new value.

        Under eager execution it is set at once.
        """
        written = assignments.assign(self, value, name=name)
        return written if read_value else assignments.op_of(written)

    def assign_add(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """An op that adds `delta` to the variable when it is run, and gives the new value."""
        written = assignments.assign_add(self, delta, name=name)
        return written if read_value else assignments.op_of(written)

    def assign_sub(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """An op that subtracts `delta` from the variable when it is run, and gives the new value."""
        written = assignments.assign_sub(self, delta, name=name)
        return written if read_value else assignments.op_of(written)

    scatter_update = _scatter_method(assignments.scatter_update)
    scatter_add = _scatter_method(assignments.scatter_add)
    scatter_sub = _scatter_method(assignments.scatter_sub)
    scatter_mul = _scatter_method(assignments.scatter_mul)
    scatter_div = _scatter_method(assignments.scatter_div)
    scatter_min = _scatter_method(assignments.scatter_min)
    scatter_max = _scatter_method(assignments.scatter_max)
    batch_scatter_update = _scatter_method(assignments.batch_scatter_update)

    def scatter_nd_update(self, indices: Any, updates: Any, name: str | None = None) -> Tensor:
        return assignments.scatter_nd_update(self, indices, updates, name=name)

    def scatter_nd_add(self, indices: Any, updates: Any, name: str | None = None) -> Tensor:
        return assignments.scatter_nd_add(self, indices, updates, name=name)

    def scatter_nd_sub(self, indices: Any, updates: Any, name: str | None = None) -> Tensor:
        return assignments.scatter_nd_sub(self, indices, updates, name=name)

    def count_up_to(self, limit: int) -> Tensor:
        return assignments.count_up_to(self, limit)


@export("python.ops.variables.RefVariable")
class RefVariable(Variable):
    """A variable that each op reads at the moment when that op runs."""


@export("python.ops.resource_variable_ops.ResourceVariable")
@export("python.ops.resource_variable_ops.BaseResourceVariable")
class ResourceVariable(Variable):
    """A variable that is read anew, under the open control dependencies, wherever it is used."""

    _is_resource = True

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Sequence[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        dtype: Any = None,
        variable_def: Any = None,
        import_scope: str | None = None,
        constraint: Callable[..., Any] | None = None,
        distribute_strategy: Any = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: Any = None,
        expected_shape: Any = None,
    ) -> None:
        first = (initial_value, trainable, collections, validate_shape, caching_device, name, variable_def)
        super().__init__(
            *first, dtype, None, import_scope, constraint, True, synchronization, aggregation, shape
        )

    def assign(
        self, value: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        return _readable(super().assign(value, use_locking, name, read_value))

    def assign_add(
        self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        return _readable(super().assign_add(delta, use_locking, name, read_value))

    def assign_sub(
        self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True
    ) -> Any:
        return _readable(super().assign_sub(delta, use_locking, name, read_value))

    @property
    def handle(self) -> Tensor:
        return self._variable

    @property
    def create(self) -> Operation:
        return self._initializer_op

    def numpy(self) -> Any:
        raise NotImplementedError(f"A variable has a value only in a session: use eval() (at {user_line()})")

    def is_initialized(self, name: str | None = None) -> Tensor:
        return raw.IsVariableInitialized(self._variable, name=name)


@export("python.ops.resource_variable_ops.is_resource_variable")
def is_resource_variable(var: Any) -> bool:
    return isinstance(var, ResourceVariable)


export_value("python.ops.resource_variable_ops._from_proto_fn", Variable.from_proto)


@export("python.ops.resource_variable_ops._to_proto_fn")
def _to_proto(v: Variable, export_scope: str | None = None) -> Any:
    return v.to_proto(export_scope)


def _as_tensor(value: Variable, dtype: Any = None, name: str | None = None, as_ref: bool = False) -> Tensor:
    return value._ref() if as_ref else value.value()


register_tensor_conversion_function(Variable, _as_tensor)


def _readable(written: Any) -> Any:
    """In TensorFlow a write to a resource variable gives a variable, whose value may be asked for."""
    if isinstance(written, Tensor) and not written.is_eager:
        vars(written).update(dict.fromkeys(("value", "read_value"), functools.partial(raw.Identity, written)))
    return written
