"""Models' weights to and from the contents of HDF5 files."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.formats.keras_hdf5 import Contents, Named
from graphkit.v1.keras.saving.restoring import ByLayer, Pairs, mismatch, own_weights
from graphkit.v1.layers import backend, tracking
from graphkit.v1.platform import logging


def _weights_of(layer: Any) -> list[Any]:
    return tracking.unique(layer.trainable_weights + layer.non_trainable_weights)


def _optimizer_weights(model: Any) -> list[Any]:
    """The optimizer's weights, less the slots that it keeps for other models."""
    optimizer = model.optimizer
    ours = {*optimizer._shared_weights()}
    ours.update(slot for weight in model.weights for slot in optimizer._slots_of(weight).values())
    return [weight for weight in optimizer.weights if weight in ours]


def contents_of(model: Any, with_optimizer: bool = False, **configs: Any) -> Contents:
    groups = [own_weights(model), _optimizer_weights(model) if with_optimizer else []]
    groups += map(_weights_of, model.layers)
    variables = tracking.unique(variable for group in groups for variable in group)
    values = dict(zip(variables, backend.get_session(variables).snapshot([v._variable for v in variables])))
    own, optimizer, *layers = [[(v.name, values[v]) for v in group] for group in groups]
    return Contents(list(zip((layer.name for layer in model.layers), layers)), own, optimizer, **configs)


def _arrays(named: Named) -> list[Any]:
    return [array for _, array in named]


def _from_cudnn(layer: Any, arrays: list[Any]) -> list[Any]:
    """The weights of a CuDNNLSTM or CuDNNGRU as an LSTM or GRU has them. Any others are left as they are."""
    if hasattr(layer, "forward_layer"):
        half = len(arrays) // 2
        return _from_cudnn(layer.forward_layer, arrays[:half]) + _from_cudnn(
            layer.backward_layer, arrays[half:]
        )
    gates = {"LSTM": 4, "GRU": 3}.get(type(layer).__name__)
    if not gates or len(arrays) != 3 or arrays[2].shape != (2 * gates * layer.units,):
        return arrays
    kernel, recurrent = (np.split(array, gates, axis=1) for array in arrays[:2])
    bias = arrays[2].reshape(2, -1)
    return [
        np.hstack([gate.T.reshape(gate.shape, order="F") for gate in kernel]),
        np.hstack([gate.T for gate in recurrent]),
        bias.sum(0) if gates == 4 else bias,
    ]


def _in_stored_order(layer: Any, named: Named) -> list[Any]:
    """A layer's weights as the file lists them.

    The file's order depends on what was frozen when it was saved, so names decide where they all match.
    """
    weights = _weights_of(layer)
    by_name = {weight.name: weight for weight in weights}
    names = [name for name, _ in named]
    return [by_name[name] for name in names] if sorted(names) == sorted(by_name) else weights


class Stored(ByLayer):
    def __init__(self, contents: Contents) -> None:
        self.layers, self._own = contents.layers, _arrays(contents.own_weights)
        self.model_config, self.training_config = contents.model_config, contents.training_config
        self.optimizer = _arrays(contents.optimizer_weights) or None

    def _of_layer(self, layer: Any, stored: Named) -> tuple[list[Any], list[Any]]:
        return _in_stored_order(layer, stored), _from_cudnn(layer, _arrays(stored))

    def _of_model(self, model: Any) -> tuple[list[Any], list[Any]]:
        if own_weights(model) and not self._own:
            logging.warning("The file lacks the weights that model %s holds outside its layers.", model.name)
            return [], []
        return own_weights(model), self._own

    def optimizer_state(self, model: Any) -> Pairs:
        model._make_train_function()
        weights, arrays = model.optimizer.weights, list(self.optimizer or ())
        if len(arrays) == len(weights) - 1:  # Standalone Keras has no step count in some optimizers.
            arrays.insert(0, np.array(0))
        elif 2 * (len(arrays) - 1) == 3 * (len(weights) - 1):  # And it has stand-ins for Adam's `vhat`.
            del arrays[len(weights) :]
        if problem := mismatch("The optimizer", weights, arrays):
            logging.warning("The optimizer starts afresh. %s", problem)
            return []
        return list(zip(weights, arrays))
