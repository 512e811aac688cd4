"""Loops over the first axis of tensors: `map_fn`, `scan`, `foldl` and `foldr`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import nest, shapes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.control_flow import while_loop
from graphkit.v1.tensors.tensor_array import TensorArray


class _Rows:
    """A nest of tensors, read one index of their first axis at a time."""

    def __init__(self, fn: Any, elems: Any) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be callable (at {user_line()})")
        if isinstance(elems, SparseTensor):
            raise TypeError(f"Apply the function to the values of a SparseTensor instead (at {user_line()})")
        self.structure = elems
        self.tensors = [convert_to_tensor(x, name="elem") for x in nest.flatten(elems)]
        self.size: shapes.Shape = (None,)
        for tensor in self.tensors:
            if tensor.spec.shape == ():
                raise ValueError(
                    f"elems must have at least one dimension, but {tensor} has none (at {user_line()})"
                )
            self.size = shapes.merge(self.size, tensor.spec.shape and tensor.spec.shape[:1])
        self.count = shape_of(self.tensors[0])[0]
        self._arrays = [TensorArray(x.dtype, self.count).unstack(x) for x in self.tensors]

    def at(self, index: Any) -> Any:
        return nest.pack_sequence_as(self.structure, [array.read(index) for array in self._arrays])

    def stacked(self, arrays: list[TensorArray]) -> list[Tensor]:
        results = [array.stack() for array in arrays]
        for result in results:
            if result.spec.shape is not None and self.size is not None:
                result.set_shape(self.size + result.spec.shape[1:])
        return results


def _like(structure: Any, value: Any) -> list[Any]:
    nest.assert_same_structure(structure, value, check_types=False)
    return nest.flatten(value)


@export("map_fn")
def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """Applies `fn` to each slice of `elems` along the first axis, in a loop, and stacks the results.

    Give `dtype` if they differ from `elems` in type or structure.
    """
    with name_scope(name, "map", nest.flatten(elems)):
        rows = _Rows(fn, elems)
        dtype = dtype or nest.pack_sequence_as(elems, [x.dtype for x in rows.tensors])
        empty = [TensorArray(t, rows.count, infer_shape=infer_shape) for t in nest.flatten(dtype)]

        def step(i: Tensor, arrays: list[TensorArray]) -> Any:
            return i + 1, [array.write(i, y) for array, y in zip(arrays, _like(dtype, fn(rows.at(i))))]

        _, arrays = while_loop(lambda i, _: i < rows.count, step, (0, empty), back_prop=back_prop)
        return nest.pack_sequence_as(dtype, rows.stacked(arrays))


def _accumulate(
    fn: Any, rows: _Rows, initializer: Any, reverse: bool, back_prop: bool, infer_shape: bool | None = None
) -> tuple[Any, list[TensorArray]]:
    """The last accumulator and, unless `infer_shape` is None, all of them."""

    def index(turn: Any) -> Any:
        return rows.count - 1 - turn if reverse else turn

    start = int(initializer is None)
    first = rows.at(index(0)) if start else initializer
    values = [convert_to_tensor(x) for x in nest.flatten(first)]
    arrays = (
        []
        if infer_shape is None
        else [TensorArray(x.dtype, rows.count, infer_shape=infer_shape) for x in values]
    )
    if start:
        arrays = [array.write(index(0), x) for array, x in zip(arrays, values)]

    def step(turn: Tensor, values: list[Tensor], arrays: list[TensorArray]) -> Any:
        i = index(turn)
        values = _like(first, fn(nest.pack_sequence_as(first, values), rows.at(i)))
        return turn + 1, values, [array.write(i, x) for array, x in zip(arrays, values)]

    _, values, arrays = while_loop(
        lambda turn, *_: turn < rows.count, step, (start, values, arrays), back_prop=back_prop
    )
    return nest.pack_sequence_as(first, values), arrays


@export("scan")
def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    with name_scope(name, "scan", nest.flatten(elems)):
        rows = _Rows(fn, elems)
        last, arrays = _accumulate(fn, rows, initializer, reverse, back_prop, infer_shape)
        return nest.pack_sequence_as(last, rows.stacked(arrays))


def _fold(label: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, label, nest.flatten(elems)):
            return _accumulate(fn, _Rows(fn, elems), initializer, reverse, back_prop)[0]

    fold.__name__ = fold.__qualname__ = label
    return export(label)(fold)


foldl = _fold("foldl", reverse=False)
foldr = _fold("foldr", reverse=True)


@export("vectorized_map")
def vectorized_map(fn: Callable[[Any], Any], elems: Any) -> Any:
    """The same values as TensorFlow's, from a compiled loop."""
    with name_scope(None, "vectorized_map", nest.flatten(elems)):
        rows = _Rows(fn, elems)
        dtype = nest.map_structure(lambda y: raw.Identity(y).dtype, fn(rows.at(0)))
        return map_fn(fn, elems, dtype)
