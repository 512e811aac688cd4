"""Ops that `tf.nn` has no function for, and that programs reach through TensorFlow's generated modules."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


def _export_batch_norm(kind: str) -> None:
    @export(f"raw_ops.{kind}")
    def function(
        x: Any,
        scale: Any,
        offset: Any,
        mean: Any,
        variance: Any,
        epsilon: float = 0.0001,
        data_format: str = "NHWC",
        is_training: bool = True,
        name: str | None = None,
    ) -> list[Tensor]:
        attrs = {"epsilon": epsilon, "data_format": data_format, "is_training": is_training}
        return getattr(raw, kind)(x, scale, offset, mean, variance, name=name, **attrs)


_export_batch_norm("FusedBatchNorm")
_export_batch_norm("FusedBatchNormV2")


@export("raw_ops.MaxPoolV2", "python.ops.gen_nn_ops.max_pool_v2")
def max_pool_v2(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    return raw.MaxPoolV2(input, ksize, strides, padding=padding, data_format=data_format, name=name)


@export("raw_ops.ReluGrad", "python.ops.gen_nn_ops.relu_grad", "python.ops.gen_nn_ops._relu_grad")
def relu_grad(gradients: Any, features: Any, name: str | None = None) -> Tensor:
    return raw.ReluGrad(gradients, features, name=name)
