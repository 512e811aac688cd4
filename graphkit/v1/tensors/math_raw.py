"""The generated wrappers of single math ops that programs import from `gen_math_ops`."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


@export("python.ops.gen_math_ops.inv")
def inv(x: Any, name: str | None = None) -> Tensor:
    return raw.Inv(x, name=name)


@export("python.ops.gen_math_ops.mat_mul")
def mat_mul(
    a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None
) -> Tensor:
    return raw.MatMul(a, b, transpose_a=bool(transpose_a), transpose_b=bool(transpose_b), name=name)


@export("python.ops.gen_math_ops.batch_mat_mul")
def batch_mat_mul(
    x: Any, y: Any, adj_x: bool = False, adj_y: bool = False, name: str | None = None
) -> Tensor:
    return raw.BatchMatMul(x, y, adj_x=bool(adj_x), adj_y=bool(adj_y), name=name)


@export("python.ops.gen_math_ops.approximate_equal")
def approximate_equal(x: Any, y: Any, tolerance: float = 1e-5, name: str | None = None) -> Tensor:
    return raw.ApproximateEqual(x, y, tolerance=tolerance, name=name)


@export("python.ops.gen_math_ops._clip_by_value")
def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Tensor:
    return raw.ClipByValue(t, clip_value_min, clip_value_max, name=name)


@export("python.ops.gen_math_ops.tanh_grad")
def tanh_grad(y: Any, dy: Any, name: str | None = None) -> Tensor:
    return raw.TanhGrad(y, dy, name=name)


@export("python.ops.gen_math_ops.sigmoid_grad")
def sigmoid_grad(y: Any, dy: Any, name: str | None = None) -> Tensor:
    return raw.SigmoidGrad(y, dy, name=name)
