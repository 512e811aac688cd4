"""A Python function that was traced once, and whose later calls are one call of a template each."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.graph import EAGER
from graphkit.eager.recent import Recent
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import errors
from graphkit.graph.graph import graph_of
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Tensor

_MOST_SIGNATURES = 256
Build = Callable[[list[Tensor]], tuple[Sequence[Tensor], Sequence[Operation]]]
"""From the parameters to the results, and the nodes that run for their effects."""


class Traced:
    def __init__(
        self,
        name: str,
        build: Build,
        specs: Sequence[Spec],
        first: Sequence[EagerTensor] = (),
        **options: bool,
    ) -> None:
        """`first` are the arguments of the call that traces it, if one does. The options are a Template's."""
        graph = self.graph = FunctionGraph(EAGER, name)
        try:
            with graph.as_default(), graph.building(devices=EAGER.blocks.devices), EAGER.calls.recording([]):
                params = list(map(graph.parameter, specs))
                graph.arguments = dict(zip(params, first))
                with graph.building(scope=EAGER.blocks.scope):
                    results, targets = build(params)
                results = list(map(graph.reach, results))
        finally:
            graph.is_closed, graph.arguments = True, {}
        self.template, self.captured, self.handles = Template.closure(
            graph, params, results, targets, **options
        )

    def __call__(self, args: Sequence[EagerTensor]) -> list[EagerTensor]:
        calls, template = EAGER.calls, self.template
        is_step = template.is_function and not calls.tapes  # It keeps one program, whatever surrounds it.
        if is_step:
            calls.flush()
        results = calls.call(template, [*args, *self.captured], self.handles)
        if is_step or (template.writes and not calls.tapes):
            calls.flush()
        return results


def one_call(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Has eager code record one call for several ops, which neither draw nor fail.

    The function takes tensors, and by name any settings. Its result depends on nothing else.
    """
    known: Recent[Hashable, Traced] = Recent(_MOST_SIGNATURES)

    @functools.wraps(function)
    def call(*tensors: Any, **settings: Hashable) -> Tensor:
        if not graph_of(tensors).is_eager:
            return function(*tensors, **settings)
        key = EAGER.blocks.devices, *[x.signature for x in tensors], *settings.items()
        if (traced := known.get(key)) is None:
            build: Build = lambda params: ([function(*params, **settings)], [])
            traced = known.put(key, Traced(function.__name__.strip("_"), build, [x.spec for x in tensors]))
        return traced(tensors)[0]

    return call


def evaluated(tensor: Tensor) -> EagerTensor:
    """The value of a tensor of a graph that is still being built, such as a new variable's initial one."""
    if isinstance(tensor, EagerTensor):
        return tensor
    graph = tensor.graph
    if not isinstance(graph, FunctionGraph) or tensor.op.region is not None:
        raise ValueError(
            f"{tensor} has no value yet. Pass a function that builds it, such as a lambda "
            f"(at {errors.user_line()})"
        )
    template, captured, handles = Template.closure(graph, list(graph.arguments), [tensor], [])
    with EAGER.calls.recording([]):
        return EAGER.calls.call(template, [*graph.arguments.values(), *captured], handles)[0]
