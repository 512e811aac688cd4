"""What a session keeps for one set of fetches and feeds."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import pipeline
from graphkit.compiler.from_graph import from_graph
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


class Plan:
    def __init__(
        self, context: Context, fetches: Fetches, feeds: Feeds, observe: pipeline.Observer | None = None
    ) -> None:
        function = from_graph(feeds.tensors, fetches.tensors, fetches.targets)
        if observe is not None:
            observe("from_graph", function)
        context.devices.place(function)
        self.names = {node.origin.name for node in function.walk()}
        passes = pipeline.common(context.bfloat16, context.leniency(), not context.conditions.is_on_cpu)
        function = pipeline.run(function, passes, observe)
        trained = policy.trained_by(function)
        context.store.trained.update(trained)
        self.context = context.given(is_input=policy.is_input(function), trains=bool(trained))
        self.program, self.feeds = Program(self.context, function), feeds
        names = ", ".join([*(t.name for t in fetches.tensors), *(op.name for op in fetches.targets)][:3])
        self._call = profile.timed(self.program.call, "plans", f"{names} at {user_line()}", f"run {names}")
        self._lone = None if profile.is_recording() else self._lone_segment()
        self._fast: _FastPath | None = None

    def run(self, feed_dict: Mapping[Any, Any]) -> list[Datum]:
        """A value for each fetched tensor."""
        arrays, fast = self.feeds.arrays(feed_dict), self._fast
        if fast is not None and fast.shapes == list(map(_SHAPE, arrays)):
            found = fast.binding.call(list(map(arrays.__getitem__, fast.inputs)))
            if found is not None:
                return list(map(found.__getitem__, fast.results))
        arrays = self.feeds.checked(arrays)
        if self._lone is not None and self._lone.compiled.bindings:
            self._fast = self._fast_path(self._lone, arrays) or fast
        return self._call(arrays)

    def run_with_deadline(self, feed_dict: Mapping[Any, Any]) -> list[Datum]:
        return self._call(self.feeds.bind(feed_dict))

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


def _positions(wanted: Sequence[object], among: Sequence[object]) -> list[int]:
    position = {value: i for i, value in enumerate(among)}
    return [position[value] for value in wanted]
