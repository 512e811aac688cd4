"""What converted code calls for `while` and `for`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphkit.graph import folding, nest, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.autograph import effects, overloads
from graphkit.v1.autograph.staging import (
    Getter,
    NoReturn,
    Setter,
    Undefined,
    Values,
    is_condition,
    is_dataset,
    is_iterator,
    is_staged,
    require_alike,
    truth,
)
from graphkit.v1.tensors import arrays, control_flow, indexing
from graphkit.v1.tensors.tensor_array import TensorArray

Test = Callable[[], Any]
Body = Callable[[Any], None]


@dataclass
class _Loop:
    """A loop's variables, which `get` and `put` reach, and the arguments for its `tf.while_loop`."""

    get: Getter
    put: Setter
    names: Sequence[str]
    options: Mapping[str, Any]

    def initial(self) -> Values:
        values = self.get()
        if missing := [value.name for value in values if isinstance(value, Undefined)]:
            raise ValueError(
                f"{', '.join(map(repr, missing))} must have a value before this loop, which is built as a "
                f"loop of the graph (at {user_line()})"
            )
        if any(isinstance(value, NoReturn) for value in values):
            raise ValueError(f"A loop of the graph cannot hold a `return`; use `break` (at {user_line()})")
        return values

    def turn(self, values: Values, body: Callable[[], object], keeps_shapes: bool = True) -> Values:
        """The variables after the body has run on `values`."""
        self.put(values)
        body()
        after = self.get()
        require_alike(self.names, values, after, ("before the loop", "after a turn"))
        for name, one, other in zip(self.names, values, after) if keeps_shapes else ():
            for a, b in zip(nest.flatten(one), nest.flatten(other)):
                are_tensors = isinstance(a, Tensor) and isinstance(b, Tensor)
                if are_tensors and shapes.common(a.spec.shape, b.spec.shape) != a.spec.shape:
                    raise ValueError(
                        f"'{name}' has shape {a.shape} before the loop, but {b.shape} after a turn "
                        f"(at {user_line()})"
                    )
        return after

    def going(self, values: Values, test: Test) -> Tensor:
        self.put(values)
        return truth(test())

    def build(self, own: Any, test: Callable[..., Any], step: Callable[..., tuple[Any, Values]]) -> None:
        """`test` and `step` take a value of the loop's own, such as a counter, and the variables."""
        options = {key: value for key, value in self.options.items() if key != "iterate_names"}
        last, values = control_flow.while_loop(
            test, step, (own, self.initial()), return_same_structure=True, **options
        )
        effects.note(last)
        self.put(values)


def _is_stateful(op: Operation) -> bool:
    inner = (member for region in op.regions for member in region.ops)
    return op.op_def.stateful or bool(op.op_def.writes) or any(map(_is_stateful, inner))


def while_stmt(
    test: Test, body: Test, get: Getter, put: Setter, names: Sequence[str], options: Mapping[str, Any]
) -> None:
    graph = get_default_graph()
    before, first = graph.version, test()
    if not is_condition(first):
        while first:
            body()
            first = test()
        return
    loop = _Loop(get, put, names, options)
    if any(map(_is_stateful, graph.get_operations()[before:])):
        # The test that was just built must count as the first, so each turn ends with the next one.
        def step(_: Tensor, values: Values) -> tuple[Tensor, Values]:
            after = loop.turn(values, body)
            return truth(test()), after

        loop.build(truth(first), lambda going, _: going, step)
    else:
        # A test in its usual place lets the compiler count the turns.
        loop.build(True, lambda _, xs: loop.going(xs, test), lambda own, xs: (own, loop.turn(xs, body)))


def _range_of(tensor: Tensor) -> tuple[Tensor, Tensor, Tensor] | None:
    """The bounds of a `tf.range`, whose elements need not be made."""
    op = tensor.op
    if op.type == "Range":
        return op.inputs[0], op.inputs[1], op.inputs[2]
    # This is how `tf.range` builds one whose start is not a constant.
    if op.type == "AddV2" and tensor.dtype.is_integer and op.inputs[0].spec.shape == ():
        if bounds := _range_of(op.inputs[1]):
            return op.inputs[0] + bounds[0], op.inputs[0] + bounds[1], bounds[2]
    return None


def _over_tensor(loop: _Loop, items: Any, more: Test | None, body: Body) -> None:
    tensor = convert_to_tensor(items)
    if bounds := _range_of(tensor):
        (start, limit, delta), element = bounds, lambda i: i
    else:
        start, limit, delta = map(convert_to_tensor, (0, overloads.length(tensor), 1))
        element = TensorArray(tensor.dtype, limit).unstack(tensor).read
    known = folding.constant_value(delta)

    def test(i: Tensor, values: Values) -> Tensor:
        if known is None:
            within = indexing.where(delta < 0, i > limit, i < limit)
        else:
            within = i > limit if known < 0 else i < limit
        return within if more is None else raw.LogicalAnd(within, loop.going(values, more))

    loop.build(start, test, lambda i, values: (i + delta, loop.turn(values, lambda: body(element(i)))))


def _over_enumerated(loop: _Loop, items: overloads.Enumerated, more: Test | None, body: Body) -> None:
    count = [convert_to_tensor(items.start)]

    def put(values: Sequence[Any]) -> None:
        count[0] = values[0]
        loop.put(values[1:])

    def counted(item: Any) -> None:
        body((count[0], item))
        count[0] += 1

    get = lambda: (count[0], *loop.get())
    for_stmt(items.items, more, counted, get, put, ["the count", *loop.names], loop.options)


def _over_dataset(loop: _Loop, dataset: Any, more: Test | None, body: Body) -> None:
    initial = loop.initial()
    if "maximum_iterations" in loop.options:
        dataset = dataset.take(arrays.cast(loop.options["maximum_iterations"], "int64"))
    # A dataset takes a list for one tensor, so the variables travel as leaves, behind a constant.
    flat = lambda values: (0, *nest.flatten(values))
    packed = lambda state: nest.pack_sequence_as(initial, state[1:])
    step = lambda state, item: flat(loop.turn(packed(state), lambda: body(item), keeps_shapes=False))
    going = None if more is None else lambda state: loop.going(packed(state), more)
    loop.put(packed(dataset._fold_while(flat(initial), step, going)))


def _over_iterator(loop: _Loop, iterator: Any, more: Test | None, body: Body) -> None:
    def test(going: Tensor, values: Values) -> Tensor:
        return going if more is None else raw.LogicalAnd(going, loop.going(values, more))

    def step(_: Tensor, values: Values) -> tuple[Tensor, Values]:
        item = iterator._next_optional()
        turn = lambda: (True, loop.turn(values, lambda: body(item.get_value())))
        going, after = control_flow.cond(item.has_value(), turn, lambda: (False, values), strict=True)
        effects.note(going)
        return going, after

    loop.build(True, test, step)


_STAGED: tuple[tuple[Callable[[Any], bool], Callable[[_Loop, Any, Test | None, Body], None]], ...] = (
    (is_staged, _over_tensor),
    (lambda items: isinstance(items, overloads.Enumerated), _over_enumerated),
    (is_dataset, _over_dataset),
    (is_iterator, _over_iterator),
)


def for_stmt(
    items: Any,
    more: Test | None,
    body: Body,
    get: Getter,
    put: Setter,
    names: Sequence[str],
    options: Mapping[str, Any],
) -> None:
    """`more` says that no `break` or `return` has been reached."""
    for applies, build in _STAGED:
        if applies(items):
            return build(_Loop(get, put, names, options), items, more, body)
    for item in items:
        body(item)
        if more is not None and not more():
            break
