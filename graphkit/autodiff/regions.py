"""The gradient of a branch is a branch, and that of a loop is a loop that reads the tape backwards."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.autodiff import cotangents, tape
from graphkit.autodiff.paths import ancestors, dependents
from graphkit.graph import dtypes
from graphkit.graph.build import node, raw, shape_of, zeros_like
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import constant
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.ops.lists import LIST, element_shape_of

Walk = Callable[..., dict[Tensor, list[Any]]]


def differentiate(op: Operation, given: list[Any], wanted: list[bool], walk: Walk) -> list[Any]:
    """A cotangent per input of a Cond or While node."""
    captures = [tensor for tensor, is_wanted in zip(op.inputs[op.arity :], wanted[op.arity :]) if is_wanted]
    if op.type == "Cond":
        first, found = [None], _cond(op, given, captures, walk)
    else:
        first, found = _while(op, given, wanted[: op.arity], captures, walk)
    return [*first, *[found.get(tensor) for tensor in op.inputs[op.arity :]]]


def _exposed(region: Region, given: list[Any]) -> list[tuple[Tensor, Any]]:
    """The inner tensors that an earlier gradient used, with their cotangents."""
    pairs = [(inner, outer.value_index) for inner, outer in region.exposed.items()]
    return [(inner, given[i]) for inner, i in pairs if i < len(given) and given[i] is not None]


def _cond(op: Operation, given: list[Any], captures: list[Tensor], walk: Walk) -> dict[Tensor, Any]:
    graph = op.graph
    branches: dict[Region, dict[Tensor, Any]] = {}
    for forward in (op.attrs["then_branch"], op.attrs["else_branch"]):
        seeds = [pair for pair in zip(forward.results, given) if pair[1] is not None] + _exposed(
            forward, given
        )
        with graph.region("branch") as backward:
            tape.mirror(backward, forward)
            terms = walk(seeds, captures, within=forward)
            branches[backward] = {x: cotangents.total(terms[x], x) for x in captures}
    kinds = {x: {type(found[x]) for found in branches.values()} - {type(None)} for x in captures}
    reached = [x for x in captures if kinds[x]]
    sparse = {x for x in reached if kinds[x] == {IndexedSlices}}
    # TensorFlow lists every row, with zeros, for a branch that looks rows up but is not taken. Where both
    # branches look rows up, that is always so, and the branches can give the dense gradient.
    listed = {x for x in sparse if any(found[x] is None for found in branches.values())}
    for backward, found in branches.items():
        with graph.building(region=backward, controls=()):
            parts = [
                _slice_parts(found[x] or _every_row(zeros_like(x), x))
                if x in listed
                else [cotangents.dense(found[x], x)]
                for x in reached
            ]
            graph.finish([part for group in parts for part in group])
    then_branch, else_branch = branches
    outputs = iter(node("Cond", [op.inputs[0]], then_branch=then_branch, else_branch=else_branch).outputs)
    results: dict[Tensor, Any] = {}
    for x in reached:
        if x in listed:
            results[x] = IndexedSlices(next(outputs), next(outputs), shape_of(x))
        else:
            results[x] = _every_row(next(outputs), x) if x in sparse else next(outputs)
    return results


def _every_row(dense: Tensor, of: Tensor) -> IndexedSlices:
    shape = shape_of(of)
    return IndexedSlices(dense, raw.Range(0, shape[0], 1), shape)


def _slice_parts(slices: IndexedSlices) -> list[Tensor]:
    return [slices.values, raw.Cast(slices.indices, DstT=dtypes.int64)]


def _active(body: Region, entering: list[bool], captures: list[Tensor], leaving: list[Tensor]) -> list[int]:
    """The loop variables that follow from the sources and lead to a cotangent."""
    pairs = list(zip(body.params, body.results))
    sources = {*captures, *[param for param, is_wanted in zip(body.params, entering) if is_wanted]}
    while True:
        reached = dependents(body.ops, sources)
        if not (more := {param for param, result in pairs if result in reached} - sources):
            break
        sources |= more
    sinks = set(leaving)
    while True:
        needed = {op for op in ancestors(sinks, (), body)}
        if not (more := {result for param, result in pairs if param.op in needed} - sinks):
            break
        sinks |= more
    return [i for i, (param, result) in enumerate(pairs) if param in sources and result in sinks]


def _while(
    op: Operation, given: list[Any], entering: list[bool], captures: list[Tensor], walk: Walk
) -> tuple[list[Any], dict[Tensor, Any]]:
    graph, forward = op.graph, op.attrs["body"]
    count, taped = op.outputs[op.arity], _exposed(forward, given)
    leaving = [result for result, g in zip(forward.results, given) if g is not None] + [
        inner for inner, _ in taped
    ]
    active = _active(forward, entering, captures, leaving)
    initial = [constant(0), *[cotangents.dense(given[i], op.outputs[i]) for i in active]]
    specs = [Spec(dtypes.int32, ()), *[forward.params[i].spec for i in active]]
    summed: list[Tensor] = []
    sliced: dict[Tensor, list[Tensor]] = {}
    with graph.region("loop", specs) as body:
        turn, *carried = body.params
        iteration = count - 1 - turn
        tape.mirror(body, forward, iteration)
        seeds = [(forward.results[i], g) for i, g in zip(active, carried)]
        for inner, g in taped:
            seeds.append(
                (inner, raw.ListGet(g, iteration, element_shape_of(inner), element_dtype=inner.dtype))
            )
        params = [forward.params[i] for i in active]
        terms = walk(seeds, [*params, *captures], within=forward)
        results = [turn + 1]
        for param, g in zip(params, carried):
            like = g if param.dtype is dtypes.variant else param
            results.append(cotangents.dense(cotangents.total(terms[param], like), like))
        for x in captures:
            if terms[x] and all(isinstance(term, IndexedSlices) for term in terms[x]):
                sliced[x] = [graph.reach(part) for part in _slice_parts(cotangents.total(terms[x], x))]
            elif terms[x]:
                summed.append(x)
                body.params.append(raw.Parameter(dtype=x.dtype, shape=x.spec.shape))
                results.append(cotangents.total([body.params[-1], *terms[x]], x))
        graph.finish(results)
    with graph.region("loop", [param.spec for param in body.params]) as cond:
        graph.finish([cond.params[0] < count])
    outputs = node("While", [*initial, *map(zeros_like, summed)], cond=cond, body=body).outputs
    found: dict[Tensor, Any] = dict(zip(summed, outputs[len(initial) :]))
    for x, (values, indices) in sliced.items():
        found[x] = _rows_of_all_turns(body, values, indices, x)
    first = dict(zip(active, outputs[1:]))
    return [first.get(i) for i in range(op.arity)], found


def _rows_of_all_turns(body: Region, values: Tensor, indices: Tensor, of: Tensor) -> IndexedSlices:
    """As in TensorFlow, they follow a row 0 of zeros, so momentum moves that row at every step."""
    shape = shape_of(of)
    count = raw.Minimum(shape[:1], 1)
    zeros = raw.Fill(raw.ConcatV2(count, shape[1:], 0), constant(0, of.dtype))
    return IndexedSlices(
        raw.ConcatV2(zeros, _joined(body, values, shape[1:]), 0),
        raw.ConcatV2(raw.Fill(count, constant(0, dtypes.int64)), _joined(body, indices, []), 0),
        shape,
    )


def _joined(body: Region, part: Tensor, row_shape: Any) -> Tensor:
    """The rows that every iteration gave."""
    return raw.ListConcat(body.expose(part, LIST), row_shape, element_dtype=part.dtype)[0]
