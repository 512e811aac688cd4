"""Products, transposes and traces."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.products import subscripts
from graphkit.ops.rules import axis_in, conj
from graphkit.v1.api import export

Function = TypeVar("Function", bound=Callable[..., Any])


class Structured:
    """A matrix that is no tensor. `functions` has what each function of `tf.linalg` does with one."""

    functions: ClassVar[dict[str, Callable[..., Any]]] = {}


def of_operators_too(function: Function) -> Function:
    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        for value in (*args, *kwargs.values()):
            if isinstance(value, Structured):
                given = inspect.signature(function).bind(*args, **kwargs).arguments
                return Structured.functions[function.__name__](**given)
        return function(*args, **kwargs)

    return cast(Function, either)


@export("linalg.matmul")
@of_operators_too
def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes; any axes before them are a batch.

    The `_is_sparse` hints change nothing.
    """
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("Only one of transpose and adjoint can be True for each operand.")
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    with name_scope(name, "MatMul", [a, b]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        if a.spec.rank in (0, 1, 2) and b.spec.rank in (0, 1, 2):
            if a.dtype is not b.dtype and {a.dtype, b.dtype} == {dtypes.bfloat16, dtypes.float32}:
                return sparse_matmul(a, b, flip_a, flip_b, name=scope)
            a, b = conj(a) if adjoint_a else a, conj(b) if adjoint_b else b
            return raw.MatMul(a, b, transpose_a=flip_a, transpose_b=flip_b, name=scope)
        a, b = conj(a) if transpose_a else a, conj(b) if transpose_b else b
        return raw.BatchMatMulV2(a, b, adj_x=flip_a, adj_y=flip_b, name=scope)


@export("sparse_matmul")
def sparse_matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    a, b = (raw.Cast(x, DstT=dtypes.float32) for x in (a, b))  # Either may be bfloat16.
    return matmul(a, b, transpose_a, transpose_b, name=name or "SparseMatMul")


@export("linalg.matvec")
def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "MatVec", [a, b]):
        column = matmul(a, raw.ExpandDims(b, -1), transpose_a=transpose_a, adjoint_a=adjoint_a)
        return raw.Squeeze(column, squeeze_dims=(-1,))


@export("linalg.transpose")
def matrix_transpose(a: Any, name: str = "matrix_transpose", conjugate: bool = False) -> Tensor:
    with name_scope(name, "matrix_transpose", [a]):
        a = convert_to_tensor(a, name="a")
        a, rank = conj(a) if conjugate else a, a.spec.rank
        if rank is not None and rank < 2:
            raise ValueError(
                f"Only matrices can be transposed, and {a.shape} is no matrix's shape (at {user_line()})"
            )
        if rank is None:
            return raw.MatrixTranspose(a)
        return raw.Transpose(a, [*range(rank - 2), rank - 1, rank - 2], name="transpose")


@export("linalg.adjoint")
@of_operators_too
def adjoint(matrix: Any, name: str | None = None) -> Tensor:
    return matrix_transpose(matrix, name or "adjoint", conjugate=True)


@export("linalg.trace")
@of_operators_too
def trace(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Trace", [x]) as scope:
        return raw.Sum(raw.MatrixDiagPart(x), -1, name=scope)


@export("linalg.cross")
def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    return raw.Cross(a, b, name=name)


def _drop_broadcast_axes(tensors: list[Tensor], terms: list[str], result: str) -> None:
    """An axis of the result may have size 1 in some operands, which then do without it."""
    for letter in result:
        having = [i for i, term in enumerate(terms) if letter in term]
        single = [i for i in having if tensors[i].shape[terms[i].index(letter)].value == 1]
        for i in single if single != having else ():
            tensors[i] = raw.Squeeze(tensors[i], squeeze_dims=(terms[i].index(letter),))
            terms[i] = terms[i].replace(letter, "", 1)


@export("linalg.einsum")
def einsum(equation: str, *inputs: Any, **kwargs: Any) -> Tensor:
    """Operands are contracted two at a time, from the left. `optimize` is a hint, and changes nothing."""
    if unknown := sorted(set(kwargs) - {"name", "optimize"}):
        raise TypeError(f"einsum got unexpected keyword arguments: {', '.join(unknown)}")
    with name_scope(kwargs.get("name"), "einsum", inputs):
        tensors = [convert_to_tensor(x) for x in inputs]
        terms, result = subscripts(equation, [x.spec.rank for x in tensors])
        _drop_broadcast_axes(tensors, terms, result)
        total, held = tensors[0], terms[0]
        if len(tensors) == 1:
            # TensorFlow takes any such palindrome for a trace, over the last two axes.
            is_trace = 2 in map(held.count, held) and held == held[::-1]
            is_trace &= "->" not in equation or (len(held), result) == (2, "")
            return trace(total) if is_trace else raw.Einsum(total, equation=f"{held}->{result}")
        for i in range(1, len(tensors)):
            needed = result + "".join(terms[i + 1 :])
            kept = "".join(letter for letter in dict.fromkeys(held + terms[i]) if letter in needed)
            kept = result if i == len(tensors) - 1 else kept
            total, held = raw.Einsum(total, tensors[i], equation=f"{held},{terms[i]}->{kept}"), kept
        return total


def _as_matrix(x: Tensor, axes: Any, summed_first: bool) -> tuple[Tensor, Any]:
    """`x` with the summed axes on one side and the free ones on the other, and the free ones' sizes."""
    known, shape = folding.constant_value(axes), x.spec.shape
    if shape is None or known is None:
        summed = raw.Reshape(raw.Cast(axes, DstT=dtypes.int32), [-1]) % raw.Rank(x)
        free = raw.ListDiff(raw.Range(0, raw.Rank(x), 1), summed)[0]
        sides = (summed, free) if summed_first else (free, summed)
        moved = raw.Transpose(x, raw.ConcatV2(*sides, 0))
    else:
        summed = [axis_in(axis, len(shape)) for axis in np.ravel(known).tolist()]
        free = [axis for axis in range(len(shape)) if axis not in summed]
        sides = (summed, free) if summed_first else (free, summed)
        order = sides[0] + sides[1]
        moved = x if order == list(range(len(shape))) else raw.Transpose(x, order)
        if shapes.is_known(shape):
            sizes = [math.prod(shape[axis] for axis in side) for side in sides]
            return raw.Reshape(moved, sizes), index_tensor([shape[axis] for axis in free])
    first, second = (raw.GatherV2(raw.Shape(x), index_tensor(side), 0) for side in sides)
    return raw.Reshape(moved, [raw.Prod(first, 0), raw.Prod(second, 0)]), second if summed_first else first


@export("linalg.tensordot")
def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Tensordot", [a, b]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        if isinstance(axes, (int, np.integer)):
            if axes < 0:
                raise ValueError(f"axes must be at least 0, but is {axes}")
            axes = list(range(-axes, 0)), list(range(axes))
        elif not isinstance(axes, Tensor) and (len(axes) != 2 or np.size(axes[0]) != np.size(axes[1])):
            raise ValueError(f"axes must be an integer, or two lists of the same length, but is {axes}")
        left, rows = _as_matrix(a, axes[0], summed_first=False)
        right, columns = _as_matrix(b, axes[1], summed_first=True)
        return raw.Reshape(raw.MatMul(left, right), raw.ConcatV2(rows, columns, 0), name=scope)
