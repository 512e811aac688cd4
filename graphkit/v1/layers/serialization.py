"""Keras objects to and from names and configurations, with the user's custom objects."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Callable
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.state import keras_initializers

LAYERS: dict[str, Any] = {}
"""The classes that `keras.layers.deserialize` knows, by name."""

_custom_objects = keras_initializers.custom_objects_in_scope


@export("keras.utils.get_custom_objects")
def get_custom_objects() -> dict[str, Any]:
    return _custom_objects


@export("keras.utils.CustomObjectScope")
class CustomObjectScope:
    """Makes the objects in some dicts known by name for a while."""

    def __init__(self, *args: Any) -> None:
        self.custom_objects = args
        self.backup: dict[str, Any] = {}

    def __enter__(self) -> CustomObjectScope:
        self.backup = dict(_custom_objects)
        for objects in self.custom_objects:
            _custom_objects.update(objects)
        return self

    def __exit__(self, *args: Any, **kwargs: Any) -> None:
        _custom_objects.clear()
        _custom_objects.update(self.backup)


@export("keras.utils.custom_object_scope")
def custom_object_scope(*args: Any) -> CustomObjectScope:
    return CustomObjectScope(*args)


@export("keras.utils.serialize_keras_object")
def serialize_keras_object(instance: Any) -> Any:
    if instance is None:
        return None
    if hasattr(instance, "get_config") and not inspect.isclass(instance):
        return {"class_name": type(instance).__name__, "config": instance.get_config()}
    if hasattr(instance, "__name__"):
        return instance.__name__
    raise ValueError(f"Cannot serialize {instance!r}: it has neither get_config nor a name")


@export("keras.utils.deserialize_keras_object")
def deserialize_keras_object(
    identifier: Any,
    module_objects: Any = None,
    custom_objects: Any = None,
    printable_module_name: str = "object",
) -> Any:
    if identifier is None:
        return None
    custom = {**_custom_objects, **(custom_objects or {})}

    def find(name: str) -> Any:
        found = custom.get(name) or (module_objects or {}).get(name)
        if found is None:
            raise ValueError(f"Unknown {printable_module_name}: {name}. Pass your own in `custom_objects`.")
        return found

    if isinstance(identifier, str):
        found = find(identifier)
        return found() if inspect.isclass(found) else found
    if not isinstance(identifier, dict) or not {"class_name", "config"} <= identifier.keys():
        raise ValueError(f"Improper config format for a {printable_module_name}: {identifier!r}")
    kind, config = find(identifier["class_name"]), copy.copy(identifier["config"])
    with CustomObjectScope(custom):
        if not hasattr(kind, "from_config"):
            return kind(**config)
        if has_arg(kind.from_config, "custom_objects"):
            return kind.from_config(config, custom_objects=custom)
        return kind.from_config(config)


def resolve(identifier: Any, deserialize: Callable[..., Any], what: str) -> Any:
    """The callable, or None, that a name, a configuration or a callable stands for."""
    if identifier is None or callable(identifier):
        return identifier
    if isinstance(identifier, (str, dict)):
        return deserialize(identifier)
    raise ValueError(f"Could not interpret {what} identifier: {identifier!r}")


@export("python.keras.utils.generic_utils.has_arg")
def has_arg(fn: Any, name: str, accept_all: bool = False) -> bool:
    parameters = inspect.signature(fn).parameters
    return name in parameters or (accept_all and any(p.kind is p.VAR_KEYWORD for p in parameters.values()))


@export("python.keras.utils.generic_utils.to_snake_case")
def to_snake_case(name: str) -> str:
    words = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return "private" + words if words.startswith("_") else words
