"""Putting stored arrays into a model's variables, now or once those exist."""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from graphkit.v1.layers import backend
from graphkit.v1.platform import logging

Pairs = list[tuple[Any, Any]]


def own_weights(layer: Any) -> list[Any]:
    return layer._own_weights(True) + layer._own_weights(False)


def mismatch(owner: str, variables: list[Any], arrays: list[Any]) -> str | None:
    """Why some arrays cannot be the values of some variables, or None if they can."""
    if len(variables) != len(arrays):
        return f"{owner} has {len(variables)} weights, but the file has {len(arrays)} for it."
    for variable, array in zip(variables, arrays):
        if not variable.shape.is_compatible_with(np.shape(array)):
            return f"{owner} needs {variable.shape} for {variable.name}, but the file has {np.shape(array)}."
    return None


def paired(owner: str, variables: list[Any], arrays: list[Any]) -> Pairs:
    if problem := mismatch(owner, variables, arrays):
        raise ValueError(problem)
    return list(zip(variables, arrays))


def assign(pairs: Pairs) -> None:
    """Set variables all at once, without first running their initializers."""
    if not pairs:
        return
    values = {v._variable: np.array(array, v.dtype.base_dtype.numpy) for v, array in pairs}
    unchecked = backend.state(pairs[0][0].graph).unchecked
    for variable, _ in pairs:
        unchecked.pop(variable, None)
        variable._keras_initialized = True
    backend.get_session([pairs[0][0]]).load(values)


class ByLayer(abc.ABC):
    """A file that lists weights layer by layer."""

    layers: list[Any]  # Each layer's name, and a list of whatever the format keeps for a weight.
    model_config: Any
    training_config: Any
    optimizer: Any  # None if the file has no state of one.
    inputs: Any = None

    @abc.abstractmethod
    def _of_layer(self, layer: Any, stored: Any) -> tuple[list[Any], list[Any]]:
        """A layer's variables, and the arrays for them."""

    @abc.abstractmethod
    def _of_model(self, model: Any) -> tuple[list[Any], list[Any]]:
        """The same for the weights that a model holds outside its layers."""

    def weights(self, model: Any) -> Pairs:
        layers = [layer for layer in model.layers if layer.weights]
        stored = [listed for _, listed in self.layers if listed]
        if len(layers) != len(stored):
            raise ValueError(
                f"The file has {len(stored)} layers with weights, but the model has {len(layers)}."
            )
        pairs = paired(f"Model {model.name}", *self._of_model(model))
        for layer, listed in zip(layers, stored):
            pairs += paired(f"Layer {layer.name}", *self._of_layer(layer, listed))
        return pairs

    def weights_by_name(self, model: Any, skip_mismatch: bool) -> Pairs:
        stored, pairs = dict(self.layers), []
        for layer in model.layers:
            if layer.name in stored:
                given = f"Layer {layer.name}", *self._of_layer(layer, stored[layer.name])
                if skip_mismatch and (problem := mismatch(*given)):
                    logging.warning("Skipped: %s", problem)
                else:
                    pairs += paired(*given)
        return pairs


class Restoration:
    """What `load_weights` gives for a checkpoint.

    The weights are set once the model is built, and the optimizer's state once it is compiled.
    """

    def __init__(self, model: Any, stored: Any, with_optimizer: bool) -> None:
        self._model, self._stored = model, stored
        self._weights_wait, self._optimizer_waits = True, with_optimizer and stored.optimizer is not None
        model._restoration = self
        self.resume()

    def resume(self) -> None:
        model = self._model
        is_ready = model.built or (own_weights(model) and not model.layers)
        if not is_ready or model._restoration is not self:
            return
        model._restoration = None  # So a failure is reported once.
        if self._weights_wait:
            assign(self._stored.weights(model))
            self._weights_wait = False
        if self._optimizer_waits and model._is_compiled:
            assign(self._stored.optimizer_state(model))
            self._optimizer_waits = False
        if self._optimizer_waits:
            model._restoration = self

    def assert_consumed(self) -> Restoration:
        if self._weights_wait or self._optimizer_waits:
            raise AssertionError("Part of the checkpoint waits for the model to be built or compiled.")
        return self

    def assert_existing_objects_matched(self) -> Restoration:
        """A weight with no match has already raised."""
        return self

    assert_nontrivial_match = expect_partial = assert_existing_objects_matched

    def run_restore_ops(self, session: Any = None) -> None:
        self.resume()

    initialize_or_restore = run_restore_ops
