"""Import rules for input ops that the API builds from several stages of a pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.import_rules.datasets import dataset_rule
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import import_rule
from graphkit.v1.saving.import_rules.public import public
from graphkit.v1.tensors.specs import TensorSpec


def _applied(source: Tensor, types: Sequence[DType], path: str, *args: Any, **kwargs: Any) -> Tensor:
    dataset = public("data.experimental.from_variant")(source, tuple(TensorSpec(None, t) for t in types))
    return dataset.apply(public(path)(*args, **kwargs))._variant_tensor


@dataset_rule("SlidingWindowDataset")
def _sliding(source: Tensor, size: Tensor, shift: Tensor, stride: Tensor, *, output_types: Any) -> Tensor:
    return _applied(source, output_types, "contrib.data.sliding_window_batch", size, None, shift, stride)


@dataset_rule("DenseToSparseBatchDataset")
def _sparse_batch(source: Tensor, size: Tensor, row_shape: Tensor, *, node: Node) -> Tensor:
    stored = node.inputs[0].node.attrs
    if not (types := stored.get("output_types") or stored.get("Toutput_types")):
        raise UnsupportedError("The file does not give the dtype of its elements")
    return _applied(source, types, "data.experimental.dense_to_sparse_batch", size, row_shape)


@dataset_rule("SparseTensorSliceDataset")
def _sparse_slices(*parts: Tensor) -> Tensor:
    return public("data.Dataset").from_sparse_tensor_slices(SparseTensor(*parts))._variant_tensor


@import_rule("ParseSequenceExample")
def _parse_sequences(serialized: Tensor, names: Tensor, *defaults: Tensor, **attrs: Any) -> Any:
    def sparse(group: str) -> dict[str, Any]:
        pairs = zip(attrs[f"{group}_sparse_keys"], attrs[f"{group}_sparse_types"], strict=True)
        return {key: public("io.VarLenFeature")(dtype) for key, dtype in pairs}

    fixed = {
        key: public("io.FixedLenFeature")(shape, x.dtype, None if 0 in (x.spec.shape or ()) else x)
        for key, shape, x in zip(attrs["context_dense_keys"], attrs["context_dense_shapes"], defaults)
    }
    optional = attrs["feature_list_dense_missing_assumed_empty"]
    steps = {
        key: public("io.FixedLenSequenceFeature")(shape, dtype, key in optional)
        for key, shape, dtype in zip(*[attrs[f"feature_list_dense_{x}"] for x in ("keys", "shapes", "types")])
    }
    groups = (sparse("context"), fixed), (sparse("feature_list"), steps)
    *parsed, lengths = public("io.parse_sequence_example")(serialized, *[a | b for a, b in groups])
    outputs = []
    for found, (loose, dense) in zip(parsed, groups):
        outputs += [found[key].parts()[i] for i in range(3) for key in loose] + [found[key] for key in dense]
    return outputs + [lengths[key] for key in steps]
