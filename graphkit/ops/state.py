"""Variables and the ops that write them. A write's kernel computes the new value; the runtime stores it."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, Fails, Runs, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.ops import lenient, rules


@op("VariableV2", rules.declared, grad=None, stateful=True)
def _variable(xp: Backend, *, dtype: DType, shape: Shape) -> Array:
    raise AssertionError("A variable is read by the nodes that use it.")


@op(
    "IsVariableInitialized",
    lambda ref: Spec(dtypes.bool, ()),
    grad=None,
    runs=Runs.HOST,
    stateful=True,
    takes_uninitialized=True,
)
def _is_variable_initialized(xp: Backend, ref: Array) -> Array:
    return ref is not None


def _assign_rule(ref: Spec, value: Spec, *, validate_shape: bool) -> Spec:
    return value.like(shapes.merge(ref.shape, value.shape) if validate_shape else value.shape)


@op("Assign", _assign_rule, same=ALL, grad=None, overwrites=True)
def _assign(xp: Backend, ref: Array, value: Array, *, validate_shape: bool = True) -> Array:
    """`ref` is None: a variable need not be initialised to be assigned."""
    return value


def _update_rule(ref: Spec, value: Spec) -> Spec:
    return ref.like(shapes.merge(ref.shape, value.shape))


_WRITE: dict[str, Any] = {"grad": None, "writes": True}
op("AssignAdd", _update_rule, same=ALL, kinds="iufc", **_WRITE)(lambda xp, ref, value: ref + value)
op("AssignSub", _update_rule, same=ALL, kinds="iufc", **_WRITE)(lambda xp, ref, value: ref - value)


def _scatter_rule(ref: Spec, indices: Spec, updates: Spec) -> Spec:
    if not indices.dtype.is_integer:
        raise TypeError(f"The indices must be int32 or int64, not {indices.dtype.name}")
    if ref.shape == ():
        raise ValueError("The variable must be at least rank 1")
    if ref.shape is not None and indices.shape is not None and updates.shape != ():
        shapes.merge(indices.shape + ref.shape[1:], updates.shape)
    return ref.like(ref.shape)


_BY_ROWS = Fails([1], lambda xp, ref, indices, updates: xp.check_range(indices, ref.shape[0]))


def _scatter(name: str, how: str) -> None:
    @op(
        name,
        _scatter_rule,
        same=[0, 2],
        grad=None,
        writes_rows=True,
        lenient=lenient.scatter_rows,
        fails=_BY_ROWS,
    )
    def kernel(xp: Backend, ref: Array, indices: Array, updates: Array) -> Array:
        xp.check_range(indices, ref.shape[0])
        return xp.scatter_rows(ref, indices, updates, how)


SCATTERS = {
    "ScatterUpdate": "set",
    "ScatterAdd": "add",
    "ScatterSub": "subtract",
    "ScatterMul": "multiply",
    "ScatterDiv": "divide",
    "ScatterMin": "minimum",
    "ScatterMax": "maximum",
}
for _name, _how in SCATTERS.items():
    _scatter(_name, _how)


def _increment_rule(ref: Spec) -> Spec:
    return ref.like(ref.dims(0, "The counter"))


@op("IncrementBelow", _increment_rule, kinds="i", fails=Fails(), **_WRITE)
def _increment_below(xp: Backend, ref: Array, *, limit: int) -> Array:
    xp.check(ref < limit, f"Reached limit of {limit}", error=errors.OutOfRangeError)
    return ref + 1


def _duplicates_rule(values: Spec, indices: Spec) -> list[Spec]:
    rules.require_integers(indices, "indices")
    rows = indices.dims(1, "The indices")
    shapes.merge(rows, None if values.shape is None else values.shape[:1])
    return [values.like(values.shape), Spec(dtypes.bool, rows)]


@op("SumDuplicates", _duplicates_rule, kinds="iufc", grad=None)
def _sum_duplicates(xp: Backend, values: Array, indices: Array) -> Any:
    """For each row, the sum of the rows with its index, and whether it is the one that stands for them.

    Unlike Unique, it keeps shapes static, so a sparse training step stays one XLA program.
    """
    if not indices.size:
        return values, xp.zeros(0, bool)
    # One sort of index and position packed together is several times faster than argsort in XLA.
    packed = xp.sort(indices.astype("int64") << 32 | xp.arange(indices.size, dtype="int64"), stable=False)
    ordered, order = packed >> 32, packed.astype("int32")
    starts = xp.concatenate([xp.ones(1, bool), ordered[1:] != ordered[:-1]])
    place = xp.scatter(xp.zeros_like(order), order, xp.arange(order.size, dtype=order.dtype))
    group = (xp.cumsum(starts, dtype="int32") - 1)[place]
    return xp.scatter(xp.zeros_like(values), group, values, "add")[group], starts[place]
