"""`tf.parse_example` and its kin, and the descriptions of the features that they read."""

from __future__ import annotations

import math
from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import node
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, sparse


@export("VarLenFeature")
class VarLenFeature(namedtuple("VarLenFeature", "dtype")):
    """Any number of values, read as a SparseTensor."""


@export("FixedLenFeature")
class FixedLenFeature(namedtuple("FixedLenFeature", "shape dtype default_value", defaults=[None])):
    """Describes a feature to parse as a dense tensor of one shape.

    Without a default, every record must have it.
    """


@export("FixedLenSequenceFeature")
class FixedLenSequenceFeature(
    namedtuple("FixedLenSequenceFeature", "shape dtype allow_missing default_value", defaults=[False, None])
):
    """Any number of steps of one shape. A batch is padded with the default."""


@export("SparseFeature")
class SparseFeature(
    namedtuple("SparseFeature", "index_key value_key dtype size already_sorted", defaults=[False])
):
    """A SparseTensor whose indices and values are separate features."""


def _index_keys(feature: SparseFeature) -> list[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else list(feature.index_key)


class _Request:
    """Features as the ops take them: sparse keys with dtypes, dense keys with shapes and defaults."""

    def __init__(self, features: Mapping[str, Any] | None, are_lists: bool = False) -> None:
        self.features = dict(sorted((features or {}).items()))
        self.sparse: dict[str, dtypes.DType] = {}
        self.dense: dict[str, Any] = {}
        for key, feature in self.features.items():
            if isinstance(feature, VarLenFeature):
                self.sparse[key] = as_dtype(feature.dtype)
            elif isinstance(feature, SparseFeature) and not are_lists:
                self.sparse |= dict.fromkeys(_index_keys(feature), dtypes.int64)
                self.sparse[feature.value_key] = as_dtype(feature.dtype)
            elif isinstance(feature, FixedLenSequenceFeature):
                if not are_lists and not feature.allow_missing:
                    raise ValueError(f"The FixedLenSequenceFeature {key} needs allow_missing=True here.")
                self.dense[key] = self._shape(key) if are_lists else (None, *self._shape(key))
            elif isinstance(feature, FixedLenFeature) and not are_lists:
                self.dense[key] = self._shape(key)
            else:
                raise ValueError(f"Invalid feature {key}: {feature}.")
        if both := self.sparse.keys() & self.dense.keys():
            raise ValueError(f"Dense and sparse keys must not intersect; intersection: {both}")
        self.sparse_types, self.dense_shapes = list(self.sparse.values()), list(self.dense.values())

    def _shape(self, key: str) -> Any:
        shape = shapes.plain(self.features[key].shape)
        if not shapes.is_known(shape):
            raise ValueError(
                f"All dimensions of the shape of feature {key} must be known, but it is {shape}."
            )
        return shape

    def defaults(self) -> Iterator[Tensor]:
        for key, shape in self.dense.items():
            feature = self.features[key]
            default, dtype = feature.default_value, as_dtype(feature.dtype)
            is_padding = isinstance(feature, FixedLenSequenceFeature)
            if default is None:
                yield arrays.zeros([], dtype) if is_padding else constant([], dtype)
                continue
            default = convert_to_tensor(default, dtype)
            if shapes.size_of(default.spec.shape) not in (None, 1 if is_padding else math.prod(shape)):
                raise ValueError(
                    f"The default of feature {key} has shape {default.shape}, not {list(shape)}."
                )
            yield default

    def results(self, outputs: Iterator[Tensor]) -> dict[str, Any]:
        """The features by name, taking as many outputs as they need."""
        parts = [[next(outputs) for _ in self.sparse] for _ in range(3)]
        found: dict[str, Any] = dict(zip(self.sparse, map(SparseTensor, *parts)))
        found |= {key: next(outputs) for key in self.dense}
        merged = {
            key: sparse.sparse_merge(
                [found[name] for name in _index_keys(feature)],
                found[feature.value_key],
                np.ravel(feature.size).tolist(),
                already_sorted=feature.already_sorted,
            )
            for key, feature in self.features.items()
            if isinstance(feature, SparseFeature)
        }
        return {key: (found | merged)[key] for key in self.features}


def _request(features: Mapping[str, Any]) -> _Request:
    if not features:
        raise ValueError(f"Missing: features was {features}.")
    return _Request(features)


@export("parse_example")
def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    with name_scope(name, "ParseExample", [serialized]):
        wanted = _request(features)
        names = convert_to_tensor([] if example_names is None else example_names, dtypes.string)
        inputs = [convert_to_tensor(serialized, dtypes.string), names, *wanted.sparse, *wanted.dense]
        attrs = {"sparse_types": wanted.sparse_types, "dense_shapes": wanted.dense_shapes}
        return wanted.results(
            iter(node("ParseExample", [*inputs, *wanted.defaults()], name, **attrs).outputs)
        )


@export("parse_single_example")
def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """Parses one serialized `Example` into a dict of tensors, as `features` describes.

    A `VarLenFeature` gives a SparseTensor.
    """
    with name_scope(name, "ParseSingleExample", [serialized]):
        wanted = _request(features)
        parser = node(
            "ParseSingleExample",
            [serialized, *wanted.defaults()],
            name,
            sparse_keys=list(wanted.sparse),
            dense_keys=list(wanted.dense),
            sparse_types=wanted.sparse_types,
            dense_shapes=wanted.dense_shapes,
        )
        return wanted.results(iter(parser.outputs))


@export("parse_single_sequence_example")
def parse_single_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    if not context_features and not sequence_features:
        raise ValueError("Missing features.")
    with name_scope(name, "ParseSingleSequenceExample", [serialized]):
        context, lists = _Request(context_features), _Request(sequence_features, are_lists=True)
        optional = constant([key for key in lists.dense if lists.features[key].allow_missing], dtypes.string)
        keys = [*context.sparse, *context.dense, *lists.sparse, *lists.dense]
        parser = node(
            "ParseSingleSequenceExample",
            [serialized, optional, *keys, *context.defaults(), "" if example_name is None else example_name],
            name,
            context_sparse_types=context.sparse_types,
            context_dense_shapes=context.dense_shapes,
            feature_list_sparse_types=lists.sparse_types,
            feature_list_dense_types=[as_dtype(lists.features[key].dtype) for key in lists.dense],
            feature_list_dense_shapes=lists.dense_shapes,
        )
        outputs = iter(parser.outputs)
        return context.results(outputs), lists.results(outputs)
