"""Grouping, assertions, branches and loops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, folding, nest, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.composite import Composite, IndexedSlices, convert_to_tensor_or_composite
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, get_default_graph, graph_of, name_scope
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.tensor_array import TensorArray


@export("no_op")
def no_op(name: str | None = None) -> Operation:
    """An op that does nothing but wait for its control dependencies."""
    return raw.NoOp(name=name)


@export("group")
def group(*inputs: Any, name: str | None = None) -> Operation:
    """One op that runs all its inputs, in no set order, and has no value."""
    items = nest.flatten(inputs)
    if get_default_graph().eager is not None:  # An eager op has run, and gave None.
        items = [item for item in items if item is not None]
    if strangers := [item for item in items if not hasattr(item, "graph")]:
        raise TypeError(f"Expected a Tensor or Operation, not {strangers[0]!r} (at {user_line()})")
    with name_scope(name, "group_deps", items) as scope, control_dependencies(items):
        return raw.NoOp(name=scope)


def _identity(value: Any, name: str | None = None) -> Any:
    value = convert_to_tensor_or_composite(value)
    if isinstance(value, Composite):
        return value.with_parts([raw.Identity(part) for part in value.parts()])
    return raw.Identity(value, name=name)


@export("python.ops.control_flow_ops.with_dependencies")
def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Any:
    """The same value, which is given only after `dependencies` have run."""
    with name_scope(name, "control_dependency", [output_tensor]) as scope, control_dependencies(dependencies):
        return _identity(output_tensor, scope)


@export("tuple")
def tuple_(tensors: Sequence[Any], name: str | None = None, control_inputs: Any = None) -> list[Any]:
    with name_scope(name, "tuple", tensors):
        items = [
            t if t is None or isinstance(t, Operation) else convert_to_tensor_or_composite(t) for t in tensors
        ]
        if not (gating := [item for item in items if item is not None] + list(control_inputs or [])):
            raise ValueError("Must have at least one Tensor")
        gate = group(gating)
        wait = lambda item: (
            group(item, gate) if isinstance(item, Operation) else with_dependencies([gate], item)
        )
        return [None if item is None else wait(item) for item in items]


@export("debugging.Assert")
def Assert(condition: Any, data: Any, summarize: int | None = None, name: str | None = None) -> Operation:
    """An op that raises `InvalidArgumentError`, showing `data`, if `condition` is false.

    It checks only if it is run, as through `control_dependencies`.
    """
    with name_scope(name, "Assert", [condition]):
        condition = convert_to_tensor(condition, dtypes.bool, "Condition")
        return raw.Assert(condition, *data, summarize=3 if summarize is None else summarize)


def _carried(leaf: Any, dtype: Any = None, taken: bool = True) -> Any:
    """A leaf as something that a branch or loop can pass on. An operation gives the predicate's value."""
    if isinstance(leaf, TensorArray):
        return leaf
    if isinstance(leaf, Operation):
        return with_dependencies([leaf], constant(taken))
    return convert_to_tensor_or_composite(leaf, None if is_symbolic(leaf) else dtype)


def _parts(leaves: Sequence[Any]) -> list[Tensor]:
    return [part for leaf in leaves for part in ([leaf] if isinstance(leaf, Tensor) else leaf.parts())]


def _with_parts(leaves: Sequence[Any], tensors: Sequence[Tensor]) -> list[Any]:
    parts = iter(tensors)
    return [
        next(parts) if isinstance(leaf, Tensor) else leaf.with_parts([next(parts) for _ in leaf.parts()])
        for leaf in leaves
    ]


def _branch(function: Callable[[], Any], label: str) -> tuple[Region, Any, list[Any]]:
    if not callable(function):
        raise TypeError(f"{label} must be callable (at {user_line()})")
    with get_default_graph().region("branch") as region:
        result = function()
        if result is None:
            raise ValueError(f"{label} must have a return value (at {user_line()})")
        return (
            region,
            result,
            [
                None if leaf is None else _carried(leaf, taken=label == "true_fn")
                for leaf in nest.flatten(result)
            ],
        )


def _like_its_twin(leaf: Any, twin: Any) -> Any:
    """One branch's result in a form that the other's can take too."""
    if type(leaf) is not type(twin):
        return convert_to_tensor(leaf)
    if isinstance(leaf, TensorArray):
        return leaf.or_else(twin)
    if isinstance(leaf, IndexedSlices) and getattr(twin.indices, "dtype", None) == dtypes.int64:
        return IndexedSlices(leaf.values, raw.Cast(leaf.indices, DstT=dtypes.int64), leaf.dense_shape)
    return leaf


def _unwrapped(result: Any) -> Any:
    return result[0] if isinstance(result, (list, tuple)) and len(result) == 1 else result


@export("cond")
def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """The result of `true_fn()` or `false_fn()`, as the scalar `pred` decides in each run.

    Both are called once to build; ops made outside them run either way.
    """
    if (fn1 is not None and true_fn is not None) or (fn2 is not None and false_fn is not None):
        raise TypeError("cond(): give true_fn and false_fn, or fn1 and fn2, but not both.")
    if graph_of([pred]).is_eager:
        chosen = (true_fn or fn1) if pred else (false_fn or fn2)
        if not callable(chosen):
            raise TypeError(f"true_fn and false_fn must be callable (at {user_line()})")
        return chosen() if strict else _unwrapped(chosen())
    if isinstance(pred, bool):
        raise TypeError(f"pred must not be a Python bool (at {user_line()})")
    with name_scope(name, "cond", [pred]):
        graph, pred = get_default_graph(), convert_to_tensor(pred)
        then_branch, first, first_leaves = _branch(true_fn if fn1 is None else fn1, "true_fn")
        else_branch, second, second_leaves = _branch(false_fn if fn2 is None else fn2, "false_fn")
        if not strict:
            first, second = _unwrapped(first), _unwrapped(second)
        try:
            nest.assert_same_structure(first, second, check_types=False)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Incompatible return values of true_fn and false_fn: {error} (at {user_line()})"
            ) from None
        if [leaf is None for leaf in first_leaves] != [leaf is None for leaf in second_leaves]:
            raise ValueError(f"true_fn and false_fn must return None in the same places (at {user_line()})")
        pairs = [pair for pair in zip(first_leaves, second_leaves) if pair[0] is not None]
        for side, region in enumerate((then_branch, else_branch)):
            with graph.building(region=region, controls=()):
                leaves = [_like_its_twin(pair[side], pair[1 - side]) for pair in pairs]
                graph.finish([raw.Identity(part) for part in _parts(leaves)])
        op = node("Cond", [pred], then_branch=then_branch, else_branch=else_branch)
        merged = iter(_with_parts(leaves, [raw.Identity(output, name="Merge") for output in op.outputs]))
        return nest.pack_sequence_as(first, [None if leaf is None else next(merged) for leaf in first_leaves])


@export("python.framework.smart_cond.smart_constant_value", "python.layers.utils.constant_value")
def smart_constant_value(pred: Any) -> bool | None:
    """A predicate's value if it is known while the graph is built."""
    if not is_symbolic(pred) and pred not in (0, 1):
        raise TypeError(f"`pred` must be a Tensor, a Python bool, 1 or 0, not {pred!r} (at {user_line()})")
    value = folding.needed_value(pred)
    if value is not None and isinstance(pred, Tensor):
        pred.graph.prevent_feeding(pred)
    return None if value is None else bool(value)


@export("python.framework.smart_cond.smart_cond", "python.layers.utils.smart_cond")
def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    if not callable(true_fn) or not callable(false_fn):
        raise TypeError(f"true_fn and false_fn must be callable (at {user_line()})")
    known = smart_constant_value(pred)
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


@export("case")
def case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, strict: bool = False, name: str = "case"
) -> Any:
    if not isinstance(pred_fn_pairs, (list, tuple, dict)):
        raise TypeError(f"pred_fn_pairs must be a list, a tuple or a dict (at {user_line()})")
    if isinstance(pred_fn_pairs, dict):
        is_ordered = type(pred_fn_pairs) is not dict
        if not is_ordered and not exclusive and get_default_graph().is_eager:
            raise ValueError(
                f"Eager tensors give a dict no order; pass a list or exclusive=True (at {user_line()})"
            )
        items = pred_fn_pairs.items()
        pred_fn_pairs = items if is_ordered else sorted(items, key=lambda pair: pair[0].name)
    pairs = [(convert_to_tensor(pred), function) for pred, function in pred_fn_pairs]
    if any(not pred.dtype.is_bool or not callable(function) for pred, function in pairs):
        raise TypeError(
            f"Each entry of pred_fn_pairs must hold a bool tensor and a callable (at {user_line()})"
        )
    with name_scope(name, "case", [pred for pred, _ in pairs]):
        checks = []
        if pairs and (exclusive or default is None):
            true = raw.AddN(*[raw.Cast(pred, DstT=dtypes.int32) for pred, _ in pairs])
            if exclusive:
                checks.append(Assert(true <= 1, ["Input error: more than one condition is True:", true]))
            if default is None:
                checks.append(Assert(true > 0, ["Input error: None of the conditions is True."]))
                default = pairs.pop()[1]

        def chain(start: int) -> Any:
            if start == len(pairs):
                return default()
            return cond(pairs[start][0], pairs[start][1], lambda: chain(start + 1), strict)

        with control_dependencies(checks):
            return chain(0)


@export("switch_case")
def switch_case(branch_index: Any, branch_fns: Any, default: Any = None, name: str = "switch_case") -> Any:
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"branch_index must be an integer tensor, not {branch_index!r} (at {user_line()})")
    pairs = branch_fns.items() if isinstance(branch_fns, dict) else branch_fns
    functions = dict(enumerate(pairs) if all(map(callable, pairs)) else pairs)
    if not all(isinstance(index, int) and callable(function) for index, function in functions.items()):
        raise TypeError(f"branch_fns must hold callables, alone or under Python ints (at {user_line()})")
    if not functions or sorted(functions) != list(range(len(pairs))):
        raise ValueError(f"The branch indices must be 0 to n - 1, each once (at {user_line()})")
    default = default or functions.pop(len(functions) - 1)
    return case(
        [(raw.Equal(branch_index, i), functions[i]) for i in sorted(functions)],
        default,
        strict=True,
        name=name,
    )


def _invariants(leaf: Any, given: Any) -> list[Spec]:
    """What each part of a loop variable must keep."""
    if hasattr(given, "value_type") and isinstance(leaf, Tensor):  # A TensorSpec.
        given = given.shape
    parts = _parts([leaf])
    kept = [part.spec.shape for part in parts]
    if isinstance(leaf, IndexedSlices):
        kept[:2] = [shapes.plain(given)] if given is not None else kept[:1]
        kept.insert(1, kept[0] and kept[0][:1])
    elif isinstance(leaf, Composite):
        kept = leaf.loop_shapes(given)
    elif given is not None and isinstance(leaf, Tensor):
        kept = [shapes.plain(given)]
    for part, shape in zip(parts, kept):
        _require_invariant(part, part, shape)
    return [Spec(part.dtype, shape) for part, shape in zip(parts, kept)]


def _require_invariant(entering: Tensor, tensor: Tensor, invariant: shapes.Shape) -> None:
    if shapes.common(invariant, tensor.spec.shape) != invariant:
        raise ValueError(
            f"Input tensor '{entering.name}' enters the loop with shape {shapes.show(invariant)}, but has "
            f"shape {tensor.shape} after one iteration. To let the shape vary, give a less specific one in "
            f"the `shape_invariants` argument of tf.while_loop (at {user_line()})"
        )


def _python_loop(cond: Any, body: Any, loop_vars: Any, limit: Any, keeps_structure: bool) -> Any:
    values, is_wrapped = loop_vars, False  # As in TensorFlow, only the last values become tensors.
    for _ in itertools.count() if limit is None else range(limit):
        if not cond(*values):
            break
        values = body(*values)
        if len(loop_vars) == 1 and (not nest.is_nested(values) or len(values) != 1):
            values, is_wrapped = [values], True
        nest.assert_same_structure(list(loop_vars), list(values), check_types=False)
    values = nest.map_structure(_carried, values)
    return values[0] if is_wrapped and not keeps_structure else values


@export("while_loop")
def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeats `body` on `loop_vars` while `cond` is true, and gives their last values.

    Both are called once, to build; shapes must not change unless `shape_invariants` allows it.
    """
    if not callable(cond) or not callable(body):
        raise TypeError(f"cond and body must be callable (at {user_line()})")
    if parallel_iterations is not None and parallel_iterations < 1:
        raise TypeError(f"parallel_iterations must be a positive integer (at {user_line()})")
    if not len(loop_vars):
        raise ValueError(f"No loop variables provided (at {user_line()})")
    with name_scope(name, "while", nest.flatten(loop_vars)):
        graph = get_default_graph()
        if graph.is_eager:
            return _python_loop(cond, body, loop_vars, maximum_iterations, return_same_structure)
        leaves = [_carried(leaf) for leaf in nest.flatten(loop_vars)]
        given = (
            [None] * len(leaves)
            if shape_invariants is None
            else nest.flatten_up_to(loop_vars, shape_invariants, False)
        )
        specs = [spec for pair in zip(leaves, given) for spec in _invariants(*pair)]
        initial, size = _parts(leaves), len(specs)
        if maximum_iterations is not None:
            limit = convert_to_tensor(maximum_iterations, name="maximum_iterations")
            limit.spec.dims(0, "maximum_iterations")
            initial.append(constant(0, limit.dtype, name="iteration_counter"))
            specs.append(initial[-1].spec)

        def arguments(region: Region) -> Any:
            # The identities give the user's code tensors of its own, on which it may set shapes.
            return nest.pack_sequence_as(
                loop_vars, _with_parts(leaves, [raw.Identity(p) for p in region.params[:size]])
            )

        with graph.region("loop", specs) as test:
            going = convert_to_tensor(cond(*arguments(test)))
            graph.finish(
                [going if maximum_iterations is None else raw.LogicalAnd(test.params[-1] < limit, going)]
            )
        with graph.region("loop", specs) as step:
            returned = body(*arguments(step))
            returned = returned if nest.is_nested(returned) else [returned]
            if len(loop_vars) == 1 and len(returned) != 1 and nest.is_nested(loop_vars[0]):
                returned = [returned]
            nest.assert_same_structure(list(loop_vars), list(returned), check_types=False)
            following = [_carried(new, old.dtype) for new, old in zip(nest.flatten(returned), leaves)]
            following = [
                convert_to_tensor(new) if isinstance(old, Tensor) else new
                for new, old in zip(following, leaves)
            ]
            for entering, tensor, spec in zip(initial, _parts(following), specs):
                _require_invariant(entering, tensor, spec.shape)
            graph.finish(
                [*map(raw.Identity, _parts(following)), *[count + 1 for count in step.params[size:]]]
            )
        outputs = node("While", initial, cond=test, body=step).outputs[:size]
        exits = [(raw.Identity if back_prop else raw.StopGradient)(output, name="Exit") for output in outputs]
        result = nest.pack_sequence_as(returned, _with_parts(following, exits))
        is_lone = len(result) == 1 and (len(leaves) == 1 or maximum_iterations is not None)
        return result[0] if is_lone and not return_same_structure else result


@export("python.ops.cond_v2.cond_v2")
def cond_v2(pred: Any, true_fn: Any, false_fn: Any, name: str = "cond") -> Any:
    return cond(convert_to_tensor(pred), true_fn, false_fn, strict=True, name=name)


@export("python.ops.while_v2.while_loop")
def while_v2(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    maximum_iterations: Any = None,
    name: str | None = None,
    return_same_structure: bool = True,
    back_prop: bool = True,
) -> Any:
    last = while_loop(
        cond,
        body,
        loop_vars,
        shape_invariants,
        parallel_iterations,
        back_prop,
        False,
        name,
        maximum_iterations,
        True,
    )
    leaves = nest.flatten(last)
    return (
        leaves[0]
        if len(leaves) == 1 and not return_same_structure
        else nest.pack_sequence_as(loop_vars, leaves)
    )
