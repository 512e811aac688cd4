"""The helpers in TensorFlow's modules of ops that are in no public namespace, but that libraries call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.formats.hashes import DEFAULT_KEY
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors import arrays, linalg, rearranging, sorting, strings
from graphkit.v1.tensors.control_flow import while_loop

_ARRAYS, _MATH, _STRINGS = (f"python.ops.{name}_ops." for name in ("array", "math", "string"))

export_value(_ARRAYS + "NEW_AXIS", -1)
export_value(_ARRAYS + "SHRINK_AXIS", -2)
export_value("python.ops.sparse_ops._DEFAULT_HASH_KEY", DEFAULT_KEY)
export(_MATH + "sparse_matmul")(linalg.sparse_matmul)
export(_ARRAYS + "ref_identity")(arrays.identity)


def _measure(kind: str, function: Any, x: Any, name: Any, optimize: bool, **attrs: Any) -> Tensor:
    """Without `optimize` the node stays, even where the static shape tells."""
    if optimize or hasattr(x, "dense_shape"):
        return function(x, name, **attrs)
    return getattr(raw, kind)(x, name=name, **attrs)


@export(_ARRAYS + "shape_internal")
def shape_internal(
    input: Any, name: Any = None, optimize: bool = True, out_type: Any = dtypes.int32
) -> Tensor:
    return _measure("Shape", arrays.shape, input, name, optimize, out_type=dtypes.as_dtype(out_type))


@export(_ARRAYS + "size_internal")
def size_internal(
    input: Any, name: Any = None, optimize: bool = True, out_type: Any = dtypes.int32
) -> Tensor:
    return _measure("Size", arrays.size, input, name, optimize, out_type=dtypes.as_dtype(out_type))


@export(_ARRAYS + "rank_internal")
def rank_internal(input: Any, name: Any = None, optimize: bool = True) -> Tensor:
    return _measure("Rank", arrays.rank, input, name, optimize)


@export(_ARRAYS + "listdiff")
def listdiff(x: Any, y: Any, out_idx: Any = None, name: str | None = None) -> sorting.ListDiff:
    return sorting.setdiff1d(x, y, out_idx or dtypes.int32, name)


@export(_ARRAYS + "get_positive_axis")
def get_positive_axis(axis: int, ndims: int | None) -> int:
    if not isinstance(axis, int):
        raise TypeError(f"The axis must be an int, not {type(axis).__name__}")
    if ndims is None and axis < 0:
        raise ValueError(f"The axis {axis} counts from the end, and the rank is not known")
    return axis if ndims is None else rules.axis_in(axis, ndims)


@export(_ARRAYS + "convert_to_int_tensor")
def convert_to_int_tensor(tensor: Any, name: str, dtype: Any = dtypes.int32) -> Tensor:
    tensor = convert_to_tensor(tensor, name=name, dtype_hint=dtype)
    rules.require_integers(tensor.spec, name)
    return arrays.cast(tensor, dtype)


@export(_ARRAYS + "repeat_with_axis")
def repeat_with_axis(data: Any, repeats: Any, axis: int, name: str | None = None) -> Tensor:
    if not isinstance(axis, int):
        raise TypeError(f"The axis must be an int, not {type(axis).__name__}")
    return rearranging.repeat(data, repeats, axis, name)


@export(_ARRAYS + "tile_one_dimension")
def tile_one_dimension(data: Any, axis: int, multiple: Any) -> Tensor:
    axes = arrays.range(arrays.rank(data))
    return raw.Tile(data, raw.SelectV2(raw.Equal(axes, axes[axis]), multiple, 1))


@export(_MATH + "reduced_shape")
def reduced_shape(input_shape: Any, axes: Any) -> Tensor:
    """The shape of a reduction that keeps its axes."""
    sizes, axes = (arrays.to_int32(index_tensor(x)) for x in (input_shape, axes))
    rank = arrays.size(sizes)
    chosen = raw.Equal(raw.Reshape(axes, [-1, 1]) % raw.Maximum(rank, 1), arrays.range(rank))
    return raw.SelectV2(raw.Any(chosen, 0), 1, sizes)


@export(_MATH + "_bucketize")
def bucketize(input: Any, boundaries: Sequence[float], name: str | None = None) -> Tensor:
    if not isinstance(boundaries, (list, tuple)):
        raise TypeError(f"The boundaries must be a list, not {boundaries!r}")
    return raw.Bucketize(input, boundaries=list(map(float, boundaries)), name=name)


@export(_STRINGS + "string_split")
def string_split(source: Any, sep: Any = None, skip_empty: bool = True, delimiter: Any = None) -> Any:
    return strings.string_split(source, sep, skip_empty, delimiter)


@export(_STRINGS + "string_split_v2")
def string_split_v2(source: Any, sep: Any = None, maxsplit: int = -1) -> Any:
    return strings.split(source, sep, maxsplit)


@export("python.ops.signal.util_ops.gcd")
def gcd(a: Any, b: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "gcd", [a, b]):
        a, b = convert_to_tensor(a), convert_to_tensor(b)
        for x in (a, b):
            x.spec.dims(0, "Each number")
            if not x.dtype.is_integer:
                raise ValueError(f"Only integers have a greatest common divisor, not {x.dtype.name}")
        return while_loop(lambda _, b: b > 0, lambda a, b: (b, a % b), (a, b), back_prop=False)[0]
