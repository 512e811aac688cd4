"""The inner modules of ragged tensors, from which tensorflow-text and its like take their functions."""

from __future__ import annotations

from graphkit.v1 import namespace
from graphkit.v1.api import export_lazy, export_value
from graphkit.v1.tensors.ragged.tensor import RaggedTensor

_MODULES = {
    "array_ops": "expand_dims rank size tile",
    "batch_gather_ops": "batch_gather",
    "concat_ops": "concat",
    "gather_ops": "gather gather_nd",
    "math_ops": "reduce_all reduce_any reduce_max reduce_mean reduce_min reduce_prod reduce_sum",
    "squeeze_op": "squeeze",
    "string_ops": "reduce_join",
    "where_op": "where",
}


def _alias(name: str, public: str) -> None:
    export_lazy(f"python.ops.ragged.ragged_{name}", lambda: namespace.resolve(public))


for _module, _functions in _MODULES.items():
    for _name in _functions.split():
        _alias(f"{_module}.{_name}", _name)
for _name in ("from_sparse", "from_tensor", "to_sparse", "to_tensor"):
    export_value(f"python.ops.ragged.ragged_conversion_ops.{_name}", getattr(RaggedTensor, _name))
for _name in ("max", "mean", "min", "prod", "sqrt_n", "sum"):
    _alias(f"math_ops.segment_{_name}", f"unsorted_segment_{_name}")
