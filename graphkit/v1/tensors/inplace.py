"""`inplace_ops`, with which decoders fill their caches. Each function gives a new tensor."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays

_MODULE = "python.ops.inplace_ops."


def _define(verb: str, kind: str) -> None:
    def changed(x: Any, i: Any, v: Any) -> Tensor:
        """`i` is a row, a vector of rows, or None for the whole of `x`. Rows wrap around."""
        x = convert_to_tensor(x)
        v = convert_to_tensor(v, x.dtype)
        if i is None:
            return changed(x[None], 0, raw.Reshape(v, raw.Shape(x)))[0]
        rows = arrays.cast(i, dtypes.int32) % arrays.shape(x)[0]
        return getattr(raw, kind)(x, rows[..., None], v)

    export_as(f"{_MODULE}inplace_{verb}", changed)
    export(f"{_MODULE}alias_inplace_{verb}")(changed)


_define("update", "TensorScatterUpdate")
_define("add", "TensorScatterAdd")
_define("sub", "TensorScatterSub")


@export(_MODULE + "empty_like")
def empty_like(x: Any, init: Any = None) -> Tensor:
    return arrays.zeros_like(x)
