"""Weights from TensorFlow's object-based checkpoints, which name each by a path of attributes."""

from __future__ import annotations

import re
from collections import deque
from typing import Any

from graphkit.formats import checkpoints
from graphkit.v1.keras.saving.restoring import Pairs, own_weights, paired
from graphkit.v1.layers.base import Layer
from graphkit.v1.saving.reading import object_graph
from graphkit.v1.state.variables import Variable


def _child(parent: Any, name: str) -> Any:
    """What an edge of the checkpoint's graph leads to, or None."""
    if isinstance(parent, dict):
        return parent.get(name)
    if isinstance(parent, (list, tuple)):
        return parent[int(name)] if name.isdigit() and int(name) < len(parent) else None
    if not isinstance(parent, Layer):
        return None
    if place := re.fullmatch(r"layer_with_weights-(\d+)", name):
        return _child([layer for layer in parent._sublayers() if layer.weights], place[1])
    # A weight is known by the name that `add_weight` was given, which its variable's name ends with.
    for pattern in (re.escape(name), re.escape(name) + r"_\d+"):
        for weight in own_weights(parent):
            if re.search(f"(^|/){pattern}$", weight.op.name):
                return weight
    return vars(parent).get(name)


class Stored:
    def __init__(self, reader: checkpoints.CheckpointReader) -> None:
        self._nodes = object_graph(reader).nodes
        self._prefix = reader.prefix
        keys = {
            i: value.checkpoint_key
            for i, node in enumerate(self._nodes)
            for value in node.attributes
            if value.name == "VARIABLE_VALUE"
        }
        arrays = reader.read_many(keys.values())
        self._arrays = {number: arrays[key] for number, key in keys.items()}
        self._matched: dict[int, Any] = {}  # The model's variable for each node that is one.
        self.optimizer = self._children(0).get("optimizer")

    def _children(self, number: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._nodes[number].children}

    def _paired(self, owner: str, found: dict[int, Any]) -> Pairs:
        return paired(owner, list(found.values()), [self._arrays[number] for number in found])

    def weights(self, model: Any) -> Pairs:
        seen, queue = {0}, deque([(0, model)])
        while queue:
            number, parent = queue.popleft()
            if isinstance(parent, Variable) and number in self._arrays:
                self._matched[number] = parent
            for name, node in self._children(number).items():
                if node not in seen and (child := _child(parent, name)) is not None:
                    seen.add(node)
                    queue.append((node, child))
        found = set(self._matched.values())
        if missing := [weight.name for weight in model.weights if weight not in found]:
            raise ValueError(f"The checkpoint {self._prefix} has no values for {', '.join(missing)}.")
        return self._paired(f"Model {model.name}", self._matched)

    def optimizer_state(self, model: Any) -> Pairs:
        """Whatever the model's optimizer and the stored one both have. Call `weights` first."""
        model._make_train_function()
        optimizer, stored = model.optimizer, self.optimizer or 0
        shared = {re.sub(r".*/|_\d+$", "", w.op.name): w for w in optimizer._shared_weights()}
        named = {**shared, **optimizer._hyper_variables(), "global_step": shared.get("iterations")}
        children = self._children(stored)
        for edge in ("optimizer", "base_optimizer"):  # In the adapter for `tf.train`, and under a loss scale.
            if edge in children:
                stored = children[edge]
                children |= self._children(stored)
        if "loss_scale" in children:
            children |= self._children(children["loss_scale"])
        found = {number: named.get(name) for name, number in children.items()}
        for slot in self._nodes[stored].slot_variables:
            if (weight := self._matched.get(slot.original_variable_node_id)) is not None:
                found[slot.slot_variable_node_id] = optimizer._slots_of(weight).get(slot.slot_name)
        return self._paired(
            "The optimizer", {n: v for n, v in found.items() if v is not None and n in self._arrays}
        )
