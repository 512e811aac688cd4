"""`tf.TensorArray`: a list of tensors, each written once."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import graph_of, name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Tensor
from graphkit.ops.lists import UNKNOWN
from graphkit.v1.api import export
from graphkit.v1.tensors.eager_arrays import ListOfTensors

_GROWING: PerGraph[set[Tensor]] = PerGraph(set)
"""The handles of the arrays whose size is dynamic."""


@dataclass
class _Elements:
    """What all versions of one array know of its elements."""

    shape: shapes.Shape
    is_inferred: bool
    gradients: set[str] = field(default_factory=set)  # The sources that `grad` has been asked for.


@export("TensorArray")
class TensorArray:
    """Each change gives a new array, whose `flow` tensor carries the elements. Reading never clears one."""

    def __new__(cls, *args: Any, **kwargs: Any) -> TensorArray:
        is_eager = cls is TensorArray and (args or kwargs) and graph_of([*args, *kwargs.values()]).is_eager
        return super().__new__(EagerTensorArray if is_eager else cls)

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if size is None and flow is None:
            raise ValueError(f"Size must be provided if handle is not provided (at {user_line()})")
        if handle is not None:
            if not isinstance(handle, Tensor):
                raise TypeError(f"The handle of a TensorArray is a tensor, not {handle!r} (at {user_line()})")
            settings = (size, dynamic_size, clear_after_read, element_shape, tensor_array_name or None)
            if flow is None or any(setting is not None for setting in settings):
                raise ValueError(
                    f"With a handle, give a flow, and none of the settings that the first TensorArray made "
                    f"(at {user_line()})"
                )
            dynamic_size = handle in _GROWING.of(handle.graph)
        if flow is not None and flow.dtype is not dtypes.variant:
            raise UnsupportedError("The flow of a TensorArray must come from another TensorArray")
        self.dtype = dtypes.as_dtype(dtype).base_dtype
        self.dynamic_size = bool(dynamic_size)
        self._elements = _Elements(shapes.plain(element_shape), infer_shape)
        self._accumulates = False
        if isinstance(self, EagerTensorArray):
            self._start(size)
            flow, dynamic_size = constant(0.0), False
        elif flow is None:
            with name_scope(name, "TensorArray", [size]) as scope:
                size = convert_to_tensor(size, dtypes.int32, "size")
                flow = raw.ListReserve(size, name=scope)
        self.flow: Tensor = flow
        self.handle: Tensor = flow if handle is None else handle
        if dynamic_size:
            _GROWING.of(flow.graph).add(self.handle)

    @property
    def element_shape(self) -> shapes.TensorShape:
        return shapes.TensorShape(self._elements.shape)

    @property
    def _infer_shape(self) -> bool:
        return self._elements.is_inferred

    def parts(self) -> list[Tensor]:
        return [self.flow]

    def with_parts(self, parts: Sequence[Tensor]) -> TensorArray:
        changed = copy.copy(self)
        (changed.flow,) = parts
        return changed

    def or_else(self, other: TensorArray) -> TensorArray:
        """This array, for a result that may be the other one instead."""
        own, theirs = self._elements.shape, other._elements.shape
        if shapes.compatible(own, theirs):
            return self
        either = copy.copy(self)
        either._elements = _Elements(shapes.common(own, theirs), False)
        return either

    def _checked(self, value: Any, element: Any) -> Tensor:
        """A value to write. `element` gives the elements' shape from the value's."""
        value = convert_to_tensor(value, name="value", preferred_dtype=self.dtype)
        if value.dtype != self.dtype:
            raise TypeError(f"Cannot write {value} to a TensorArray of {self.dtype.name} (at {user_line()})")
        if value.spec.shape is not None:
            try:
                merged = shapes.merge(self._elements.shape, element(value.spec.shape))
            except ValueError as error:
                raise ValueError(
                    f"Inconsistent shapes in a TensorArray: {error} (at {user_line()})"
                ) from None
            if self._elements.is_inferred:
                self._elements.shape = merged
        return value

    def _sizes(self, skip: int = 0) -> Any:
        shape = self._elements.shape
        return UNKNOWN if shape is None else [UNKNOWN if size is None else size for size in shape[skip:]]

    def identity(self) -> TensorArray:
        return self.with_parts([raw.Identity(self.flow)])

    def mark_used(self) -> None:
        """Silences TensorFlow's warning about a dropped array, which graphkit never gives."""

    def grad(self, source: str, flow: Any = None, name: str | None = None) -> TensorArray:
        """An array of zeros like this one, in which writes to one place add up."""
        if source in self._elements.gradients:
            raise UnsupportedError(f"Two calls of grad({source!r}) cannot share an array; keep the first")
        self._elements.gradients.add(source)
        zeros = self.with_parts([raw.ListZerosLike(self.flow if flow is None else flow, name=name)])
        zeros._accumulates = True
        return zeros

    def _put(self, kind: str, where: Any, value: Tensor, name: str | None) -> TensorArray:
        attrs = {"grows": self.dynamic_size, "accumulate": self._accumulates}
        return self.with_parts([getattr(raw, kind)(self.flow, where, value, name=name, **attrs)])

    def read(self, index: Any, name: str | None = None) -> Tensor:
        name = name or "TensorArrayReadV3"
        return raw.ListGet(self.flow, index, self._sizes(), element_dtype=self.dtype, checked=True, name=name)

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        return self._put("ListSet", index, self._checked(value, lambda shape: shape), name)

    def stack(self, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayStack", [self.flow]):
            return raw.ListStack(
                self.flow, self._sizes(), element_dtype=self.dtype, name="TensorArrayGatherV3"
            )

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        indices = convert_to_tensor(indices, preferred_dtype=dtypes.int32)
        return raw.ListGather(self.flow, indices, self._sizes(), element_dtype=self.dtype, name=name)

    def concat(self, name: str | None = None) -> Tensor:
        rows = self._sizes()[0] if self._elements.shape else UNKNOWN
        return raw.ListConcat(
            self.flow, self._sizes(1), element_dtype=self.dtype, unwritten_rows=rows, name=name
        )[0]

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        value = self._checked(value, lambda shape: shape[1:])
        return self.with_parts([raw.ListUnstack(self.flow, value, grows=self.dynamic_size, name=name)])

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        return self._put("ListScatter", indices, self._checked(value, lambda shape: shape[1:]), name)

    def split(self, value: Any, lengths: Any, name: str | None = None) -> TensorArray:
        known = folding.constant_value(lengths)
        distinct = set() if known is None or is_symbolic(known) else set(np.ravel(known).tolist())
        rows = distinct.pop() if len(distinct) == 1 else None
        value = self._checked(value, lambda shape: (rows, *shape[1:]) if shape else None)
        return self.with_parts([raw.ListSplit(self.flow, value, lengths, grows=self.dynamic_size, name=name)])

    def size(self, name: str | None = None) -> Tensor:
        return raw.ListLength(self.flow, name=name)

    def close(self, name: str | None = None) -> Any:
        return raw.NoOp(name=name)


class EagerTensorArray(ListOfTensors, TensorArray):
    def with_parts(self, parts: Sequence[Tensor]) -> TensorArray:
        if not parts[0].is_eager:
            raise UnsupportedError(
                "A function cannot use a TensorArray that was made eagerly; make it inside"
            )
        return self


@export("python.ops.tensor_array_ops.build_ta_with_new_flow")
def build_ta_with_new_flow(old_ta: TensorArray, flow: Tensor) -> TensorArray:
    return old_ta.with_parts([flow])
