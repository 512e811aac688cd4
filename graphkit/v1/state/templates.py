"""Templates: functions that make their variables at the first call and share them at later ones."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export
from graphkit.v1.state import collections, scopes, store
from graphkit.v1.state.trackable import Trackable
from graphkit.v1.state.variables import Creation, variable_creator_scope


def _collected(key: str) -> Any:
    def members(self: Template) -> list[Any]:
        if not self._variables_created:
            return []
        return self._members(key)

    return property(members)


@export("python.ops.template.Template")
class Template(Trackable):
    """A checkpoint knows its variables, and the templates that it calls, by their names inside its scope."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Any = None,
        create_graph_function: bool = False,
    ) -> None:
        if name is None:
            raise ValueError(f"A template needs a name (at {user_line()})")
        self._name, self._func, self._unique_name = name, func, unique_name
        self._custom_getter = custom_getter
        self._variable_scope: Any = None
        self._first_call, self._variables_created = True, False
        if create_scope_now:
            label = unique_name or scopes.unique_scope_name(name)
            with scopes.pure_variable_scope(label, custom_getter=custom_getter) as self._variable_scope:
                pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._variable_scope is None:
            block = scopes.variable_scope(self._unique_name, self._name, custom_getter=self._custom_getter)
        else:
            block = scopes.variable_scope(self._variable_scope, reuse=not self._first_call)
        with block as scope:
            self._variable_scope = self._variable_scope or scope
            return (self._call_first if self._first_call else self._call_again)(args, kwargs)

    def _call_first(self, args: Any, kwargs: Any) -> Any:
        self._first_call = False  # A template that calls itself shares its variables.
        running = Creation.current().templates
        running.append(self)
        try:
            with variable_creator_scope(self._make_variable):
                result = self._func(*args, **kwargs)
        except BaseException:
            self._first_call = True
            raise
        finally:
            running.pop()
        self._variables_created = True
        if running and self._named_dependencies():
            running[-1]._track_inside(self, self._variable_scope.name)
        return result

    def _make_variable(self, next_creator: Callable[..., Any], **kwargs: Any) -> Any:
        variable = next_creator(**kwargs)
        if Creation.current().templates[-1] is self:
            self._track_inside(variable, kwargs.get("name") or "")
        return variable

    def _track_inside(self, item: Any, name: str) -> None:
        if name.startswith(scope := self.variable_scope_name or ""):
            self._track_trackable(item, name.removeprefix(scope), overwrite=True)

    def _trainable_so_far(self) -> list[Any]:
        return collections.trainable_variables()

    def _call_again(self, args: Any, kwargs: Any) -> Any:
        before = set(self._trainable_so_far())
        result = self._func(*args, **kwargs)
        if self._variables_created and (made := [v for v in self._trainable_so_far() if v not in before]):
            raise ValueError(
                f"The template '{self._name}' made {made} after its first call. "
                f"Use tf.get_variable in it, not tf.Variable (at {user_line()})"
            )
        return result

    def _members(self, key: str) -> list[Any]:
        return collections.collected(key, self.variable_scope_name)

    @property
    def name(self) -> str:
        return self._name

    @property
    def func(self) -> Callable[..., Any]:
        return self._func

    @property
    def variable_scope(self) -> Any:
        return self._variable_scope

    @property
    def variable_scope_name(self) -> str | None:
        if self._variable_scope is None:
            return None
        name = self._variable_scope.name
        return name and name.removesuffix("/") + "/"

    global_variables = _collected(GraphKeys.GLOBAL_VARIABLES)
    local_variables = _collected(GraphKeys.LOCAL_VARIABLES)
    trainable_variables = _collected(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def variables(self) -> list[Any]:
        return self.global_variables + self.local_variables

    @property
    def non_trainable_variables(self) -> list[Any]:
        trainable = set(self.trainable_variables)
        return [variable for variable in self.global_variables if variable not in trainable]

    var_scope = variable_scope
    weights = variables
    trainable_weights = trainable_variables
    non_trainable_weights = non_trainable_variables


@export("python.ops.template.EagerTemplate")
class EagerTemplate(Template):
    """Keeps its variables in the EagerVariableStore that is open when it is made, or else in its own."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        custom_getter: Any = None,
        create_graph_function: bool = False,
    ) -> None:
        if not executing_eagerly():
            raise RuntimeError(f"An EagerTemplate needs eager execution (at {user_line()})")
        super().__init__(name, func, create_scope_now, None, custom_getter, create_graph_function)
        around = store.default_store()
        self._store = store.EagerVariableStore(around if around._store_eager_variables else None)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._store.as_default():
            return super().__call__(*args, **kwargs)

    def _trainable_so_far(self) -> list[Any]:
        return self._members(GraphKeys.TRAINABLE_VARIABLES)

    def _members(self, key: str) -> list[Any]:
        held = {
            GraphKeys.GLOBAL_VARIABLES: self._store.variables,
            GraphKeys.TRAINABLE_VARIABLES: self._store.trainable_variables,
        }.get(key, list)()
        return [variable for variable in held if variable.name.startswith(self.variable_scope_name or "")]


@export("make_template")
def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    function = functools.partial(func_, **kwargs) if kwargs else func_
    if executing_eagerly():
        if unique_name_ is not None:
            raise ValueError(f"An eager template takes no unique_name_ (at {user_line()})")
        return EagerTemplate(name_, function, create_scope_now_, custom_getter_)
    return Template(name_, function, create_scope_now_, unique_name_, custom_getter_)
