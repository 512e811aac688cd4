"""Finds a layer's sublayers and weights in its attributes, however they are nested in lists and dicts."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.shapes import TensorShape
from graphkit.v1.layers import backend
from graphkit.v1.layers.module import Module
from graphkit.v1.state.variables import Variable


def unique(items: Iterable[Any]) -> list[Any]:
    return list({id(item): item for item in items}.values())


def _may_hold(value: Any) -> bool:
    if isinstance(value, tuple):  # It cannot come to hold more, and most are sizes.
        return any(map(_may_hold, value))
    return isinstance(value, (Tracking, Variable, list, dict))


def _leaves(value: Any, seen: set[int]) -> Iterator[Any]:
    if not isinstance(value, (list, tuple, dict)):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        ordered = not isinstance(value, dict) or isinstance(value, OrderedDict)
        children = (
            (value.values() if isinstance(value, dict) else value)
            if ordered
            else [child for _, child in nest.children(value)]
        )
        for child in children:
            yield from _leaves(child, seen)


class Tracking(Module):
    """The part of a layer that knows its sublayers and weights.

    Containers are searched when a question is asked, so what is added to them later is found too.
    """

    _untracked = frozenset(
        {
            "_trainable_weights",
            "_non_trainable_weights",
            "_inbound_nodes",
            "_outbound_nodes",
            "_updates",
            "_losses",
            "_callable_losses",
            "_added_metrics",
            "_running_metrics",
            "_initial_weights",
            "_config_keys",
        }
    )
    """Attributes that are never searched. A subclass may add to them."""

    _TF_MODULE_IGNORED_PROPERTIES = frozenset({"_tracked"})  # It would list weights by name.

    built: bool
    _trainable: bool
    _tracked: dict[str, Any]
    _trainable_weights: list[Any]
    _non_trainable_weights: list[Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Subclasses may set attributes before they call the base constructor.
        self = super().__new__(cls)
        vars(self).update(_tracked={}, _trainable_weights=[], _non_trainable_weights=[])
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._untracked or name == "_tracked" or name not in vars(self):
            return
        replaced = self._tracked.pop(name, None)
        if _may_hold(value) and name not in vars(self).get("_unsaved", ()):
            self._tracked[name] = value
            for leaf in _leaves(value, set()):
                if isinstance(leaf, Variable):
                    self._keep_weight(leaf, leaf.trainable)
        self._release(replaced)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._release(self._tracked.pop(name, None))

    def _keep_weight(self, variable: Any, trainable: bool) -> None:
        if id(variable) not in map(id, self._trainable_weights + self._non_trainable_weights):
            (self._trainable_weights if trainable else self._non_trainable_weights).append(variable)
            backend.track_variable(variable)

    def _release(self, value: Any) -> None:
        """Forget a weight that its attribute no longer holds, unless another does."""
        if isinstance(value, Variable) and not any(value is leaf for leaf in self._held()):
            for weights in (self._trainable_weights, self._non_trainable_weights):
                weights[:] = [weight for weight in weights if weight is not value]

    def _held(self) -> list[Any]:
        found: dict[int, Any] = {}
        for value in self._tracked.values():
            if isinstance(value, _HELD):
                found[id(value)] = value
            else:
                found.update({id(x): x for x in _leaves(value, set()) if isinstance(x, _HELD)})
        found.pop(id(self), None)
        return list(found.values())

    def _sublayers(self) -> list[Any]:
        """The layers directly inside this one, in the order in which they were assigned."""
        return [leaf for leaf in self._held() if isinstance(leaf, Tracking)]

    def _all_layers(self) -> list[Any]:
        """This layer and every layer inside it."""
        found, seen = [self], {id(self)}
        for layer in found:
            for inner in layer._sublayers():
                if id(inner) not in seen:
                    seen.add(id(inner))
                    found.append(inner)
        return found

    def _gather(self, attribute: str) -> list[Any]:
        return [item for layer in self._sublayers() for item in getattr(layer, attribute)]

    def _own_weights(self, trainable: bool) -> list[Any]:
        for value in self._tracked.values():
            if not isinstance(value, _HELD):  # A container, which may have grown since it was assigned.
                for leaf in _leaves(value, set()):
                    if isinstance(leaf, Variable):
                        self._keep_weight(leaf, leaf.trainable)
        return self._trainable_weights if trainable else self._non_trainable_weights

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = value
        for layer in self._sublayers():
            layer.trainable = value

    @property
    def trainable_weights(self) -> list[Any]:
        return unique(self._own_weights(True) + self._gather("trainable_weights")) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        if self.trainable:
            return unique(self._own_weights(False) + self._gather("non_trainable_weights"))
        return unique(self._own_weights(True) + self._own_weights(False) + self._gather("weights"))

    @property
    def weights(self) -> list[Any]:
        return unique(self.trainable_weights + self.non_trainable_weights)

    @property
    def variables(self) -> list[Any]:
        return self.weights

    @property
    def trainable_variables(self) -> list[Any]:
        return self.trainable_weights

    @property
    def non_trainable_variables(self) -> list[Any]:
        return self.non_trainable_weights

    def get_weights(self) -> list[Any]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Any) -> None:
        own = self.weights
        if len(own) != len(weights):
            raise ValueError(
                f"Layer {self.name} has {len(own)} weights, but set_weights was given {len(weights)}."
            )
        for variable, value in zip(own, weights):
            if not variable.shape.is_compatible_with(np.shape(value)):
                raise ValueError(
                    f"Layer weight shape {variable.shape} of {variable.name} is not compatible with "
                    f"provided weight shape {np.shape(value)}"
                )
        backend.batch_set_value(list(zip(own, weights)))

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(
                f"Cannot count the parameters of {self.name} before it is built: call it, or its build "
                "method."
            )
        return sum(TensorShape(weight.get_shape()).num_elements() or 0 for weight in self.weights)


_HELD = (Tracking, Variable)
