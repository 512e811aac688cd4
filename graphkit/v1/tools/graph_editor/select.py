"""Selecting ops and tensors: by name, by a test, and by walks along the edges."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.tools.graph_editor.elements import (
    ControlOutputs,
    get_consuming_ops,
    get_generating_ops,
    is_iterable,
    make_list_of_op,
    make_list_of_t,
    public,
    require_graph,
    unique,
)

Ops = list[Operation]
_select = public("select")


@_select
def can_be_regex(obj: Any) -> bool:
    return isinstance(obj, (str, re.Pattern))


@_select
def make_regex(obj: Any) -> re.Pattern[str]:
    if not can_be_regex(obj):
        raise ValueError(f"Expected a regular expression, not {obj!r:.300}")
    return re.compile(obj)


def _passing(items: list[Any], test: Any) -> list[Any]:
    return items if test in (True, None) else list(filter(test, items))


def _inputs(ops: Ops) -> list[Tensor]:
    return unique(tensor for op in ops for tensor in op.inputs)


def _outputs(ops: Ops) -> list[Tensor]:
    return [tensor for op in ops for tensor in op.outputs]


@_select
def filter_ts(ops: Any, positive_filter: Any) -> list[Tensor]:
    ops = make_list_of_op(ops)
    return _passing(unique(_inputs(ops) + _outputs(ops)), positive_filter)


@_select
def filter_ops(ops: Any, positive_filter: Any) -> Ops:
    return _passing(make_list_of_op(ops), positive_filter)


def _named(regex: Any) -> Callable[[Any], Any]:
    pattern = make_regex(regex)
    return lambda item: pattern.search(item.name)


@_select
def filter_ts_from_regex(ops: Any, regex: Any) -> list[Tensor]:
    return filter_ts(ops, _named(regex))


@_select
def filter_ops_from_regex(ops: Any, regex: Any) -> Ops:
    return filter_ops(ops, _named(regex))


@_select
def get_name_scope_ops(ops: Any, scope: str) -> Ops:
    return filter_ops_from_regex(ops, f"^{scope.removesuffix('/')}(/.*)?$")


@_select
def check_cios(
    control_inputs: bool = False, control_outputs: Any = None, control_ios: Any = None
) -> tuple[bool, Any]:
    """`control_ios` stands for both of the others."""
    if not all(isinstance(given, ControlOutputs | None) for given in (control_outputs, control_ios)):
        raise TypeError("control_outputs and control_ios must be ControlOutputs objects")
    if control_outputs and control_ios:
        raise ValueError("Give control_outputs or control_ios, not both")
    outputs = control_outputs or control_ios
    return control_inputs or bool(control_ios), outputs and outputs.update()


@_select
def get_ops_ios(
    ops: Any, control_inputs: bool = False, control_outputs: Any = None, control_ios: Any = None
) -> Ops:
    control_inputs, control_outputs = check_cios(control_inputs, control_outputs, control_ios)
    found = []
    for op in make_list_of_op(ops):
        found += [*get_generating_ops(op.inputs), *get_consuming_ops(op.outputs)]
        found += [*(control_outputs.get(op) if control_outputs else ()), *op.control_inputs * control_inputs]
    return unique(found)


@_select
def compute_boundary_ts(ops: Any) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
    """The tensors that come in, those that are not only used inside, and those made and used inside."""
    ops = make_list_of_op(ops)
    chosen, inputs = set(ops), _inputs(ops)
    inside = [tensor for tensor in inputs if tensor.op in chosen]
    private = {tensor for tensor in inside if chosen.issuperset(tensor.consumers())}
    return [x for x in inputs if x.op not in chosen], [x for x in _outputs(ops) if x not in private], inside


def _walk(seeds: Ops, neighbours: Callable[[Operation], Iterable[Operation]], enters: Any) -> Ops:
    found = unique(seeds)
    seen = set(found)
    for op in found:
        fresh = _passing([other for other in unique(neighbours(op)) if other not in seen], enters)
        seen.update(fresh)
        found += fresh
    return found


@_select
def get_within_boundary_ops(
    ops: Any,
    seed_ops: Any,
    boundary_ops: Any = (),
    inclusive: bool = True,
    control_inputs: bool = False,
    control_outputs: Any = None,
    control_ios: Any = None,
) -> Ops:
    controls = check_cios(control_inputs, control_outputs, control_ios)
    seeds, boundary = make_list_of_op(seed_ops, allow_graph=False), set(make_list_of_op(boundary_ops))
    if both := boundary.intersection(seeds):
        raise ValueError(f"A walk cannot start on its boundary: {sorted(op.name for op in both)}")
    found = set(_walk(seeds, lambda op: () if op in boundary else get_ops_ios(op, *controls), None))
    return [op for op in make_list_of_op(ops) if op in found and (inclusive or op not in boundary)]


def _directed_walk(
    seeds: Any, of_tensors: Callable[[Any], Ops], neighbours: Any, inclusive: bool, within_ops: Any, test: Any
) -> Ops:
    seeds = list(seeds) if is_iterable(seeds) else [seeds]
    is_of_tensors = bool(seeds) and isinstance(seeds[0], Tensor)
    seeds = of_tensors(seeds) if is_of_tensors else make_list_of_op(seeds, allow_graph=False)
    within = None if within_ops is None else set(make_list_of_op(within_ops, allow_graph=False))
    seeds = unique(op for op in seeds if not within or op in within)
    found = _walk(
        seeds, neighbours, lambda op: (within is None or op in within) and (test is None or test(op))
    )
    return found if inclusive else found[len(seeds) :]


@_select
def get_forward_walk_ops(
    seed_ops: Any,
    inclusive: bool = True,
    within_ops: Any = None,
    within_ops_fn: Any = None,
    stop_at_ts: Any = (),
    control_outputs: Any = None,
) -> Ops:
    stops, waiting = set(make_list_of_t(stop_at_ts)), check_cios(False, control_outputs)[1]

    def later(op: Operation) -> Ops:
        tensors = [*op.outputs, *(param for region in op.regions for param in region.params)]
        owner = (
            [op.region.owner]
            if op.region and op.region.owner and set(tensors) & set(op.region.results)
            else []
        )
        params = [param.op for param in tensors[len(op.outputs) :]]
        readers = [other for tensor in op.outputs if tensor not in stops for other in tensor.consumers()]
        return [x for x in (*readers, *owner, *params, *(waiting.get(op) if waiting else ())) if not x.hidden]

    return _directed_walk(seed_ops, get_consuming_ops, later, inclusive, within_ops, within_ops_fn)


@_select
def get_backward_walk_ops(
    seed_ops: Any,
    inclusive: bool = True,
    within_ops: Any = None,
    within_ops_fn: Any = None,
    stop_at_ts: Any = (),
    control_inputs: bool = False,
    only_differentiable: bool = False,
) -> Ops:
    """A branch or a loop leads into its body."""
    stops = set(make_list_of_t(stop_at_ts))

    def earlier(op: Operation) -> Ops:
        if only_differentiable and op.op_def.grad is None:
            return []
        tensors = [
            *op.inputs,
            *(result for region in op.regions if not op.hidden for result in region.results),
        ]
        waits = op.control_inputs if control_inputs and not only_differentiable else []
        return [*(tensor.op for tensor in tensors if tensor not in stops), *waits]

    return _directed_walk(seed_ops, get_generating_ops, earlier, inclusive, within_ops, within_ops_fn)


def _both_walks(name: str, combine: Callable[[Ops, Ops], Ops]) -> Callable[..., Ops]:
    def walks(
        forward_seed_ops: Any,
        backward_seed_ops: Any,
        forward_inclusive: bool = True,
        backward_inclusive: bool = True,
        within_ops: Any = None,
        within_ops_fn: Any = None,
        control_inputs: bool = False,
        control_outputs: Any = None,
        control_ios: Any = None,
    ) -> Ops:
        control_inputs, control_outputs = check_cios(control_inputs, control_outputs, control_ios)
        limits = within_ops, within_ops_fn, ()
        return combine(
            get_forward_walk_ops(forward_seed_ops, forward_inclusive, *limits, control_outputs),
            get_backward_walk_ops(backward_seed_ops, backward_inclusive, *limits, control_inputs),
        )

    walks.__name__ = walks.__qualname__ = name
    return _select(walks)


get_walks_intersection_ops = _both_walks(
    "get_walks_intersection_ops", lambda a, b: [*filter(set(b).__contains__, a)]
)
get_walks_union_ops = _both_walks("get_walks_union_ops", lambda a, b: unique(a + b))


def _selected(kind: str, args: Iterable[Any], settings: dict[str, Any]) -> list[Any]:
    """`kind` is "ops" or "ts". A pattern that starts with (?#ops) or (?#ts) is only for that kind."""
    if unknown := settings.keys() - {"graph", "positive_filter", "restrict_ops_regex", "restrict_ts_regex"}:
        raise ValueError(f"Unknown arguments: {sorted(unknown)}")
    graph, found = settings.get("graph") and require_graph(settings["graph"]), []
    by_name, listed = (
        (filter_ops_from_regex, make_list_of_op) if kind == "ops" else (filter_ts_from_regex, make_list_of_t)
    )
    for arg in args:
        if not can_be_regex(arg):
            found += listed(arg, True, True, True)
        elif graph is None:
            raise ValueError(f"To select by the regular expression {arg!r}, pass graph=")
        else:
            mark = re.match(r"\(\?#(ops|ts)\)", make_regex(arg).pattern)
            if mark[1] == kind if mark else not settings.get(f"restrict_{kind}_regex"):
                found += by_name(graph, arg)
    return _passing(unique(found), settings.get("positive_filter"))


@_select
def select_ops(*args: Any, **kwargs: Any) -> Ops:
    return _selected("ops", args, kwargs)


@_select
def select_ts(*args: Any, **kwargs: Any) -> list[Tensor]:
    return _selected("ts", args, kwargs)


@_select
def select_ops_and_ts(*args: Any, **kwargs: Any) -> tuple[Ops, list[Tensor]]:
    return select_ops(*args, **kwargs), select_ts(*args, restrict_ts_regex=True, **kwargs)
