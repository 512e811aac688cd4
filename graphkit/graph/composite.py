"""Values made of several tensors: IndexedSlices and SparseTensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphkit.graph import dtypes, folding, shapes, stacks, upward
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, register_tensor_conversion_function
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor


class IndexedSlicesValue(NamedTuple):
    values: Any
    indices: Any
    dense_shape: Any


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


class Composite:
    """Sessions, branches and loops take these apart and put them together again."""

    values: Any
    indices: Any
    dense_shape: Any

    def parts(self) -> list[Tensor]:
        raise NotImplementedError

    def with_parts(self, parts: Sequence[Tensor]) -> Any:
        return type(self)(*parts)

    def value_of(self, arrays: Sequence[Any]) -> Any:
        """What a session returns, given an array per part."""
        raise NotImplementedError

    def parts_fed(self, value: Any) -> Sequence[Any]:
        """The inverse of `value_of`."""
        return value

    def loop_shapes(self, given: Any) -> list[Any]:
        """The shape that each part keeps in a loop, under the invariant that was given or else None."""
        rank = self.dense_shape.spec.dims(1)[0] if given is None else (shapes.plain(given) or [None])[0]
        return [(None, rank), (None,), (rank,)]

    @property
    def dtype(self) -> dtypes.DType:
        return self.values.dtype

    @property
    def op(self) -> Any:
        return self.values.op

    @property
    def graph(self) -> Any:
        return self.values.graph

    @property
    def shape(self) -> TensorShape:
        known = self.dense_shape is not None
        return TensorShape(folding.needed_shape(convert_to_tensor(self.dense_shape)) if known else None)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _shown_parts(self) -> str:
        return f"indices={self.indices!s}, values={self.values!s}, dense_shape={self.dense_shape!s}"

    def consumers(self) -> list[Any]:
        return list({op: None for part in self.parts() for op in part.consumers()})


class IndexedSlices(Composite):
    """Some rows of a tensor that is zero elsewhere. Repeated rows add up."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    def parts(self) -> list[Tensor]:
        return [convert_to_tensor(p) for p in (self.values, self.indices, self.dense_shape) if p is not None]

    def value_of(self, arrays: Sequence[Any]) -> IndexedSlicesValue:
        return IndexedSlicesValue(arrays[0], arrays[1], arrays[2] if len(arrays) > 2 else None)

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def device(self) -> str:
        return self.values.device

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __str__(self) -> str:
        return f"IndexedSlices({self._shown_parts()})"


def _densify(
    value: IndexedSlices, dtype: Any = None, name: str | None = None, as_ref: bool = False
) -> Tensor:
    if value.dense_shape is None:
        raise ValueError(f"Tensor conversion requested for IndexedSlices without dense_shape: {value}")
    return raw.UnsortedSegmentSum(value.values, value.indices, value.dense_shape[0], name=name)


register_tensor_conversion_function(IndexedSlices, _densify)


class SparseTensor(Composite):
    """A tensor in coordinate form."""

    __array_priority__ = 100

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, dtypes.int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64, "dense_shape")
        count, rank = self.indices.spec.dims(2, "indices")
        shapes.merge((count,), self.values.spec.dims(1, "values"))
        shapes.merge((rank,), self.dense_shape.spec.dims(1, "dense_shape"))

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        if not isinstance(sparse_tensor_value, (SparseTensor, SparseTensorValue)):
            raise TypeError(f"Neither a SparseTensor nor SparseTensorValue: {sparse_tensor_value}.")
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    def parts(self) -> list[Tensor]:
        return [self.indices, self.values, self.dense_shape]

    def value_of(self, arrays: Sequence[Any]) -> SparseTensorValue:
        return SparseTensorValue(*arrays)

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        return stacks.session_for(self.graph, session).run(self, feed_dict)

    def __mul__(self, dense: Any) -> SparseTensor:
        return upward.operators().SPARSE["mul"](self, dense)

    def __div__(self, dense: Any) -> SparseTensor:
        return upward.operators().SPARSE["div"](self, dense)

    def __truediv__(self, dense: Any) -> SparseTensor:
        return upward.operators().SPARSE["truediv"](self, dense)

    __rmul__ = __mul__

    def __str__(self) -> str:
        return f"SparseTensor({self._shown_parts()})"


def convert_to_tensor_or_composite(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but IndexedSlices and SparseTensors stay as they are."""
    if isinstance(value, SparseTensorValue):
        value = SparseTensor.from_value(value)
    if not isinstance(value, Composite):
        return convert_to_tensor(value, dtype, name)
    if dtype is not None and value.dtype != dtype:
        raise ValueError(f"Tensor conversion requested dtype {dtypes.as_dtype(dtype).name} for {value}")
    return value
