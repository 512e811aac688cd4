"""TensorFlow's TensorArrays, TensorLists and gradient stacks, as graphkit's lists and tapes.

A TensorArray is a handle and a float "flow" that only orders its uses. Here the flow carries the list itself.
The flows of its gradient then carry the list's cotangent, and where TensorFlow adds flows, lists are added.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.nodes import Edge, Node, source
from graphkit.graphdef.structure import POPS, PUSHES
from graphkit.graphdef.translation import import_rule, output_types
from graphkit.ops.lists import UNKNOWN

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly

_PASSING = ("Enter", "Switch", "Identity")
_WRITES = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3", "TensorArrayUnpack")


def _is_list(x: Tensor) -> bool:
    return x.dtype is dtypes.variant


def _as_list(x: Tensor) -> Tensor:
    """A flow that is still a float is a zero that TensorFlow's gradients made up."""
    return x if _is_list(x) else raw.ListReserve(0)


def like(x: Tensor, other: Tensor) -> Tensor:
    """A tensor that must be a list if the other is."""
    return _as_list(x) if _is_list(other) else x


def entering(assembly: Assembly, initial: Tensor, following: Edge) -> Tensor:
    """A loop variable's first value: an empty list in place of a zero, if lists are added to it."""
    seen, pending = set(), [following] if initial.dtype is dtypes.float32 else []
    while pending:
        node = pending.pop().node
        if node.kind in _WRITES:
            array = _array_of(node)
            origin = assembly.values.get(array.node)
            is_near = origin is not None and origin[0].op.region in (None, assembly.graph.blocks.region)
            if not (origin and is_near):
                return _as_list(initial)
            return raw.ListZerosLike(origin[0]) if array.is_gradient else origin[0]
        if node not in seen and node.kind in (
            *_PASSING,
            "Add",
            "AddV2",
            "AddN",
            "Merge",
            "Exit",
            "NextIteration",
        ):
            seen.add(node)
            pending += node.inputs[:1] if node.kind == "Switch" else node.inputs
    return initial


@import_rule("Add", "AddV2", "AddN")
def _add(*terms: Tensor) -> Any:
    lists = [term for term in terms if _is_list(term)]
    return functools.reduce(raw.ListAdd, lists) if lists else NotImplemented


import_rule("ZerosLike")(lambda x: raw.ListZerosLike(x) if _is_list(x) else NotImplemented)

# Stacks


def _push_for(pop: Node) -> Node:
    pending = [source(pop.inputs[0], *_PASSING).node]
    while pending:
        for reader, position in pending.pop().readers:
            if reader.kind in PUSHES and position == 0:
                return reader
            if reader.kind in _PASSING and position == 0:
                pending.append(reader)
    raise UnsupportedError("Nothing is pushed onto its stack")


@import_rule("StackV2", "Stack")
def _stack(*size: Tensor, node: Node) -> Tensor:
    return raw.ListReserve(0)


import_rule(*PUSHES)(lambda handle, value: value)


@import_rule(*POPS)
def _pop(handle: Tensor, *, node: Node, assembly: Assembly) -> Tensor:
    push = _push_for(node)
    if push.frame.parent is None:
        raise UnsupportedError("It is a stack that is used outside a loop's gradient")
    return assembly.tensor(push.inputs[1])


# TensorArrays


class _Array(NamedTuple):
    node: Node
    is_gradient: bool

    @property
    def grows(self) -> bool:
        return self.node.attrs["dynamic_size"]

    def zeros(self, assembly: Assembly) -> Tensor:
        return raw.ListZerosLike(assembly.tensor(Edge(self.node)))

    def held(self, assembly: Assembly, flow: Tensor) -> Tensor:
        """The list that a flow carries. Before version 3 of the ops, the first flow was a constant."""
        return flow if _is_list(flow) else assembly.tensor(Edge(self.node))

    def for_writing(self, assembly: Assembly, flow: Tensor) -> Tensor:
        return self.zeros(assembly) if self.is_gradient else self.held(assembly, flow)


def _array_of(user: Node) -> _Array:
    node, is_gradient = user, False
    for _ in range(64):
        node = source((_push_for(node).inputs[1:] if node.kind in POPS else node.inputs)[0], *_PASSING).node
        if node.kind == "TensorArrayV3":
            return _Array(node, is_gradient)
        if node.kind not in ("TensorArrayGradV3", *POPS):
            break
        is_gradient |= node.kind == "TensorArrayGradV3"
    raise UnsupportedError("Its TensorArray cannot be found")


def _element_shape(node: Node, skip: int = 0) -> Any:
    given = node.attrs.get("element_shape")
    shape = _array_of(node).node.attrs["element_shape"] if given is None else given
    return (
        UNKNOWN if shape is None else np.int32([UNKNOWN if size is None else size for size in shape[skip:]])
    )


def _for_reading(node: Node, assembly: Assembly, flow: Tensor) -> Tensor:
    array = _array_of(node)
    return (
        raw.ListAdd(_as_list(flow), array.zeros(assembly))
        if array.is_gradient
        else array.held(assembly, flow)
    )


def _versions(*names: str) -> list[str]:
    return [f"TensorArray{name}{version}" for name in names for version in ("", "V2", "V3")]


@import_rule(*_versions(""))
def _create(size: Tensor, *, node: Node) -> Any:
    return [raw.ListReserve(size)] * len(output_types(node))


@import_rule(*_versions("Grad"))
def _gradient(handle: Tensor, flow: Tensor, *, node: Node) -> Any:
    return [handle, flow][: len(output_types(node))]


@import_rule(*_versions("Read"))
def _read(
    handle: Tensor, index: Tensor, flow: Tensor, *, dtype: DType, node: Node, assembly: Assembly
) -> Any:
    checked = not _array_of(node).is_gradient
    flow = _for_reading(node, assembly, flow)
    return raw.ListGet(flow, index, _element_shape(node), element_dtype=dtype, checked=checked)


@import_rule(*_versions("Write", "Scatter"))
def _write(
    handle: Tensor, where: Tensor, value: Tensor, flow: Tensor, *, node: Node, assembly: Assembly
) -> Any:
    array, put = _array_of(node), raw.ListSet if node.kind == "TensorArrayWriteV3" else raw.ListScatter
    target = array.for_writing(assembly, flow)
    return put(target, where, value, grows=array.grows, accumulate=array.is_gradient)


@import_rule("TensorArrayUnpack")
def _unpack(handle: Tensor, rows: Tensor, flow: Tensor, *, node: Node, assembly: Assembly) -> Any:
    array, places = _array_of(node), raw.Range(0, raw.Shape(rows)[0], 1)
    target = array.for_writing(assembly, flow)
    return raw.ListScatter(target, places, rows, grows=array.grows, accumulate=array.is_gradient)


@import_rule("TensorArrayPack")
def _pack(handle: Tensor, flow: Tensor, *, dtype: DType, node: Node, assembly: Assembly) -> Any:
    return raw.ListStack(_for_reading(node, assembly, flow), _element_shape(node), element_dtype=dtype)


@import_rule(*_versions("Gather"))
def _gather(
    handle: Tensor, indices: Tensor, flow: Tensor, *, dtype: DType, node: Node, assembly: Assembly
) -> Any:
    return raw.ListGather(
        _for_reading(node, assembly, flow), indices, _element_shape(node), element_dtype=dtype
    )


@import_rule(*_versions("Concat"))
def _concat(handle: Tensor, flow: Tensor, *, dtype: DType, node: Node, assembly: Assembly) -> Any:
    array, flow = _array_of(node), _for_reading(node, assembly, flow)
    for user, _ in array.node.readers if array.is_gradient else ():
        if user.kind == "TensorArraySplitV3" and user in assembly.values:
            # Pieces without a gradient are zeros of their own lengths.
            rows, lengths = map(assembly.tensor, user.inputs[1:3])
            zeros = raw.ListSplit(raw.ListReserve(raw.Size(lengths)), raw.ZerosLike(rows), lengths)
            flow = raw.ListAdd(flow, zeros)
    return raw.ListConcat(flow, _element_shape(node, 1), element_dtype=dtype)


@import_rule(*_versions("Split"))
def _split(
    handle: Tensor, value: Tensor, lengths: Tensor, flow: Tensor, *, node: Node, assembly: Assembly
) -> Any:
    array = _array_of(node)
    return raw.ListSplit(array.for_writing(assembly, flow), value, lengths, grows=array.grows)


@import_rule(*_versions("Size"), "TensorListLength")
def _length(*inputs: Tensor) -> Tensor:
    """Of the flow, or if that carries nothing yet, of the handle."""
    if not (lists := [x for x in inputs if _is_list(x)]):
        raise ValueError(f"'{inputs[-1].name}' does not come from a TensorArray or a list")
    return raw.ListLength(lists[-1])


import_rule(*_versions("Close"), "StackCloseV2", "StackClose")(lambda handle: [])

# TensorLists

import_rule("TensorListReserve")(lambda element_shape, size: raw.ListReserve(size))
import_rule("EmptyTensorList")(lambda element_shape, most: raw.ListReserve(0))
import_rule("TensorListSetItem")(lambda handle, index, item: raw.ListSet(handle, index, item))
import_rule("TensorListPushBack")(
    lambda handle, x: raw.ListSet(handle, raw.ListLength(handle), x, grows=True)
)
import_rule("TensorListScatterIntoExistingList")(lambda handle, rows, at: raw.ListScatter(handle, at, rows))


@import_rule("TensorListFromTensor")
def _from_tensor(rows: Tensor, element_shape: Tensor) -> Tensor:
    return raw.ListUnstack(raw.ListReserve(raw.GatherV2(raw.Shape(rows), 0, 0)), rows)


@import_rule("TensorListScatterV2")
def _scatter_new(rows: Tensor, indices: Tensor, element_shape: Tensor, size: Tensor) -> Tensor:
    return raw.ListScatter(raw.ListReserve(raw.Maximum(size, 0)), indices, rows, grows=True)


@import_rule("TensorListScatter")
def _scatter_growing(rows: Tensor, indices: Tensor, element_shape: Tensor) -> Tensor:
    return raw.ListScatter(raw.ListReserve(0), indices, rows, grows=True)


@import_rule("TensorListSplit")
def _split_new(rows: Tensor, element_shape: Tensor, lengths: Tensor) -> Tensor:
    return raw.ListSplit(raw.ListReserve(raw.Size(lengths)), rows, lengths)


@import_rule("TensorListGetItem")
def _get_item(handle: Tensor, index: Tensor, element_shape: Tensor, *, element_dtype: DType) -> Tensor:
    return raw.ListGet(handle, index, element_shape, element_dtype=element_dtype, checked=True)


@import_rule("TensorListStack")
def _stack_list(handle: Tensor, element_shape: Tensor, *, element_dtype: DType, num_elements: int) -> Tensor:
    return raw.ListStack(handle, element_shape, element_dtype=element_dtype)


@import_rule("TensorListGather")
def _gather_list(handle: Tensor, indices: Tensor, element_shape: Tensor, *, element_dtype: DType) -> Tensor:
    return raw.ListGather(handle, indices, element_shape, element_dtype=element_dtype)


@import_rule("TensorListConcat", "TensorListConcatV2")
def _concat_list(handle: Tensor, *hints: Tensor, element_dtype: DType, node: Node) -> Any:
    return raw.ListConcat(handle, UNKNOWN, element_dtype=element_dtype)
