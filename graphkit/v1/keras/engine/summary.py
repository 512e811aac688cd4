"""The table that `Model.summary` prints."""

from __future__ import annotations

import math
from typing import Any

from graphkit.v1.api import export

_PLAIN = 65, (0.45, 0.85, 1.0)
_WITH_CONNECTIONS = 98, (0.33, 0.55, 0.67, 1.0)


@export("python.keras.utils.layer_utils.count_params")
def count_params(weights: Any) -> int:
    return sum(math.prod(weight.shape.as_list()) for weight in set(weights))


def _row(fields: list[Any], stops: list[int]) -> str:
    line = ""
    for field, stop in zip(fields, stops):
        line = ((line[:-1] + " " if line else "") + str(field))[:stop].ljust(stop)
    return line


def shape_or_multiple(layer: Any, side: str) -> Any:
    try:
        return getattr(layer, f"{side}_shape")
    except AttributeError:
        return "multiple"


@export("python.keras.utils.layer_utils.print_summary")
def print_summary(model: Any, line_length: Any = None, positions: Any = None, print_fn: Any = None) -> None:
    is_chain = not model._is_graph_network or hasattr(model, "_added_layers") or model._topology.is_chain
    usual_length, usual_positions = _PLAIN if is_chain else _WITH_CONNECTIONS
    length = line_length or usual_length
    stops: list[Any] = list(positions or usual_positions)
    if stops[-1] <= 1:
        stops = [int(length * share) for share in stops]
    inside = set() if is_chain else set(model._topology.nodes)
    heading = ["Layer (type)", "Output Shape", "Param #", *([] if is_chain else ["Connected to"])]
    lines = [f'Model: "{model.name}"', "_" * length, _row(heading, stops), "=" * length]
    for layer in model.layers:
        inbound = [each for node in layer._inbound_nodes if node in inside for each in node.iterate_inbound()]
        first, *others = [f"{source.name}[{call}][{index}]" for source, call, index, _ in inbound] or [""]
        title = f"{layer.name} ({type(layer).__name__})"
        lines.append(
            _row([title, shape_or_multiple(layer, "output"), count_params(layer.weights), first], stops)
        )
        lines += [*(_row(["", "", "", other], stops) for other in others), "_" * length]
    lines[-1] = "=" * length
    objective = getattr(model, "_objective", None)
    trainable = count_params(objective.trainable_weights if objective else model.trainable_weights)
    fixed = count_params(model.non_trainable_weights)
    lines += [
        f"Total params: {trainable + fixed:,}",
        f"Trainable params: {trainable:,}",
        f"Non-trainable params: {fixed:,}",
        "_" * length,
    ]
    for line in lines:
        (print_fn or print)(line)
