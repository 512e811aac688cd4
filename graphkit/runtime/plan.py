"""What a session keeps for one function: that of a set of fetches and feeds, or of an eager trace."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import pipeline
from graphkit.compiler.from_graph import from_graph
from graphkit.compiler.ir import Function
from graphkit.graph.errors import user_line
from graphkit.runtime import policy, profile
from graphkit.runtime.context import Context
from graphkit.runtime.feeds import Feeds
from graphkit.runtime.fetches import Fetches
from graphkit.runtime.program import Program
from graphkit.runtime.segment import Segment

if TYPE_CHECKING:
    from graphkit.runtime.binding import Binding

_SHAPE = operator.attrgetter("shape")


class _FastPath(NamedTuple):
    """A run that is one compiled program, for feeds of the shapes that it last had. It needs no frame."""

    shapes: list[tuple[int, ...]]
    binding: Binding
    inputs: list[int]  # The feed for each of the program's inputs.
    results: list[int]  # The program's result for each fetch.


class FunctionPlan:
    def __init__(
        self, context: Context, function: Function, label: str, observe: pipeline.Observer | None = None
    ) -> None:
        context.devices.place(function)
        passes = pipeline.common(context.bfloat16, context.leniency(), not context.conditions.is_on_cpu)
        function = pipeline.run(function, passes, observe)
        trained = policy.trained_by(function)
        context.store.trained.update(trained)
        self.context = context.given(is_input=policy.is_input(function), trains=bool(trained))
        self.program = Program(self.context, function)
        self._call = profile.timed(self.program.call, "plans", f"{label} at {user_line()}", f"run {label}")
        self._lone = None if profile.is_recording() else self._lone_segment()
        self._fast: _FastPath | None = None

    def call(self, arrays: list[Datum], checked: Callable[[list[Datum]], list[Datum]] = list) -> list[Datum]:
        """`checked` sees the arguments, unless their shapes are those of an earlier call."""
        fast = self._fast
        if fast is not None and fast.shapes == list(map(_SHAPE, arrays)):
            found = fast.binding.call(list(map(arrays.__getitem__, fast.inputs)))
            if found is not None:
                return list(map(found.__getitem__, fast.results))
        arrays = checked(arrays)
        if self._lone is not None and self._lone.compiled.bindings:
            self._fast = self._fast_path(self._lone, arrays) or fast
        return self._call(arrays)

    def _lone_segment(self) -> Segment | None:
        """The segment that gives all the results, if the shapes of the feeds alone choose its code."""
        steps = self.program.steps if len(self.program.function.nodes) == 1 else []
        if len(steps) != 1 or not isinstance(steps[0], Segment) or steps[0].compiled.depends_on_values:
            return None
        return steps[0] if set(self.program.function.results) <= set(steps[0].node.outputs) else None

    def _fast_path(self, segment: Segment, arrays: Sequence[np.ndarray]) -> _FastPath | None:
        function, compiled = self.program.function, segment.compiled
        inputs = _positions(compiled.inputs, function.params)
        binding = compiled.bindings.get(tuple(arrays[i].shape for i in inputs))
        if binding is None or not binding.needs_no_frame:
            return None
        return _FastPath(
            list(map(_SHAPE, arrays)), binding, inputs, _positions(function.results, segment.node.outputs)
        )


class Plan(FunctionPlan):
    def __init__(
        self, context: Context, fetches: Fetches, feeds: Feeds, observe: pipeline.Observer | None = None
    ) -> None:
        function = from_graph(feeds.tensors, fetches.tensors, fetches.targets)
        if observe is not None:
            observe("from_graph", function)
        self.names, self.feeds = {node.origin.name for node in function.walk()}, feeds
        names = ", ".join([*(t.name for t in fetches.tensors), *(op.name for op in fetches.targets)][:3])
        super().__init__(context, function, names, observe)

    def run(self, feed_dict: Mapping[Any, Any]) -> list[Datum]:
        """A value for each fetched tensor."""
        return self.call(self.feeds.arrays(feed_dict), self.feeds.checked)

    def run_with_deadline(self, feed_dict: Mapping[Any, Any]) -> list[Datum]:
        return self._call(self.feeds.bind(feed_dict))


def _positions(wanted: Sequence[object], among: Sequence[object]) -> list[int]:
    position = {value: i for i, value in enumerate(among)}
    return [position[value] for value in wanted]
