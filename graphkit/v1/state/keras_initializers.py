"""Keras's initializers, which differ from TensorFlow's in their defaults, and its names for all of them."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.errors import user_line
from graphkit.v1.api import export
from graphkit.v1.state import initializers as base


@export("keras.initializers.RandomUniform")
class RandomUniform(base.RandomUniform):
    def __init__(
        self, minval: Any = -0.05, maxval: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(minval, maxval, seed, dtype)


class _Narrow(base._Normal):
    def __init__(
        self, mean: Any = 0.0, stddev: Any = 0.05, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


@export("keras.initializers.RandomNormal")
class RandomNormal(_Narrow, base.RandomNormal):
    pass


@export("keras.initializers.TruncatedNormal")
class TruncatedNormal(_Narrow, base.TruncatedNormal):
    pass


_MAKERS: list[Any] = [
    *(RandomUniform, RandomNormal, TruncatedNormal),
    *(base.Zeros, base.Ones, base.Constant, base.Orthogonal, base.Identity),
    *(base.VarianceScaling, base.GlorotUniform, base.GlorotNormal),
    *(base.he_normal, base.he_uniform, base.lecun_normal, base.lecun_uniform),
]
# Keys are in lower case without underscores, as both `RandomNormal` and `random_normal` are names.
_BY_NAME = {maker.__name__.lower().replace("_", ""): maker for maker in _MAKERS}
_BY_NAME.update(zero=base.Zeros, one=base.Ones, uniform=RandomUniform, normal=RandomNormal)

custom_objects_in_scope: dict[str, Any] = {}
"""Users' objects by name, from `keras.utils.get_custom_objects` and `custom_object_scope`."""


@export("keras.initializers.serialize")
def serialize(initializer: Any) -> Any:
    if hasattr(initializer, "get_config"):
        return {"class_name": type(initializer).__name__, "config": initializer.get_config()}
    return None if initializer is None else initializer.__name__


@export("keras.initializers.deserialize")
def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    name, settings = (config, {}) if isinstance(config, str) else (config["class_name"], config["config"])
    custom = {**custom_objects_in_scope, **(custom_objects or {})}.get(name)
    if custom is not None and not inspect.isclass(custom) and not settings:
        return custom
    maker = custom or _BY_NAME.get(name.lower().replace("_", ""))
    if maker is None:
        raise ValueError(f"Unknown initializer: {name} (at {user_line()})")
    return maker.from_config(settings) if hasattr(maker, "from_config") else maker(**settings)


@export("keras.initializers.get")
def get(identifier: Any) -> Any:
    """An initializer from its name, its serialized form or itself."""
    if isinstance(identifier, (str, dict)):
        return deserialize(identifier)
    if identifier is None or callable(identifier):
        return identifier
    raise ValueError(f"Could not interpret initializer identifier: {identifier!r} (at {user_line()})")
