"""Small helpers for tensors and graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.graph import Graph, get_default_graph, graph_of, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn import weights
from graphkit.v1.tensors import arrays, host, math
from graphkit.v1.tensors.arrays import ensure_shape
from graphkit.v1.tensors.checks import assert_scalar
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.reductions import reduce_sum


@export("contrib.framework.get_name_scope")
def get_name_scope() -> str:
    return get_default_graph().get_name_scope()


@export("contrib.framework.get_graph_from_inputs")
def get_graph_from_inputs(op_input_list: Any, graph: Any = None) -> Graph:
    return graph or graph_of(list(op_input_list))


@export("contrib.framework.get_placeholders")
def get_placeholders(graph: Graph) -> list[Tensor]:
    if not isinstance(graph, Graph):
        raise TypeError(f"get_placeholders takes a Graph, not {graph!r}")
    return [op.outputs[0] for op in graph.get_operations() if op.type == "Placeholder"]


@export("contrib.framework.reduce_sum_n")
def reduce_sum_n(tensors: Sequence[Any], name: str | None = None) -> Tensor:
    with name_scope(name, "reduce_sum_n", tensors) as scope:
        return math.add_n([reduce_sum(tensor) for tensor in tensors], scope)


@export("contrib.framework.remove_squeezable_dimensions")
def remove_squeezable_dimensions(
    predictions: Any, labels: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    return weights.remove_squeezable_dimensions(labels, predictions, name=name)[::-1]


@export("contrib.framework.assert_scalar_int")
def assert_scalar_int(tensor: Any, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(tensor)
    if not tensor.dtype.is_integer:
        raise ValueError(f"{tensor.name} must be an integer, not {tensor.dtype.name}")
    return assert_scalar(tensor, name)


@export("contrib.framework.with_shape")
def with_shape(expected_shape: Any, tensor: Tensor) -> Tensor:
    """The tensor, checked for a shape: now as far as it is known, and otherwise when it is computed."""
    if is_symbolic(expected_shape):
        wanted = convert_to_tensor(expected_shape, dtypes.int32)
        actual = arrays.shape(tensor)
        both = arrays.size(wanted), arrays.size(actual)
        common = raw.Minimum(*both)
        same = raw.Equal(*both) & raw.All(raw.Equal(wanted[:common], actual[:common]), [0])
        problem = f"{tensor.name} has the wrong shape; the wanted one and its own are", wanted, actual
        return with_dependencies([raw.Assert(same, *problem, summarize=-1)], tensor)
    if not isinstance(expected_shape, TensorShape):
        sizes = np.array(expected_shape)
        if sizes.ndim > 1 or (sizes.size and sizes.dtype.kind not in "iuO"):
            raise ValueError(f"A shape is a list of integers, not {expected_shape}")
    if tensor.shape.is_fully_defined():
        tensor.shape.assert_is_compatible_with(expected_shape)
        return tensor
    return ensure_shape(tensor, expected_shape)


@export("contrib.framework.with_same_shape")
def with_same_shape(expected_tensor: Any, tensor: Tensor) -> Tensor:
    expected = convert_to_tensor(expected_tensor)
    return with_shape(expected.shape if expected.shape.is_fully_defined() else arrays.shape(expected), tensor)


@export("contrib.framework.py_func")
def py_func(
    func: Any,
    args: Any = (),
    kwargs: Any = None,
    output_types: Any = None,
    output_shapes: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """`tf.py_func` with nested arguments and results."""
    given = list(args), dict(kwargs or {})
    kinds = output_types(*given[0], **given[1]) if callable(output_types) else output_types
    sizes = output_shapes(*given[0], **given[1]) if callable(output_shapes) else output_shapes

    def on_arrays(*values: Any) -> list[Any]:
        positional, named = nest.pack_sequence_as(given, values)
        return nest.flatten_up_to(kinds, func(*positional, **named))

    results = host.py_func(on_arrays, nest.flatten(given), nest.flatten(kinds), stateful, name)
    for result, shape in zip(results, () if sizes is None else nest.flatten_up_to(kinds, sizes)):
        result.set_shape(shape)
    return nest.pack_sequence_as(kinds, results)
