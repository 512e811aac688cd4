"""Signatures: the named inputs and outputs of a SavedModel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphkit.formats import protos
from graphkit.graph import dtypes, errors
from graphkit.graph.composite import SparseTensor
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.saving.meta_graph import inside
from graphkit.v1.saving.saved_model import constants
from graphkit.v1.tensors.ragged.tensor import RaggedTensor

_MODULE = "python.saved_model.signature_def_utils_impl"
_SPARSE_PARTS = ("indices", "values", "dense_shape")


@export("saved_model.build_tensor_info")
def build_tensor_info(tensor: Any) -> Any:
    if isinstance(tensor, RaggedTensor):
        return _ragged_info(tensor)
    info = protos.TensorInfo(dtype=tensor.dtype.as_datatype_enum, tensor_shape=tensor.get_shape().as_proto())
    if isinstance(tensor, SparseTensor):
        for part in _SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def _ragged_info(tensor: RaggedTensor) -> Any:
    state = [
        {"tensor_shape_value": tensor.shape.as_proto()},
        {"tensor_dtype_value": tensor.dtype.as_datatype_enum},
        {"int64_value": tensor.ragged_rank},
        {"tensor_dtype_value": tensor.row_splits.dtype.as_datatype_enum},
    ]
    spec = {"type_spec_class": "RAGGED_TENSOR_SPEC", "type_state": {"tuple_value": {"values": state}}}
    spec["type_spec_class_name"] = "RaggedTensorSpec"
    parts = [*map(build_tensor_info, (tensor.flat_values, *tensor.nested_row_splits))]
    return protos.TensorInfo(composite_tensor={"type_spec": spec, "components": parts})


@export("python.saved_model.utils.build_tensor_info_from_op")
def build_tensor_info_from_op(op: Any) -> Any:
    return protos.TensorInfo(name=op.name, tensor_shape={"unknown_rank": True})


@export("saved_model.get_tensor_from_tensor_info")
def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None
) -> Any:
    find = lambda name: (graph or get_default_graph()).get_tensor_by_name(inside(import_scope, name))
    if tensor_info.HasField("coo_sparse"):
        return SparseTensor(
            *[find(getattr(tensor_info.coo_sparse, f"{x}_tensor_name")) for x in _SPARSE_PARTS]
        )
    if tensor_info.HasField("composite_tensor"):
        spec = tensor_info.composite_tensor.type_spec
        if spec.type_spec_class != spec.RAGGED_TENSOR_SPEC:
            raise errors.UnsupportedError("Of composite tensors, a signature can hold only ragged ones")
        values, *splits = (find(part.name) for part in tensor_info.composite_tensor.components)
        return RaggedTensor.from_nested_row_splits(values, splits, validate=False)
    if not tensor_info.HasField("name"):
        raise ValueError(f"Invalid TensorInfo.encoding: {tensor_info.WhichOneof('encoding')}")
    return find(tensor_info.name)


@export("saved_model.build_signature_def")
def build_signature_def(inputs: Any = None, outputs: Any = None, method_name: str | None = None) -> Any:
    return protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    described = [{key: build_tensor_info(x) for key, x in side.items()} for side in (inputs, outputs)]
    return build_signature_def(described[0], described[1], method_name)


def _require(tensor: Any, is_text: bool, what: str) -> None:
    dtype = dtypes.string if is_text else dtypes.float32
    if not isinstance(tensor, Tensor) or tensor.dtype != dtype:
        raise ValueError(f"{what} must be a {dtype.name} Tensor, not {tensor!r}")


@export("saved_model.predict_signature_def")
def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    if not inputs or not outputs:
        raise ValueError("Prediction inputs and outputs cannot be None or empty.")
    return _signature(inputs, outputs, constants.PREDICT_METHOD_NAME)


@export("saved_model.regression_signature_def")
def regression_signature_def(examples: Tensor, predictions: Tensor) -> Any:
    _require(examples, True, "Regression examples")
    _require(predictions, False, "Regression output")
    return _signature({"inputs": examples}, {"outputs": predictions}, constants.REGRESS_METHOD_NAME)


@export("saved_model.classification_signature_def")
def classification_signature_def(examples: Tensor, classes: Tensor | None, scores: Tensor | None) -> Any:
    _require(examples, True, "Classification examples")
    outputs = {key: x for key, x in (("classes", classes), ("scores", scores)) if x is not None}
    if not outputs:
        raise ValueError("Classification classes and scores cannot both be None.")
    for key, tensor in outputs.items():
        _require(tensor, key == "classes", f"Classification {key}")
    return _signature({"inputs": examples}, outputs, constants.CLASSIFY_METHOD_NAME)


def _export_supervised(mode: str, method_name: str) -> None:
    def signature_def(inputs: Any, loss: Any, predictions: Any = None, metrics: Any = None) -> Any:
        if not inputs:
            raise ValueError(f"A signature for {mode} needs inputs")
        return _signature(inputs, {**(loss or {}), **(predictions or {}), **(metrics or {})}, method_name)

    export_as(f"{_MODULE}.supervised_{mode}_signature_def", signature_def)


_export_supervised("train", constants.SUPERVISED_TRAIN_METHOD_NAME)
_export_supervised("eval", constants.SUPERVISED_EVAL_METHOD_NAME)


@export(f"{_MODULE}.op_signature_def")
def op_signature_def(op: Any, key: str) -> Any:
    return build_signature_def(outputs={key: build_tensor_info_from_op(op)})


@export(f"{_MODULE}.load_op_from_signature_def")
def load_op_from_signature_def(signature_def: Any, key: str, import_scope: str | None = None) -> Any:
    name = inside(import_scope, signature_def.outputs[key].name)
    try:
        return get_default_graph().as_graph_element(name)
    except KeyError:
        raise errors.NotFoundError.of(f"The graph has no {name}, which the signature {key} names") from None


@export("saved_model.is_valid_signature")
def is_valid_signature(signature_def: Any) -> bool:
    if signature_def is None:
        return False
    text, number = dtypes.string.as_datatype_enum, dtypes.float32.as_datatype_enum
    inputs, outputs = (
        {(key, info.dtype) for key, info in side.items()}
        for side in (signature_def.inputs, signature_def.outputs)
    )
    if signature_def.method_name == constants.PREDICT_METHOD_NAME:
        return bool(inputs and outputs)
    allowed = {
        constants.REGRESS_METHOD_NAME: {("outputs", number)},
        constants.CLASSIFY_METHOD_NAME: {("classes", text), ("scores", number)},
    }
    return inputs == {("inputs", text)} and set() < outputs <= allowed.get(signature_def.method_name, set())
