"""Variable scopes: the names and defaults that `get_variable` works with."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, graph_of, init_scope, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export, export_value
from graphkit.v1.state import store, variables
from graphkit.v1.state.collections import collected
from graphkit.v1.state.store import AUTO_REUSE
from graphkit.v1.state.variables import VariableAggregation, VariableSynchronization

_SCOPES_KEY = export_value("python.ops.variable_scope._VARSCOPESTORE_KEY", ("__varscope",))
export_value("python.ops.variable_scope.variable", variables.Variable)


def _setting(key: str) -> Any:
    return property(operator.attrgetter(f"_{key}"))


@export("VariableScope")
class VariableScope:
    """A prefix for the names of variables, with defaults for `get_variable`."""

    name = _setting("name")
    reuse = _setting("reuse")
    initializer = _setting("initializer")
    regularizer = _setting("regularizer")
    caching_device = _setting("caching_device")
    partitioner = _setting("partitioner")
    custom_getter = _setting("custom_getter")
    dtype = _setting("dtype")
    use_resource = _setting("use_resource")
    constraint = _setting("constraint")

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        name_scope: str = "",
        dtype: Any = dtypes.float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        self._reuse = reuse
        self._name = name
        self._initializer = initializer
        self._regularizer = regularizer
        self._caching_device = caching_device
        self._partitioner = partitioner
        self._custom_getter = custom_getter
        self._name_scope = name_scope
        self._dtype = dtype
        self._use_resource = use_resource
        self._constraint = constraint
        self._fit_mode()

    def _fit_mode(self) -> None:
        if executing_eagerly():
            self._reuse, self._use_resource = AUTO_REUSE, True

    @property
    def original_name_scope(self) -> str:
        return self._name_scope

    def reuse_variables(self) -> None:
        self._reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self._initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self._regularizer = regularizer

    def set_caching_device(self, caching_device: Any) -> None:
        self._caching_device = caching_device

    def set_partitioner(self, partitioner: Any) -> None:
        self._partitioner = partitioner

    def set_custom_getter(self, custom_getter: Any) -> None:
        self._custom_getter = custom_getter

    def set_dtype(self, dtype: Any) -> None:
        self._dtype = dtype

    def set_use_resource(self, use_resource: Any) -> None:
        if not use_resource and executing_eagerly():
            raise ValueError(f"Eager variables are always resource variables (at {user_line()})")
        self._use_resource = use_resource

    def get_collection(self, name: str) -> list[Any]:
        return collected(name, self._name + "/" if self._name else "")

    def trainable_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def get_variable(
        self,
        var_store: store.VariableStore,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        reuse: Any = None,
        trainable: bool | None = None,
        collections: Sequence[str] | None = None,
        caching_device: Any = None,
        partitioner: Any = None,
        validate_shape: bool = True,
        use_resource: bool | None = None,
        custom_getter: Any = None,
        constraint: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
    ) -> Any:
        name = f"{self._name}/{name}" if self._name else name
        if dtype is not None and initializer is not None and not callable(initializer):
            with init_scope():
                found = convert_to_tensor(initializer).dtype
            if found != dtype:
                raise ValueError(
                    f"Variable {name} is to be {as_dtype(dtype).name}, "
                    f"but its initial value is {found.name} (at {user_line()})"
                )
        given = {
            "dtype": dtype,
            "initializer": initializer,
            "regularizer": regularizer,
            "reuse": reuse,
            "caching_device": caching_device,
            "partitioner": partitioner,
            "use_resource": use_resource,
            "custom_getter": custom_getter,
            "constraint": constraint,
        }
        options = {key: getattr(self, key) if value is None else value for key, value in given.items()}
        if executing_eagerly():
            options["reuse"] = False  # The store decides.
        options["dtype"] = getattr(options["dtype"], "base_dtype", options["dtype"])
        options["synchronization"], options["aggregation"], options["trainable"] = (
            variables.validate_synchronization_aggregation_trainable(
                synchronization, aggregation, trainable, name
            )
        )
        with name_scope(None):
            return var_store.get_variable(
                name, shape=shape, collections=collections, validate_shape=validate_shape, **options
            )


class _OpenScopes(threading.local):
    """One thread's current scope in a graph, and how often it has opened each name."""

    def __init__(self) -> None:
        self.variable_scopes_count: dict[str, int] = {}
        self._creation = variables.Creation.current()
        self.current_scope = VariableScope(False)

    @property
    def current_scope(self) -> VariableScope:
        return self._creation.scope

    @current_scope.setter
    def current_scope(self, scope: VariableScope) -> None:
        self._creation.scope = scope

    def open_variable_scope(self, scope_name: str) -> None:
        self.variable_scopes_count[scope_name] = self.variable_scope_count(scope_name) + 1

    def close_variable_subscopes(self, scope_name: str | None) -> None:
        prefix, counts = "" if scope_name is None else scope_name + "/", self.variable_scopes_count
        for name in [name for name in counts if name.startswith(prefix)]:
            del counts[name]

    def variable_scope_count(self, scope_name: str) -> int:
        return self.variable_scopes_count.get(scope_name, 0)


@export("python.ops.variable_scope.get_variable_scope_store")
def get_variable_scope_store() -> _OpenScopes:
    return store.kept_in_graph(_SCOPES_KEY, _OpenScopes)


@export("get_variable_scope")
def get_variable_scope() -> VariableScope:
    """The innermost open variable scope, on which `reuse_variables()` turns on sharing."""
    return get_variable_scope_store().current_scope


@export("python.ops.variable_scope._get_unique_variable_scope")
def unique_scope_name(prefix: str) -> str:
    """`prefix`, with a suffix if the current scope has already opened a scope of that name."""
    scopes = get_variable_scope_store()
    around = scopes.current_scope.name and scopes.current_scope.name + "/"
    name, suffix = prefix, 0
    while scopes.variable_scope_count(around + name):
        suffix += 1
        name = f"{prefix}_{suffix}"
    return name


def _chained(inner: Callable[..., Any], outer: Callable[..., Any]) -> Callable[..., Any]:
    def custom_getter(getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return inner(functools.partial(outer, getter), *args, **kwargs)

    return custom_getter


@export("python.ops.variable_scope._pure_variable_scope")
class pure_variable_scope:
    """Opens a variable scope and leaves the name scope alone."""

    def __init__(
        self,
        name_or_scope: str | VariableScope,
        reuse: Any = None,
        old_name_scope: str | None = None,
        constraint: Any = None,
        **settings: Any,
    ) -> None:
        self._name_or_scope, self._reuse, self._old_name_scope = name_or_scope, reuse, old_name_scope
        self._constraint, self._settings = constraint, settings
        self._scopes = get_variable_scope_store()
        self._entries: list[tuple[VariableScope, VariableScope, dict[str, int] | None]] = []

    def _derive(self, around: VariableScope) -> VariableScope:
        target = self._name_or_scope
        scope = copy.copy(target if isinstance(target, VariableScope) else around)
        if isinstance(target, str):
            scope._name = f"{around.name}/{target}" if around.name else target
            scope._name_scope = target if self._old_name_scope is None else self._old_name_scope
        scope._reuse = self._reuse or scope.reuse
        scope._constraint = self._constraint
        scope._fit_mode()
        for key, value in self._settings.items():
            if key == "custom_getter" and value is not None and scope.custom_getter is not None:
                value = _chained(value, scope.custom_getter)
            if value is not None:
                getattr(scope, f"set_{key}")(value)
        return scope

    def __enter__(self) -> VariableScope:
        scopes = self._scopes
        scope = self._derive(scopes.current_scope)
        scopes.open_variable_scope(scope.name)
        # A visit to a scope object leaves no trace on default names.
        counts = None if isinstance(self._name_or_scope, str) else dict(scopes.variable_scopes_count)
        self._entries.append((scopes.current_scope, scope, counts))
        scopes.current_scope = scope
        return scope

    def __exit__(self, *error: Any) -> None:
        if self._scopes.current_scope is not self._entries[-1][1]:
            raise RuntimeError(f"Variable scopes were left in another order than entered (at {user_line()})")
        around, scope, counts = self._entries.pop()
        if counts is None:
            self._scopes.close_variable_subscopes(scope.name)
        else:
            self._scopes.variable_scopes_count = counts
        self._scopes.current_scope = around


@export("variable_scope")
class variable_scope:
    """A block that prefixes the names of `get_variable`, and with `reuse` shares the variables that exist.

    Opens a variable scope, and with it a name scope. One object may be entered again and again.
    """

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        if not isinstance(default_name if name_or_scope is None else name_or_scope, (str, VariableScope)):
            raise TypeError(
                f"variable_scope needs a name, a VariableScope or a default_name, "
                f"but got {name_or_scope!r} (at {user_line()})"
            )
        if not any(reuse is allowed for allowed in (None, False, True, AUTO_REUSE)):
            raise ValueError(
                f"reuse must be True, False, None or tf.AUTO_REUSE, not {reuse!r} (at {user_line()})"
            )
        if not isinstance(auxiliary_name_scope, bool):
            raise TypeError(f"auxiliary_name_scope must be True or False (at {user_line()})")
        self._name_or_scope, self._default_name = name_or_scope, default_name
        self._auxiliary_name_scope = auxiliary_name_scope
        self._graph = graph_of(values if isinstance(values, (list, tuple)) else ())
        self._settings = {
            "reuse": reuse,
            "initializer": initializer,
            "regularizer": regularizer,
            "caching_device": caching_device,
            "partitioner": partitioner,
            "custom_getter": custom_getter,
            "dtype": dtype,
            "use_resource": use_resource,
            "constraint": constraint,
        }
        self._pure: pure_variable_scope | None = None
        self._entries: list[contextlib.ExitStack] = []

    def __enter__(self) -> VariableScope:
        target: Any = self._name_or_scope
        if target is None and self._settings["reuse"]:
            raise ValueError(f"reuse needs a name_or_scope, not only a default_name (at {user_line()})")
        label: Any = self._default_name if target is None else target
        label = label.name.rpartition("/")[2] if isinstance(label, VariableScope) else label
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._graph.as_default())
            if self._auxiliary_name_scope:
                opened = stack.enter_context(name_scope(label)) if label else None
            else:
                opened = self._graph.get_name_scope() and self._graph.get_name_scope() + "/"
            if self._pure is None:
                target = unique_scope_name(label) if target is None else target
                self._pure = pure_variable_scope(target, old_name_scope=opened, **self._settings)
            scope = self._pure.__enter__()
            self._entries.append(stack.pop_all())
        return scope

    def __exit__(self, *error: Any) -> None:
        assert self._pure is not None
        self._pure.__exit__()
        self._entries.pop().close()


@export("variable_op_scope")
@contextlib.contextmanager
def variable_op_scope(
    values: Any, name_or_scope: Any, default_name: Any = None, *args: Any, **kwargs: Any
) -> Iterator[VariableScope]:
    """`variable_scope` with its first parameters in an older order."""
    with variable_scope(name_or_scope, default_name, values, *args, **kwargs) as scope:
        yield scope


@export("get_variable")
def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Sequence[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """Makes a variable in the current scope, or shares the one of that name if the scope reuses.

    Floats start Glorot uniform unless there is an initializer.
    """
    arguments = dict(locals())
    return get_variable_scope().get_variable(store.default_store(), **arguments)


@export("get_local_variable")
def get_local_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = False,
    collections: Sequence[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """`get_variable` for a local variable, which is never trainable."""
    trainable, collections = False, [*(collections or ()), GraphKeys.LOCAL_VARIABLES]
    return get_variable(**locals())


@export("no_regularizer")
def no_regularizer(_: Any) -> None:
    """Exempts a variable from its scope's regularizer."""


@export("create_partitioned_variables")
def create_partitioned_variables(
    shape: Sequence[int],
    slicing: Sequence[int],
    initializer: Any,
    dtype: Any = dtypes.float32,
    trainable: bool = True,
    collections: Sequence[str] | None = None,
    name: str | None = None,
    reuse: Any = None,
) -> list[variables.Variable]:
    """The parts of a variable that is named after a new scope."""
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope:
        whole = store.default_store().get_variable(
            scope.name,
            shape=shape,
            dtype=dtype,
            initializer=initializer,
            regularizer=scope.regularizer,
            reuse=scope.reuse,
            trainable=trainable,
            collections=collections,
            partitioner=lambda **_: slicing,
        )
    return list(whole)
