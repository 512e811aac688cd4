"""The elements of datasets: their nested specs, and the tensor that carries each component.

Only tuples and dicts nest; a list is a tensor. A sparse or ragged tensor, a dataset or an optional value
travels as a variant.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from graphkit.graph import dtypes, folding, nest, shapes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, SparseTensorValue
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies, get_default_graph
from graphkit.graph.registry import Spec
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.v1.autograph import effects
from graphkit.v1.autograph.conversion import converted_by_default
from graphkit.v1.data.decoding import deserialize_sparse, serialize_many_sparse, serialize_sparse
from graphkit.v1.tensors.ragged.factories import RaggedTensorSpec, to_variant
from graphkit.v1.tensors.ragged.tensor import as_ragged_or_dense, is_ragged
from graphkit.v1.tensors.rare_specs import TensorArraySpec
from graphkit.v1.tensors.specs import SparseTensorSpec, TensorSpec, TypeSpec
from graphkit.v1.tensors.tensor_array import TensorArray


def is_nested(value: Any) -> bool:
    return isinstance(value, (tuple, Mapping)) and not isinstance(value, SparseTensorValue)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if not is_nested(value):
        return function(value)
    return nest.rebuild(value, [map_leaves(function, child) for _, child in nest.children(value)])


def _component(value: Any) -> Any:
    if isinstance(value, (SparseTensor, SparseTensorValue)):
        return SparseTensor.from_value(value)
    if is_ragged(value):
        return as_ragged_or_dense(value)
    return (
        value if hasattr(value, "_type_spec") or isinstance(value, TensorArray) else convert_to_tensor(value)
    )


def normalized(value: Any) -> Any:
    return map_leaves(_component, value)


def _spec(value: Any) -> TypeSpec:
    if isinstance(value, Tensor):
        return TensorSpec(value.shape, value.dtype)
    if isinstance(value, TensorArray):
        return TensorArraySpec.from_value(value)
    return SparseTensorSpec.from_value(value) if isinstance(value, SparseTensor) else value._type_spec


def specs_of(value: Any) -> Any:
    return nest.map_structure(_spec, value)


def carriers(value: Any, by_row: bool = False) -> list[Tensor]:
    """A tensor per component of a normalized value. With `by_row`, each can be sliced into rows."""

    def carrier(leaf: Any) -> Tensor:
        if isinstance(leaf, SparseTensor):
            return (serialize_many_sparse if by_row else serialize_sparse)(leaf, out_type=dtypes.variant)
        if isinstance(leaf, TensorArray):
            return leaf.flow
        if is_ragged(leaf):
            return to_variant(leaf, by_row)
        return leaf if isinstance(leaf, Tensor) else leaf._variant_tensor

    return list(map(carrier, nest.flatten(value)))


def carrier_specs(specs: Any) -> list[Spec]:
    return [
        Spec(spec.dtype, spec.shape.plain) if isinstance(spec, TensorSpec) else Spec(dtypes.variant, None)
        for spec in nest.flatten(specs)
    ]


def output_attrs(specs: Any) -> dict[str, Any]:
    flat = carrier_specs(specs)
    return {"output_types": [spec.dtype for spec in flat], "output_shapes": [spec.shape for spec in flat]}


def _rebuilt(spec: Any, tensor: Tensor) -> Any:
    if isinstance(spec, TensorSpec):
        return tensor
    if not isinstance(spec, SparseTensorSpec):
        return spec._from_variant(tensor)
    return deserialize_sparse(tensor, spec.dtype, spec.shape.ndims)


def rebuilt(specs: Any, tensors: Sequence[Tensor] | Iterator[Tensor]) -> Any:
    """The value that these carriers stand for. It takes from an iterator only as many as it needs."""
    return nest.pack_sequence_as(specs, list(map(_rebuilt, nest.flatten(specs), tensors)))


def reshaped(specs: Any, change: Callable[[TensorShape], Any]) -> Any:
    def one(spec: Any) -> Any:
        if isinstance(spec, RaggedTensorSpec):
            return spec.reshaped(change(spec.shape), change(TensorShape([1, 1])).ndims - 2)
        if not isinstance(spec, (TensorSpec, SparseTensorSpec)):
            raise TypeError(f"Only dense, sparse and ragged tensors can be batched or sliced, not {spec}")
        return type(spec)(change(spec.shape), spec.dtype)

    return nest.map_structure(one, specs)


def batch_size_of(size: Tensor, drop_remainder: Tensor) -> int | None:
    """The static size of a batch, which is known only if no smaller one can come."""
    known = folding.constant_value(size) if folding.constant_value(drop_remainder) else None
    return None if known is None or known <= 0 else int(known)


def without_first_axis(shape: TensorShape) -> TensorShape:
    if shape.ndims == 0:
        raise ValueError("Slicing a component needs it to have rank >= 1")
    return shape[1:]


def most_specific(first: Any, second: Any) -> Any:
    """Specs that fit the elements of both."""
    try:
        return nest.map_structure(lambda a, b: a.most_specific_compatible_type(b), first, second)
    except (ValueError, TypeError):
        raise TypeError(f"The elements have different types or structures: {first} and {second}") from None


def from_legacy(types: Any, sizes: Any = None, classes: Any = None) -> Any:
    """Specs from the `output_types`, `output_shapes` and `output_classes` that describe an element."""
    types = tuple(types) if isinstance(types, list) else types
    flat = nest.flatten(types)
    all_sizes, kinds = [
        [None] * len(flat) if x is None else nest.flatten_up_to(types, x, False) for x in (sizes, classes)
    ]
    specs = [
        kind
        if isinstance(kind, TypeSpec)
        else (SparseTensorSpec if kind is SparseTensor else TensorSpec)(size, dtype)
        for dtype, size, kind in zip(flat, all_sizes, kinds)
    ]
    return nest.pack_sequence_as(types, specs)


class Described:
    """The older names for the parts of an `element_spec`."""

    element_spec: Any

    def _legacy(self, attribute: str) -> Any:
        arrays = (TensorSpec, SparseTensorSpec)
        return nest.map_structure(
            lambda s: getattr(s, attribute) if isinstance(s, arrays) else s, self.element_spec
        )

    @property
    def output_types(self) -> Any:
        return self._legacy("dtype")

    @property
    def output_shapes(self) -> Any:
        return self._legacy("shape")

    @property
    def output_classes(self) -> Any:
        return self._legacy("value_type")

    @property
    def _element_structure(self) -> Any:
        return self.element_spec


def traced(function: Callable[..., Any], specs: Any, by_row: bool = False) -> tuple[Region, Any]:
    """A function as a region, and its result's specs. A plain tuple is spread over its arguments."""
    graph, function = get_default_graph(), converted_by_default(function)
    counts = {key: len(graph.get_collection_ref(key)) for key in graph.collections}
    with graph.region("function", carrier_specs(specs)) as region:
        argument = rebuilt(specs, region.params)
        found = function(*argument) if type(argument) is tuple else function(argument)
        try:
            found = normalized(tuple(found) if isinstance(found, list) else found)
        except (ValueError, TypeError) as error:
            raise TypeError(f"A dataset's function cannot return {found!r:.300}: {error}") from None
        results = carriers(found, by_row)
        # As in TensorFlow, an assertion or an assignment in the function runs though nothing uses it.
        if acting := effects.among(region.ops[len(region.params) :]):
            with control_dependencies(acting):
                results = [raw.Identity(tensor) for tensor in results]
        graph.finish(results)
    # In TensorFlow a function has collections of its own, so its summaries and losses are not the graph's.
    for key in graph.collections:
        items, start = graph.get_collection_ref(key), counts.get(key, 0)
        items[start:] = [item for item in items[start:] if not _is_inside(item, region)]
    return region, specs_of(found)


def _is_inside(item: Any, region: Region) -> bool:
    op = item.op if isinstance(item, Tensor) else item
    return isinstance(op, Operation) and op.region is not None and region in op.region.lineage()


def traced_scalar(function: Callable[..., Any], specs: Any, dtype: dtypes.DType, what: str) -> Region:
    def converted(*arguments: Any) -> Tensor:
        found = converted_by_default(function)(*arguments)
        found = None if is_nested(found) else convert_to_tensor(found, preferred_dtype=dtype)
        if found is None or found.dtype != dtype or not shapes.compatible(found.spec.shape, ()):
            raise ValueError(f"`{what}` must return a scalar {dtype.name} tensor, not {found}.")
        return found

    return traced(converted, specs)[0]


def traced_with_state(
    function: Callable[..., Any], state: Any, element: Any, new_state: Callable[[Any], Any]
) -> tuple[Region, Any, Any]:
    """Trace `function(state, element)` with ever looser specs for the state, until the new one fits."""
    while True:
        region, found = traced(function, (state, element))
        loosened = most_specific(state, new_state(found))
        if loosened == state:
            return region, state, found
        state = loosened
