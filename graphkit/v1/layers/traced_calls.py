"""Under eager execution, the ops of a built-in layer are traced once, and are then one call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from graphkit.eager.functions import Traced
from graphkit.eager.graph import EAGER
from graphkit.eager.recent import Recent
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import nest
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Tensor

_MOST_SIGNATURES = 128
_MOST_SETTINGS = 8  # A layer whose attributes keep changing is called op by op.


class _Entry(NamedTuple):
    traced: Traced
    outputs: Any


class _Settings(NamedTuple):
    values: list[Any]  # They are known by their ids, so they must stay alive.
    entries: Recent[Hashable, _Entry] | None  # None if a user's code has a part in the call.


def is_built_in(value: Any) -> bool:
    """The result of anything else may depend on what no key shows."""
    if isinstance(value, Tensor):
        return False
    return not callable(value) or getattr(value, "__module__", "").startswith("graphkit.")


def _can_trace(layer: Any) -> bool:
    attributes = vars(layer)
    unused = ("_initializer", "_regularizer", "_constraint")
    return (
        type(layer).__module__.startswith("graphkit.")
        and not (layer._castable or "call" in attributes)
        and not hasattr(attributes.get("activation"), "call")  # A layer, which has attributes of its own.
        and all(is_built_in(x) for key, x in attributes.items() if key[0] != "_" and not key.endswith(unused))
    )


class TracedCalls:
    """Those of one layer."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], _Settings] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TracedCalls, ()  # A copy of the layer has other variables.

    def call(
        self, layers: Sequence[Any], function: Callable[..., Any], args: Sequence[Any], rest: Hashable
    ) -> Any:
        """`function(*args)`, which draws nothing, and depends on `rest` and public attributes alone."""
        values = [x for layer in layers for key, x in vars(layer).items() if key[0] != "_"]
        settings = self._known.get(ids := tuple(map(id, values)))
        if settings is None and len(self._known) < _MOST_SETTINGS:
            entries = Recent[Hashable, _Entry](_MOST_SIGNATURES) if all(map(_can_trace, layers)) else None
            settings = self._known[ids] = _Settings(values, entries)
        signatures = [x.signature for x in args if type(x) is EagerTensor]
        if settings is None or settings.entries is None or len(signatures) < len(args):
            return function(*args)
        key = rest, EAGER.blocks.devices, *signatures
        if (entry := settings.entries.get(key)) is None:
            if (entry := _traced(function, args)) is None:
                return function(*args)
            settings.entries.put(key, entry)
        traced = entry.traced  # Its own call would take a write for the end of a step.
        results = EAGER.calls.call(traced.template, [*args, *traced.captured], traced.handles)
        return (
            results[0] if isinstance(entry.outputs, Tensor) else nest.pack_sequence_as(entry.outputs, results)
        )


def _traced(function: Callable[..., Any], args: Sequence[EagerTensor]) -> _Entry | None:
    """None for arguments that do not fit, as eager ops have other errors for those than a graph has."""
    if any(0 in (x.spec.shape or ()) for x in args):
        return None
    outputs: Any = None

    def build(params: list[Tensor]) -> Any:
        nonlocal outputs
        outputs = function(*params)
        return nest.flatten(outputs), [op for op in get_default_graph().get_operations() if op.op_def.writes]

    try:
        return _Entry(Traced("layer", build, [x.spec for x in args], is_checked=False), outputs)
    except (TypeError, ValueError):
        return None
