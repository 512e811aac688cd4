"""The backward walk."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from graphkit.autodiff import cotangents, regions
from graphkit.autodiff.paths import REGISTERED, ancestors, dependents, differentiated
from graphkit.graph import shapes
from graphkit.graph.build import node, raw, shape_of, zeros_like
from graphkit.graph.composite import IndexedSlices, convert_to_tensor_or_composite
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.registry import GENERIC, OPS, Runs, positions
from graphkit.graph.tensor import Operation, Region, Tensor

Terms = dict[Tensor, list[Any]]


def _source(x: Any) -> Tensor:
    tensor = x._as_graph_element() if hasattr(x, "_as_graph_element") else convert_to_tensor(x)
    return tensor if tensor.stands_for is None or tensor.op.gradient is not None else tensor.stands_for


def gradients(
    ys: Sequence[Any],
    xs: Sequence[Any],
    grad_ys: Sequence[Any] | None = None,
    name: str | None = "gradients",
    stop_gradients: Sequence[Any] = (),
) -> list[Any]:
    """The gradient of the sum of `ys` for each of `xs`: a tensor, IndexedSlices, or None with no path."""
    if grad_ys is not None and len(grad_ys) != len(ys):
        raise ValueError(f"Passed {len(grad_ys)} grad_ys for {len(ys)} ys (at {user_line()})")
    with name_scope(name, "gradients", [*ys, *xs]):
        outputs = [convert_to_tensor(y) for y in ys]
        sources = [_source(x) for x in xs]
        pairs = zip(outputs, grad_ys or [None] * len(outputs))
        seeds = [(y, seed(y, given)) for y, given in pairs if cotangents.has_gradient(y) or y in sources]
        found = walk(seeds, sources, stops={_source(x) for x in stop_gradients})
        return [cotangents.total(found[x], x) for x in sources]


def seed(y: Tensor, given: Any) -> Any:
    if given is None:
        if y.dtype.is_complex:
            raise TypeError(f"Gradients of complex tensors must set grad_ys (at {user_line()})")
        ones = raw.Fill(shape_of(y), constant(1, y.dtype))
        ones.set_shape(y.spec.shape)
        return ones
    found = (
        convert_to_tensor_or_composite(given)
        if hasattr(given, "graph")
        else convert_to_tensor(given, y.dtype)
    )
    if found.dtype != y.dtype:
        raise TypeError(f"The gradient for {y} has dtype {found.dtype.name} (at {user_line()})")
    if isinstance(found, Tensor) and not shapes.compatible(found.spec.shape, y.spec.shape):
        # TensorFlow leaves such a seed to the first gradient function, which broadcasts or reshapes it.
        is_as_large = shapes.size_of(found.spec.shape) == (shapes.size_of(y.spec.shape) or -1)
        reshapes = is_as_large or found.spec.rank > y.spec.rank
        return (raw.Reshape if reshapes else raw.BroadcastTo)(found, shape_of(y))
    return found


def walk(
    seeds: Iterable[tuple[Tensor, Any]],
    sources: Collection[Tensor],
    stops: Collection[Tensor] = (),
    within: Region | None = None,
) -> Terms:
    """Carry cotangents back to the sources. Gives the terms of each tensor's cotangent."""
    terms: Terms = defaultdict(list)
    for tensor, cotangent in seeds:
        terms[tensor].append(cotangent)
    ops = ancestors(list(terms), sources, within)
    reached = dependents(ops, sources)
    between = set(terms)  # On a path from a source to a seed, whether or not a gradient passes along it.
    for op in map(differentiated, reversed(ops)):
        wanted = [tensor in reached and cotangents.has_gradient(tensor) for tensor in op.inputs]
        if not between.isdisjoint(op.outputs):
            between.update(itertools.compress(op.inputs, wanted))
        if not any(wanted) or not any(terms.get(t) and t not in stops for t in op.outputs):
            continue
        with name_scope(f"{op.name}_grad"), op.graph.building(devices=(op.device,) if op.device else ()):
            given = [None if t in stops else cotangents.total(terms[t], t) for t in op.outputs]
            if op.type == "While":  # As in TensorFlow, a loop variable that is stopped later gets zeros.
                for i, t in enumerate(op.outputs[: op.arity]):
                    if given[i] is None and t in between and t not in stops:
                        given[i] = zeros_like(t)
            terms.update({t: [g] for t, g in zip(op.outputs, given) if g is not None})
            for tensor, is_wanted, found in zip(op.inputs, wanted, _differentiate(op, given, wanted)):
                if is_wanted and found is not None:
                    terms[tensor].append(_fitted(found, tensor, op))
    return terms


def _fitted(cotangent: Any, of: Tensor, op: Operation) -> Any:
    if isinstance(cotangent, Tensor):
        if cotangent.dtype != of.dtype or not shapes.compatible(cotangent.spec.shape, of.spec.shape):
            raise ValueError(f"The gradient {cotangent} does not fit the input {of} of {op.describe()}")
        if cotangent.op.region is not of.graph.blocks.region:
            cotangent = raw.Identity(cotangent)  # Its shape is known in this branch alone.
        cotangent.set_shape(of.spec.shape)
    return cotangent


def _rule(op: Operation) -> tuple[Any, bool]:
    """A node's gradient function, and whether a user wrote it."""
    if callable(op.gradient):
        return op.gradient, True
    name = op.gradient or op.type
    if name in REGISTERED:
        return REGISTERED[name], True
    if op.gradient is None:
        return op.op_def.grad, False
    if name not in OPS:
        raise LookupError(f"No gradient is registered as '{name}', which is asked for by {op.describe()}")
    return OPS[name].grad, False


def _differentiate(op: Operation, given: list[Any], wanted: list[bool]) -> Sequence[Any]:
    rule, is_users = _rule(op)
    if rule is None:
        return []
    if is_users:
        filled = [
            cotangents.dense(g, tensor) if g is None and cotangents.has_gradient(tensor) else g
            for g, tensor in zip(given, op.outputs)
        ]
        found = rule(op, *filled)
        found = list(found) if isinstance(found, (list, tuple)) else [found]
        if len(found) != len(op.inputs):
            raise ValueError(
                f"{len(found)} gradients were given for the {len(op.inputs)} inputs of {op.describe()}"
            )
        return [None if g is None else convert_to_tensor_or_composite(g) for g in found]
    if not op.op_def.sparse_grad:
        given = [convert_to_tensor(g) if isinstance(g, IndexedSlices) else g for g in given]
    if op.type in ("Cond", "While"):
        return regions.differentiate(op, given, wanted, walk)
    found = _generic(op, given, wanted) if rule is GENERIC else rule(op, *given)
    is_zero = all(g is None or cotangents.is_zero(g) for g in given)
    return cotangents.zeros_for(found, op.inputs) if is_zero else found


def gradient_function(op: Operation) -> Callable[..., Any] | None:
    """`function(op, *cotangents)`, which gives a gradient or None per input. None if the node has none."""
    rule, is_users = _rule(differentiated(op))
    if rule is None or is_users:
        return rule

    def function(op: Operation, *given: Any) -> Any:
        op = differentiated(op)
        found = _differentiate(op, list(given), list(map(cotangents.has_gradient, op.inputs)))
        padded = [*found, *[None] * (len(op.inputs) - len(found))]
        return padded[0] if len(padded) == 1 else padded

    return function


def _generic(op: Operation, given: list[Any], wanted: list[bool]) -> list[Any]:
    definition = OPS[op.gradient] if isinstance(op.gradient, str) else op.op_def
    if definition.missing or definition.stateful or definition.where(op.attrs) is Runs.HOST:
        raise UnsupportedError(f"graphkit has no gradient for {op.describe()}")
    static = tuple(positions(definition.static, op.arity))
    wrt = tuple(i for i, is_wanted in enumerate(wanted) if is_wanted and i not in static)
    if not wrt:
        return []
    present = tuple(i for i, g in enumerate(given) if g is not None)
    attrs: dict[str, Any] = {
        "forward": definition.name,
        "attrs": op.attrs,
        "arity": op.arity,
        "static": static,
    }
    made = node("Vjp", [*op.inputs, *[given[i] for i in present]], wrt=wrt, given=present, **attrs)
    found = dict(zip(wrt, made.outputs))
    return [found.get(i) for i in range(op.arity)]


def explain_missing(ys: Sequence[Any], xs: Sequence[Any]) -> str:
    """Why no gradient reaches any of `xs`: the nodes that cut the path."""
    outputs, sources = [convert_to_tensor(y) for y in ys], [_source(x) for x in xs]
    ops = ancestors(outputs, sources)
    reached = dependents(ops, sources, lambda op: _rule(differentiated(op))[0] is not None)
    cuts = [op for op in ops if not reached.isdisjoint(op.inputs) and reached.isdisjoint(op.outputs)]
    cuts = [op for op in cuts if not op.op_def.reads_shape_only]
    if not cuts:
        return "The loss does not depend on these variables."
    return "The path is cut by ops that have no gradient: " + ", ".join(op.describe() for op in cuts[-3:])
