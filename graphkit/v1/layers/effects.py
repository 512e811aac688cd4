"""The losses, updates and metrics that a layer adds.

In a graph they are kept for a training step to find. Eagerly, and in a function, an update happens at once, a
metric is updated at once, and the losses are those of the last call.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph, graph_of, init_scope, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.layers import backend, config, nodes
from graphkit.v1.layers.calls import current
from graphkit.v1.layers.tracking import Tracking
from graphkit.v1.state import assignments
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import control_flow

_with_call_losses: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
"""While no layer has any, a call need not look through its layers for them."""


class AddedMetric(NamedTuple):
    """A tensor given to `add_metric`. A model averages it, unless it is the result of a metric object."""

    name: str
    value: Any
    metric: Any


class Effects(Tracking):
    stateful: bool
    _inbound_nodes: list[nodes.Node]
    _updates: list[Any]
    _losses: list[Any]
    _callable_losses: list[Callable[[], Any]]
    _added_metrics: list[AddedMetric]
    _running_metrics: dict[str, Any]  # Those that calls update at once.
    _call_losses: tuple[Any, ...] = ()
    _call_of_losses: object = None

    def _start_effects(self) -> None:
        vars(self).update(
            _updates=[], _losses=[], _callable_losses=[], _added_metrics=[], _running_metrics={}
        )

    def _regularize(self, name: str, variable: Any, regularizer: Any) -> None:
        def penalty(part: Any) -> Any:
            if backend.runs_as_called(part.graph):  # In a function's loop too, it reads the weight anew.
                return regularizer(part)
            with part.graph.as_default(), init_scope(), name_scope(name + "/Regularizer"):
                return regularizer(part)

        for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
            self.add_loss(functools.partial(penalty, part))

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Add tensors, or functions that give one. Give `inputs` if they depend on the layer's inputs."""

        def tagged(loss: Any) -> Any:
            loss = loss() if callable(loss) else loss
            if loss is not None:
                loss = loss if is_symbolic(loss) else convert_to_tensor(loss, config.floatx())
                loss._unconditional_loss = inputs is None
            return loss

        for loss in nest.flatten(losses):
            if callable(loss):
                self._callable_losses.append(functools.partial(tagged, loss))
            elif loss is not None:
                loss = tagged(loss)
                (self._keep_for_call if backend.runs_as_called(graph_of([loss])) else self._keep_loss)(loss)

    def _keep_loss(self, loss: Any) -> None:
        self._losses.append(loss)

    def _keep_for_call(self, loss: Any) -> None:
        call = current.call.outermost
        if call is None:
            raise ValueError(
                "Outside a call, a loss that has its value already would never change. Pass a function "
                f"that computes it, such as a lambda (at {user_line()})"
            )
        earlier = self._call_losses if call is self._call_of_losses else ()
        vars(self).update(_call_losses=(*earlier, loss), _call_of_losses=call)
        _with_call_losses[id(self)] = self

    def _clear_losses(self) -> None:
        for layer in self._all_layers() if _with_call_losses else ():
            if layer._call_losses:
                vars(layer)["_call_losses"] = ()
                _with_call_losses.pop(id(layer), None)

    @property
    def losses(self) -> list[Any]:
        computed = [loss for make in self._callable_losses if (loss := make()) is not None]
        is_of_call = self._call_losses and backend.runs_as_called(get_default_graph())
        return [*(self._call_losses if is_of_call else self._losses), *computed, *self._gather("losses")]

    def _losses_of_call(self) -> list[Any]:
        """With none of the Keras tensors that `losses` has for a layer to which the call added nothing."""
        return [loss for loss in self.losses if not backend.is_keras_graph(graph_of([loss]))]

    def get_losses_for(self, inputs: Any = None) -> list[Any]:
        return _those_for(inputs, self.losses, "_unconditional_loss")

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Add ops, or functions that give one, for a training step to run."""
        call, updates = current.call, updates if isinstance(updates, list) else [updates]
        if backend.runs_as_called(graph_of(nest.flatten(updates))):
            for update in updates:
                update = update() if callable(update) and not call.is_frozen else update
                if isinstance(update, tuple) and isinstance(update[0], Variable):
                    assignments.assign(*update)
            return
        if call.layer is not None:
            sources = nest.flatten(call.inputs)
        else:
            sources = nest.flatten([node.input_tensors for node in self._inbound_nodes])
        for update in updates:
            update = update() if callable(update) else update
            if isinstance(update, tuple):
                update = (
                    assignments.assign(*update)
                    if isinstance(update[0], Variable)
                    else control_flow.group(*update)
                )
            if not isinstance(update, Operation):
                update = (update if isinstance(update, Tensor) else convert_to_tensor(update)).op
            vars(update)["_unconditional_update"] = not nodes.depends_on(update, sources)
            self._updates.append(update)

    @property
    def updates(self) -> list[Any]:
        return self._updates + self._gather("updates") if self.trainable or self.stateful else []

    def get_updates_for(self, inputs: Any) -> list[Any]:
        return _those_for(inputs, self.updates, "_unconditional_update")

    def add_metric(self, value: Any, aggregation: Any = None, name: Any = None) -> None:
        metric: Any = getattr(value, "_metric_obj", None)
        if aggregation not in (None, "mean"):
            raise ValueError(f"The only aggregation of a metric is 'mean', got {aggregation!r}")
        if metric is None and (name is None or aggregation is None):
            raise ValueError(
                "Give a name and an aggregation: add_metric(value, name='mean_x', aggregation='mean')"
            )
        held = [layer for layer in self._sublayers() if hasattr(layer, "update_state")]
        if metric is not None and any(other is not metric and other.name == metric.name for other in held):
            raise ValueError(
                f"Layer {self.name} has two metrics named {metric.name!r}. Give each its own name."
            )
        if not backend.runs_as_called(graph_of([value])):
            self._added_metrics.append(AddedMetric(name if metric is None else metric.name, value, metric))
        elif current.call.layer is None:
            raise ValueError(f"Outside a call, a metric must come of a Keras tensor (at {user_line()})")
        elif metric is None:
            self._running_mean(name).update_state(value)
        else:
            self._running_metrics.setdefault(metric.name, metric)

    def _running_mean(self, name: str) -> Any:
        if name not in self._running_metrics:
            from graphkit.v1.keras.metrics.base import Mean  # Upward, as a metric is itself a layer.

            self._running_metrics[name] = Mean(name)
        return self._running_metrics[name]

    @property
    def metrics(self) -> list[Any]:
        own = {added.name: added.metric or added for added in self._added_metrics}
        own.update(self._running_metrics)
        return [*own.values(), *self._gather("metrics")]


def _those_for(inputs: Any, items: list[Any], tag: str) -> list[Any]:
    """The losses or updates that depend on `inputs`, or with None those that depend on no input."""
    if inputs is None:
        return [item for item in items if getattr(item, tag)]
    return [item for item in items if not getattr(item, tag) and nodes.depends_on(item, nest.flatten(inputs))]
