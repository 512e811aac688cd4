"""`tensorflow.python.framework`: conversion, scopes, registries and shapes."""

from __future__ import annotations

import abc
import contextlib
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from graphkit.graph import composite, convert, devices, dtypes, errors, folding, stacks, tensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.devices import DeviceSpec
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.framework.tensors import get_graph_from_inputs, get_name_scope
from graphkit.v1.saving import meta_graph
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, control_flow

_OPS = "python.framework.ops"


@export(f"{_OPS}.internal_convert_to_tensor")
def internal_convert_to_tensor(
    value: Any,
    dtype: Any = None,
    name: str | None = None,
    as_ref: bool = False,
    preferred_dtype: Any = None,
    ctx: Any = None,
    accept_composite_tensors: bool = False,
) -> Any:
    if (as_ref and isinstance(value, Variable)) or (
        accept_composite_tensors and isinstance(value, composite.Composite)
    ):
        return value._as_graph_element() if isinstance(value, Variable) else value
    return convert_to_tensor(value, dtype, name, preferred_dtype)


def _each(convert_one: Callable[..., Any], values: Any, dtype: Any, name: str | None) -> list[Any]:
    if not isinstance(values, Sequence):
        raise TypeError(f"values must be a sequence, not {values!r}")
    return [
        None if value is None else convert_one(value, dtype, name and f"{name}_{at}")
        for at, value in enumerate(values)
    ]


@export(f"{_OPS}.convert_n_to_tensor")
def convert_n_to_tensor(
    values: Any, dtype: Any = None, name: str | None = None, preferred_dtype: Any = None
) -> list[Any]:
    return _each(partial(convert_to_tensor, preferred_dtype=preferred_dtype), values, dtype, name)


@export(f"{_OPS}.convert_n_to_tensor_or_composite", f"{_OPS}.convert_n_to_tensor_or_indexed_slices")
def convert_n_to_tensor_or_composite(values: Any, dtype: Any = None, name: str | None = None) -> list[Any]:
    return _each(composite.convert_to_tensor_or_composite, values, dtype, name)


export_value(f"{_OPS}.convert_to_tensor_or_composite", composite.convert_to_tensor_or_composite)
export_value(f"{_OPS}._get_graph_from_inputs", get_graph_from_inputs)
export_value(f"{_OPS}.get_name_scope", get_name_scope)
export_value(f"{_OPS}.NullContextmanager", lambda *args, **kwargs: contextlib.nullcontext())
export_value(f"{_OPS}.default_session", stacks.sessions.holding)
export_value(f"{_OPS}.uid", partial(next, itertools.count()))
export_value(f"{_OPS}.has_default_graph", lambda: bool(stacks.graphs.stack))
export_value(f"{_OPS}.get_all_collection_keys", lambda: get_default_graph().get_all_collection_keys())
export_value(f"{_OPS}.name_from_scope_name", lambda name: name and name.removesuffix("/"))
export_value(f"{_OPS}.inside_function", lambda: get_default_graph().building_function)


@export(f"{_OPS}._TensorLike")
class TensorLike(abc.ABC):  # noqa: B024
    """Tensors and variables, sparse or dense."""


for _kind in (tensor.Operand, composite.SparseTensor, composite.IndexedSlices):
    TensorLike.register(_kind)


@export(f"{_OPS}._as_graph_element")
def as_graph_element(obj: Any) -> Any:
    return obj._as_graph_element() if hasattr(obj, "_as_graph_element") else None


@export(f"{_OPS}._colocate_with_for_gradient")
def colocate_with_for_gradient(op: Any, gradient_uid: Any, ignore_existing: bool = False) -> Any:
    return get_default_graph().colocate_with(op, ignore_existing)


_NAME = re.compile(r"(\^|loc:@|)(.*)", re.DOTALL)


def _rescoped(name: Any, scope: Any, change: Callable[[str, str], str]) -> Any:
    """Changes a node's name, after any mark of a control input or of a location."""
    if not scope or not isinstance(name, str):
        return name
    return _NAME.sub(lambda match: match[1] + change(match[2], scope.removesuffix("/") + "/"), name, 1)


@export(f"{_OPS}.strip_name_scope")
def strip_name_scope(name: Any, export_scope: Any) -> Any:
    return _rescoped(
        name,
        export_scope,
        lambda rest, scope: rest[len(scope) :].lstrip("/") if rest.startswith(scope) else rest,
    )


@export(f"{_OPS}.prepend_name_scope")
def prepend_name_scope(name: Any, import_scope: Any) -> Any:
    return _rescoped(name, import_scope, lambda rest, scope: scope + rest)


@export(f"{_OPS}.register_proto_function")
def register_proto_function(
    collection_name: str, proto_type: Any = None, to_proto: Any = None, from_proto: Any = None
) -> None:
    if not all(function is None or callable(function) for function in (to_proto, from_proto)):
        raise TypeError("to_proto and from_proto must be callable")
    meta_graph.register_proto_function(collection_name, lambda: proto_type, to_proto, from_proto)


@export("python.framework.smart_cond.smart_case")
def smart_case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, name: str = "smart_case"
) -> Any:
    """`tf.case`, without the branches that are known to be ruled out."""
    pairs = pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs
    pairs = [pairs] if isinstance(pairs, tuple) and callable(pairs[-1]) else list(pairs)
    if default is None:
        return control_flow.case(
            [(convert_to_tensor(pred), fn) for pred, fn in pairs], None, exclusive, name=name
        )
    left = [pair for pair in pairs if control_flow.smart_constant_value(pair[0]) is not False]
    certain = [at for at, pair in enumerate(left) if control_flow.smart_constant_value(pair[0])]
    if certain and (len(left) == 1 or not exclusive):
        left, default = left[: certain[0]], left[certain[0]][1]
    if not left:
        return default()
    return control_flow.case(
        [(convert_to_tensor(pred), fn) for pred, fn in left], default, exclusive, name=name
    )


@export("python.ops.control_flow_ops._case_helper")
def case_of(
    cond_fn: Callable[..., Any],
    pred_fn_pairs: Any,
    default: Any,
    exclusive: bool,
    name: str,
    allow_python_preds: bool = False,
    **cond_kwargs: Any,
) -> Any:
    """`tf.case`, made of another library's `cond`."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    with name_scope(name, "case"):
        checks = []
        if exclusive or default is None:
            count = sum(arrays.to_int32(pred) for pred, _ in pairs)
            fits = (count >= int(default is None)) & (count <= (1 if exclusive else len(pairs)))
            checks.append(control_flow.Assert(fits, ["The number of true conditions of a case is", count]))
        chosen = pairs.pop()[1] if default is None else default
        for pred, function in reversed(pairs):
            chosen = partial(cond_fn, pred, true_fn=function, false_fn=chosen, **cond_kwargs)
        with get_default_graph().control_dependencies(checks):
            return chosen()


@export("python.pywrap_tensorflow.TF_TryEvaluateConstant_wrapper")
def evaluate_constant(graph: Any, output: Tensor) -> Any:
    return folding.constant_value(output)


@export("python.framework.constant_op.is_constant")
def is_constant(tensor_or_op: Any) -> bool:
    return getattr(tensor_or_op, "op", tensor_or_op).type == "Const"


@export("python.framework.sparse_tensor.is_sparse")
def is_sparse(x: Any) -> bool:
    return isinstance(x, (composite.SparseTensor, composite.SparseTensorValue))


@export("python.framework.tensor_util.shape_tensor")
def shape_tensor(shape: Any) -> Tensor:
    return convert.index_tensor(shape, name="shape")


@export("python.framework.tensor_util.TensorShapeProtoToList")
def shape_proto_to_list(shape: Any) -> list[int]:
    return [dim.size for dim in shape.dim]


export_value("python.framework.common_shapes.broadcast_shape", arrays.broadcast_static_shape)
export_value("python.framework.common_shapes.rank", lambda tensor: tensor.shape.ndims)
export_value(
    "python.framework.common_shapes.has_fully_defined_shape", lambda tensor: tensor.shape.is_fully_defined()
)


def _device_name(device: Any) -> str:
    return devices.merged("", device.to_string() if isinstance(device, DeviceSpec) else device or "")


export_value("python.framework.device.canonical_name", _device_name)
export_value(
    "python.framework.device.merge_device",
    lambda spec: lambda node: DeviceSpec.from_string(devices.merged(_device_name(spec), node.device or "")),
)
export_value("python.framework.random_seed.DEFAULT_GRAPH_SEED", 87654321)
export_value(
    "python.layers.utils.static_shape",
    lambda x: None if x is None or x.shape.ndims is None else tuple(x.shape.as_list()),
)
export_value("QUANTIZED_DTYPES", frozenset(dtype for dtype in dtypes.ALL_TYPES if dtype.is_quantized))


@export("python.framework.errors.exception_type_from_error_code")
def exception_type_from_error_code(error_code: int) -> type[errors.OpError]:
    return {error_code_from_exception_type(kind): kind for kind in errors.OpError.__subclasses__()}[
        error_code
    ]


@export("python.framework.errors.error_code_from_exception_type")
def error_code_from_exception_type(cls: Any) -> int:
    return cls(None, None, "").error_code
