"""Making, casting, reshaping, joining and splitting tensors."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import build, dtypes, folding, shapes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.composite import Composite, IndexedSlices, SparseTensor, SparseTensorValue
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic, size_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export, export_as


def either(name: str, value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that also has an older name."""
    if value is not None and old_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{name}'")
    return old_value if value is None else value


@export("identity")
def identity(input: Any, name: str | None = None) -> Any:
    """The same value as a new node, to give it a name or control dependencies."""
    if isinstance(input, Composite) and not isinstance(input, IndexedSlices):
        return input.with_parts([raw.Identity(part, name=name) for part in input.parts()])
    return raw.Identity(input, name=name)


@export("identity_n")
def identity_n(input: Any, name: str | None = None) -> list[Tensor]:
    return list(build.node("IdentityN", list(input), name).outputs)


@export("guarantee_const")
def guarantee_const(input: Any, name: str | None = None) -> Tensor:
    return raw.Identity(input, name=name or "GuaranteeConst")


@export("stop_gradient")
def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    """The same value, which gradients treat as a constant."""
    return raw.StopGradient(input, name=name)


@export("ensure_shape")
def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    return raw.EnsureShape(x, shape=shapes.plain(shape), name=name)


def _is_sparse(x: Any) -> bool:
    return isinstance(x, (SparseTensor, SparseTensorValue))


def _measure(kind: str, x: Any, name: str | None, value_for: Callable[[Any], Any], **attrs: Any) -> Tensor:
    """A Shape, Size or Rank node, or a constant if the static shape tells, so that `x` need not be fed."""
    with name_scope(name, kind, [x]) as scope:
        x = convert_to_tensor(x)
        value = None if x.spec.shape is None else value_for(x.spec.shape)
        if value is None:
            return getattr(raw, kind)(x, name=scope, **attrs)
        return constant(value, attrs.get("out_type", dtypes.int32), name=scope)


@export("shape")
def shape(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The sizes of a tensor when the graph runs, as an int32 vector.

    `x.shape` has those known while it is built.
    """
    if _is_sparse(input):
        return raw.Cast(input.dense_shape, DstT=as_dtype(out_type), name=name or "Shape")
    return _measure("Shape", input, name, lambda s: None if None in s else s, out_type=as_dtype(out_type))


@export("shape_n")
def shape_n(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    return [shape(x, name or "ShapeN", out_type) for x in input]


@export("size")
def size(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The number of a tensor's elements when the graph runs, as a scalar."""
    if _is_sparse(input):
        return raw.Cast(raw.Prod(input.dense_shape, [0]), DstT=as_dtype(out_type), name=name or "Size")
    return _measure("Size", input, name, shapes.size_of, out_type=as_dtype(out_type))


@export("rank")
def rank(input: Any, name: str | None = None) -> Tensor:
    if _is_sparse(input):
        return size(input.dense_shape, name or "Rank")
    return _measure("Rank", input, name, len)


@export("fill")
def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    """A tensor of the shape `dims` with one value everywhere, in that value's dtype."""
    return raw.Fill(dims, value, name=name)


def _filled(shape: Any, value: Any, dtype: Any, name: str | None, default_name: str) -> Tensor:
    with name_scope(name, default_name, [shape]) as scope:
        if isinstance(shape, float) or (isinstance(shape, (list, tuple)) and not is_symbolic(shape)):
            shape = TensorShape(shape)
        sizes = size_tensor(shape, "shape_as_tensor")
        if sizes.spec.rank != 1:
            sizes = raw.Reshape(sizes, [-1])
        return raw.Fill(sizes, constant(value, dtype), name=scope)


@export("zeros")
def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros, float32 by default. `shape` may hold tensors, but not None."""
    return _filled(shape, "" if as_dtype(dtype).kind == "S" else 0, dtype, name, "zeros")


@export("ones")
def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones, float32 by default. `shape` may hold tensors, but not None."""
    return _filled(shape, 1, dtype, name, "ones")


def _filled_like(make: Callable[..., Tensor], x: Any, dtype: Any, name: str | None, optimize: bool) -> Tensor:
    with name_scope(name, f"{make.__name__}_like", [x]) as scope:
        x = convert_to_tensor(x, name="tensor")
        result = make(shape_of(x) if optimize else raw.Shape(x), x.dtype if dtype is None else dtype, scope)
    result.set_shape(x.spec.shape)
    return result


@export("zeros_like")
def zeros_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Zeros in the shape of a tensor, and in its dtype unless another is given."""
    return _filled_like(zeros, tensor, dtype, name, optimize)


@export("ones_like")
def ones_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Ones in the shape of a tensor, and in its dtype unless another is given."""
    return _filled_like(ones, tensor, dtype, name, optimize)


@export("cast")
def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """Converts each element to `dtype`.

    Floats become integers by rounding toward 0, and no gradient passes through integers.
    """
    dtype = as_dtype(dtype).base_dtype
    if isinstance(x, Tensor) and x.dtype == dtype:
        return x
    with name_scope(name, "Cast", [x]) as scope:
        if isinstance(x, (SparseTensor, IndexedSlices)):
            return type(x)(indices=x.indices, values=cast(x.values, dtype, scope), dense_shape=x.dense_shape)
        x = convert_to_tensor(x, name="x")
        return x if x.dtype == dtype else raw.Cast(x, DstT=dtype, name=scope)


def _caster(function_name: str, dtype: dtypes.DType, default_name: str) -> Callable[..., Tensor]:
    def function(x: Any, name: str = default_name) -> Tensor:
        return cast(x, dtype, name)

    return export_as(function_name, function, doc=f"Casts `x` to {dtype.name}, as `tf.cast` does.")


to_float = _caster("to_float", dtypes.float32, "ToFloat")
to_double = _caster("to_double", dtypes.float64, "ToDouble")
to_int32 = _caster("to_int32", dtypes.int32, "ToInt32")
to_int64 = _caster("to_int64", dtypes.int64, "ToInt64")
to_bfloat16 = _caster("to_bfloat16", dtypes.bfloat16, "ToBFloat16")
to_complex64 = _caster("to_complex64", dtypes.complex64, "ToComplex64")
to_complex128 = _caster("to_complex128", dtypes.complex128, "ToComplex128")


@export("saturate_cast")
def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Casts to `dtype` after clipping to its range, so that nothing wraps."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        value, dtype = convert_to_tensor(value, name="value"), as_dtype(dtype)
        if float(value.dtype.min) < float(dtype.min):
            value = raw.Maximum(value, constant(dtype.min, value.dtype))
        if float(value.dtype.max) > float(dtype.max):
            value = raw.Minimum(value, constant(dtype.max, value.dtype))
        return cast(value, dtype, scope)


@export("range")
def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """A vector from `start` up to but not including `limit`, in steps of `delta`.

    One argument is the limit.
    """
    if limit is None:
        start, limit = 0, start
    with name_scope(name, "Range", [start, limit, delta]) as scope:
        given = {"start": start, "limit": limit, "delta": delta}
        bounds = [convert_to_tensor(x, name=label, dtype_hint=dtype) for label, x in given.items()]
        if dtype is None:
            dtype = max((bound.dtype for bound in bounds), key=lambda t: (t.is_floating, t.size))
        start, limit, delta = (cast(bound, dtype) for bound in bounds)
        if start.dtype.is_integer and folding.constant_value(start) is None:
            # Only the length then has to be known at compile time.
            return raw.AddV2(start, raw.Range(0, limit - start, delta), name=scope)
        return raw.Range(start, limit, delta, name=scope)


@export("reshape")
def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same elements in row-major order, in another shape.

    One size may be -1, which takes what is left.
    """
    return raw.Reshape(tensor, shape, name=name)


@export("expand_dims")
def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Inserts an axis of size 1 at `axis`; -1 puts it last."""
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("Must specify an axis argument to tf.expand_dims()")
    return raw.ExpandDims(input, axis, name=name)


@export("squeeze")
def squeeze(input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Removes the given axes of size 1. By default it removes all of them, even a batch of one."""
    axis = either("axis", axis, "squeeze_dims", squeeze_dims)
    axes = () if axis is None else tuple(int(a) for a in np.ravel(axis))
    return raw.Squeeze(input, squeeze_dims=axes, name=name)


@export("transpose")
def transpose(a: Any, perm: Any = None, name: str | None = "transpose", conjugate: bool = False) -> Tensor:
    """Reorders the axes, so that axis `i` of the result is axis `perm[i]`.

    By default it reverses them all.
    """
    with name_scope(name, "transpose", [a]) as scope:
        a = convert_to_tensor(a, name="a")
        if perm is None:
            known = a.spec.rank
            perm = range(rank(a) - 1, -1, -1) if known is None else list(builtins.range(known))[::-1]
        kind = raw.ConjugateTranspose if conjugate and a.dtype.is_complex else raw.Transpose
        return kind(a, perm, name=scope)


@export("invert_permutation")
def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    return raw.InvertPermutation(x, name=name)


def _listed(values: Any, action: str) -> list[Any]:
    values = list(values)
    if not values:
        raise ValueError(f"There must be at least one tensor to {action}")
    return values


@export("stack")
def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis, the first by default."""
    if axis == 0:
        return convert_to_tensor(values if hasattr(values, "shape") else list(values), name=name)
    return raw.Pack(*_listed(values, "stack"), axis=int(axis), name=name)


@export("parallel_stack")
def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Tensor:
    return raw.Pack(*_listed(values, "stack"), name=name)


@export("unstack")
def unstack(value: Any, num: Any = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices of a tensor along `axis`, as a list.

    Their number must be known while the graph is built, or given as `num`.
    """
    value = convert_to_tensor(value)
    if num is None and value.spec.shape is not None:
        num = value.spec.shape[rules.axis_in(axis, value.spec.rank)]
    if num is None:
        raise ValueError(f"Cannot infer num from shape {value.shape}")
    return list(build.node("Unpack", [value], name, num=int(num), axis=int(axis)).outputs)


@export("concat")
def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they already have. Their other sizes must be equal."""
    if isinstance(values, int) and isinstance(axis, (list, tuple)):
        raise TypeError("tf.concat takes (values, axis); the order (axis, values) is TensorFlow 0's")
    values = _listed(values if isinstance(values, (list, tuple)) else [values], "concatenate")
    if len(values) == 1:
        if is_symbolic(axis) or np.ndim(axis):
            given = convert_to_tensor(axis)
            if not given.dtype.is_integer or given.spec.rank:
                raise ValueError(f"tf.concat takes (values, axis), and {given} is no integer scalar")
        with name_scope(name, "concat", values):
            return identity(convert_to_tensor(values[0]), name)
    if not is_symbolic(values):
        with name_scope(name, "concat", [axis]) as scope:
            typed = next((value for value in values if np.size(value)), values[0])
            dtype = convert_to_tensor(typed).dtype
            return raw.ConcatV2(*[convert_to_tensor(value, dtype) for value in values], axis, name=scope)
    return raw.ConcatV2(*values, axis, name=name)


@export("split")
def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: Any = None, name: str | None = "split"
) -> list[Tensor]:
    """Cuts a tensor along `axis` into a list: of that many equal parts, or of parts with the listed sizes."""
    if isinstance(num_or_size_splits, (int, np.integer, shapes.Dimension)):
        return list(build.node("Split", [axis, value], name, num_split=int(num_or_size_splits)).outputs)
    with name_scope(name, "split", [value]) as scope:
        sizes = size_tensor(num_or_size_splits, "size_splits")
        if sizes.spec.rank == 0:
            raise ValueError(f"num_or_size_splits must be a Python integer or a vector, but is {sizes}")
        num = sizes.spec.dims(1, "num_or_size_splits")[0] if num is None else num
        if num is None:
            raise ValueError(f"Cannot infer num from shape {sizes.shape}")
        return list(build.node("SplitV", [value, sizes, axis], scope, num_split=int(num)).outputs)


@export("tile")
def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """Repeats the whole tensor `multiples[i]` times along each axis `i`."""
    return raw.Tile(input, multiples, name=name)


@export("pad")
def pad(
    tensor: Any, paddings: Any, mode: str = "CONSTANT", name: str | None = None, constant_values: Any = 0
) -> Tensor:
    """Pads each axis `i` by `paddings[i] = [before, after]`, with a constant or by mirroring."""
    if mode.upper() != "CONSTANT":
        return raw.MirrorPad(tensor, paddings, mode=mode.upper(), name=name)
    if not is_symbolic(constant_values) and np.ndim(constant_values) == 0 and constant_values == 0:
        return raw.Pad(tensor, paddings, name=name)
    return raw.PadV2(tensor, paddings, constant_values, name=name)


@export("reverse")
def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """Reverses a tensor along each of the axes in the list `axis`."""
    if isinstance(axis, (list, tuple)):  # TensorFlow reads the flags of its first releases as axes 0 and 1.
        axis = [int(each) if isinstance(each, bool) else each for each in axis]
    return raw.ReverseV2(tensor, axis, name=name)


@export("broadcast_to")
def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """Repeats a tensor along new leading axes and axes of size 1, up to `shape`."""
    return raw.BroadcastTo(input, shape, name=name)


@export("broadcast_static_shape")
def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    return TensorShape(rules.broadcast_shapes(shapes.plain(shape_x), shapes.plain(shape_y)))


def sizes_of(x: Tensor, rank: int | None = None) -> list[Any]:
    """A tensor's sizes: ints where they are known, and scalar tensors elsewhere."""
    x = convert_to_tensor(x)
    if rank is None and x.spec.shape is None:
        raise ValueError(f"The rank of '{x.name}' must be known")
    known = x.spec.dims(x.spec.rank if rank is None else rank, f"'{x.name}'")
    if None not in known:
        return list(known)
    dynamic = raw.Shape(x)
    return [dynamic[axis] if size is None else size for axis, size in enumerate(known)]


def static_int(value: Any) -> int | None:
    """An integer or scalar tensor as an int, if it is known while the graph is built."""
    known = folding.needed_value(value)
    return None if known is None else int(known)
