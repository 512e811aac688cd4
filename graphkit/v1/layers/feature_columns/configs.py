"""Columns to and from configurations, and the base of those that are tuples of their settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.v1.api import export, export_value
from graphkit.v1.layers import serialization
from graphkit.v1.layers.feature_columns.protocols import NEW, Column, FeatureColumn, is_feature_column_v2
from graphkit.v1.state import keras_initializers

_MODULE = "python.feature_column.serialization."
_KINDS: dict[str, Any] = {}
_SHARED_NAME = "shared_embedding_collection_name"


class Configured(FeatureColumn):
    """A named tuple, so equal columns are interchangeable. Its fields are its configuration."""

    _fields: Any

    @property
    def _is_v2_column(self) -> bool:
        return is_feature_column_v2(parent for parent in self.parents if isinstance(parent, Column))

    def _get_config(self) -> dict[str, Any]:
        return {field: _written(getattr(self, field)) for field in self._fields}

    @classmethod
    def _from_config(cls, config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
        if set(config) != set(cls._fields):
            raise ValueError(f"A {cls.__name__} is configured by {list(cls._fields)}, not {list(config)}.")
        return cls(
            **{key: _read(key, value, custom_objects, columns_by_name) for key, value in config.items()}
        )


def built_in(kind: Any) -> Any:
    """Exports a class of columns, and lets configurations name it."""
    _KINDS[kind.__name__] = kind
    return kind if kind.__name__.startswith("_") else export_value(NEW + kind.__name__, kind)


def _written(value: Any) -> Any:
    if isinstance(value, Column):
        return serialize_feature_column(value)
    if isinstance(value, tuple):
        return tuple(map(_written, value))
    if isinstance(value, dtypes.DType):
        return value.name
    return serialization.serialize_keras_object(value) if callable(value) else value


def _read(field: str, value: Any, custom_objects: Any, known: Any) -> Any:
    if value is None:
        return None
    if field == "dtype":
        return dtypes.as_dtype(value)
    if field == "initializer":
        return keras_initializers.deserialize(value, custom_objects)
    if field == "normalizer_fn":
        return serialization.deserialize_keras_object(value, {}, custom_objects)
    if isinstance(value, Mapping):
        return deserialize_feature_column(value, custom_objects, known)
    if isinstance(value, (list, tuple)):
        return tuple(_read("", item, custom_objects, known) for item in value)
    return value


@export(_MODULE + "serialize_feature_column")
def serialize_feature_column(fc: Any) -> Any:
    if isinstance(fc, str):
        return fc
    if not hasattr(fc, "_get_config"):
        raise ValueError(f"Only a feature's name or a FeatureColumn has a configuration, not {fc!r}")
    return {"class_name": type(fc).__name__, "config": fc._get_config()}


@export(_MODULE + "deserialize_feature_column")
def deserialize_feature_column(config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
    """A column that `columns_by_name` holds already is not made twice."""
    if isinstance(config, str):
        return config
    if not isinstance(config, Mapping) or not {"class_name", "config"} <= config.keys():
        raise ValueError(f"A column's configuration is a dict of class_name and config, not {config!r}")
    name, fields = config["class_name"], dict(config["config"])
    # Earlier releases wrote this field for every embedding, and no underscore before a shared one's name.
    if name == "EmbeddingColumn":
        fields.pop(_SHARED_NAME, None)
    elif name == "SharedEmbeddingColumn" and _SHARED_NAME in fields:
        name = f"_{name}"
    kind = {**_KINDS, **serialization.get_custom_objects(), **(custom_objects or {})}.get(name)
    if not (isinstance(kind, type) and issubclass(kind, FeatureColumn)):
        raise ValueError(f"{name} is no known class of feature columns. Pass your own in `custom_objects`.")
    known = {} if columns_by_name is None else columns_by_name
    column = kind._from_config(fields, custom_objects=custom_objects, columns_by_name=known)  # type: ignore[attr-defined]
    return known.setdefault(f"{name}:{column.name}", column)


@export(_MODULE + "serialize_feature_columns")
def serialize_feature_columns(feature_columns: Iterable[Any]) -> list[Any]:
    return list(map(serialize_feature_column, feature_columns))


@export(_MODULE + "deserialize_feature_columns")
def deserialize_feature_columns(configs: Iterable[Any], custom_objects: Any = None) -> list[Any]:
    known: dict[str, Any] = {}
    return [deserialize_feature_column(config, custom_objects, known) for config in configs]
