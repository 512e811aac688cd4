"""`tf.Module`: a named holder of variables and other modules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph import nest
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.state import trackable
from graphkit.v1.state.variables import Variable


@export("Module")
class Module:
    _name: Any
    _scope_name: str
    _TF_MODULE_IGNORED_PROPERTIES: frozenset[str] = frozenset()  # Attributes in which nothing is looked for.

    def __init__(self, name: Any = None) -> None:
        if name is not None and not name.isidentifier():
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier.")
        self._name = name or serialization.to_snake_case(type(self).__name__)
        with name_scope(self._name) as self._scope_name:
            pass

    def __setattr__(self, name: str, value: Any) -> None:
        value = trackable.assigned(self, name, value)
        try:
            super().__setattr__(name, value)
        except AttributeError:
            # A read-only property may be given the value that it has. A tensor's shape is new at each look.
            current = getattr(self, name)
            if current is not value and not (isinstance(value, TensorShape) and str(value) == str(current)):
                raise
        trackable.attached(self, value)

    _named_dependencies = trackable.Trackable._named_dependencies
    _track_trackable = trackable.Trackable._track_trackable

    @property
    def name(self) -> Any:
        return self._name

    @property
    def name_scope(self) -> Any:
        return name_scope(getattr(self, "_scope_name", self.name))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    def _no_dependency(self, value: Any) -> Any:
        """TensorFlow wraps the lists and dicts in attributes unless told so. Here they stay as they are."""
        return value

    def _contents(self, seen: set[int]) -> Iterator[Any]:
        """The variables and modules in the attributes, by name, and then those inside each such module."""
        found = []
        for key in sorted(vars(self).keys() - self._TF_MODULE_IGNORED_PROPERTIES):
            for leaf in nest.flatten(vars(self)[key]):
                if isinstance(leaf, (Module, Variable)) and id(leaf) not in seen:
                    seen.add(id(leaf))
                    found.append(leaf)
        yield from found
        for leaf in found:
            if isinstance(leaf, Module):
                yield from leaf._contents(seen)

    @property
    def submodules(self) -> tuple[Any, ...]:
        return tuple(item for item in self._contents({id(self)}) if isinstance(item, Module))

    @property
    def variables(self) -> Sequence[Any]:
        return tuple(item for item in self._contents({id(self)}) if isinstance(item, Variable))

    @property
    def trainable_variables(self) -> Sequence[Any]:
        return tuple(variable for variable in self.variables if variable.trainable)
