"""Branches and loops. The compiler and the runtime run their regions; `autodiff` gives their gradients."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Fails, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Region
from graphkit.ops import rules


def _structural(*attrs: Any) -> Any:
    raise AssertionError("This op has no kernel: it is part of the graph's structure.")


@op("Parameter", rules.declared, grad=None, stateful=True)
def _parameter(xp: Backend, *, dtype: DType, shape: Shape) -> Array:
    """A value that a region is given."""
    return _structural()


def _require_predicate(predicate: Spec) -> None:
    if not predicate.dtype.is_bool:
        raise TypeError(f"The predicate must be bool, not {predicate.dtype.name}")
    if predicate.shape is not None and any(size not in (1, None) for size in predicate.shape):
        raise ValueError(f"The predicate must be a scalar, but has shape {shapes.show(predicate.shape)}")


def _cond_rule(predicate: Spec, *, then_branch: Region, else_branch: Region) -> list[Spec]:
    _require_predicate(predicate)
    types = [[tensor.dtype.name for tensor in branch.results] for branch in (then_branch, else_branch)]
    if types[0] != types[1]:
        raise ValueError(f"Outputs of true_fn and false_fn must have the same types: {types[0]}, {types[1]}")
    pairs = zip(then_branch.results, else_branch.results)
    return [Spec(a.dtype, shapes.common(a.spec.shape, b.spec.shape)) for a, b in pairs]


@op("Cond", _cond_rule, sparse_grad=True)
def _cond(xp: Backend, cond: Array, *, then_branch: Region, else_branch: Region) -> Any:
    """Gives the results of one branch."""
    return _structural()


def _while_rule(*initial: Spec, cond: Region, body: Region) -> list[Spec]:
    _require_predicate(cond.results[0].spec)
    types = [[x.dtype.name for x in group] for group in (initial, body.results)]
    if types[0] != types[1]:
        raise TypeError(f"The loop variables enter as {types[0]}, but are {types[1]} after one iteration")
    return [*[param.spec for param in body.params], Spec(dtypes.int32, ())]


@op("While", _while_rule)
def _while(xp: Backend, *initial: Array, cond: Region, body: Region) -> Any:
    """Gives the last value of each loop variable, and then the trip count."""
    return _structural()


op("Marker", lambda: Spec(dtypes.bool, ()), grad=None)(lambda xp: xp.asarray(True))


@op("FromBranch", rules.unchanged, grad=lambda node, g: [g], fails=Fails([1]))
def _from_branch(xp: Backend, value: Array, predicate: Array, *, branch: bool) -> Array:
    """A tensor of a branch, used outside it."""
    xp.check(predicate == branch, "This tensor has no value, because its tf.cond branch was not taken")
    return value
