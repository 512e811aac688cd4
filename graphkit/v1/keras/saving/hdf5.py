"""Models' weights to and from the contents of HDF5 files."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from graphkit.formats import keras_hdf5
from graphkit.formats.keras_hdf5 import Contents, Named
from graphkit.v1.api import export
from graphkit.v1.keras.saving import layouts
from graphkit.v1.keras.saving.restoring import ByLayer, Pairs, assign, mismatch, own_weights
from graphkit.v1.layers import backend, tracking
from graphkit.v1.platform import logging


def _optimizer_weights(model: Any) -> list[Any]:
    """The optimizer's weights, less the slots that it keeps for other models."""
    optimizer = model.optimizer
    ours = {*optimizer._shared_weights()}
    ours.update(slot for weight in model.weights for slot in optimizer._slots_of(weight).values())
    return [weight for weight in optimizer.weights if weight in ours]


def contents_of(model: Any, with_optimizer: bool = False, **configs: Any) -> Contents:
    groups = [own_weights(model), _optimizer_weights(model) if with_optimizer else []]
    groups += map(layouts.listed, model.layers)
    variables = tracking.unique(variable for group in groups for variable in group)
    values = dict(zip(variables, backend.get_session(variables).snapshot([v._variable for v in variables])))
    own, optimizer, *layers = [[(v.name, values[v]) for v in group] for group in groups]
    return Contents(list(zip((layer.name for layer in model.layers), layers)), own, optimizer, **configs)


def _arrays(named: Named) -> list[Any]:
    return [array for _, array in named]


class Stored(ByLayer):
    def __init__(self, contents: Contents) -> None:
        self.layers, self._own = contents.layers, _arrays(contents.own_weights)
        self.model_config, self.training_config = contents.model_config, contents.training_config
        self._origin = contents.keras_version, contents.backend
        self.optimizer = _arrays(contents.optimizer_weights) or None

    def _of_layer(self, layer: Any, stored: Named) -> tuple[list[Any], list[Any]]:
        variables, arrays = layouts.listed(layer), _arrays(stored)
        by_name = dict(stored)
        # The file's order depends on what was frozen when it was saved, so names decide where they all match.
        if sorted(name for name, _ in stored) == sorted({variable.name for variable in variables}):
            arrays = [by_name[variable.name] for variable in variables]
        return variables, layouts.converted(layer, arrays, *self._origin)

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


# For programs that open the file themselves, to leave some layers out, as Mask R-CNN does.

_FORMAT = "python.keras.saving.hdf5_format."


def _as_model(layers: Any) -> Any:
    return SimpleNamespace(name="of these layers", layers=list(layers), _own_weights=lambda trainable: [])


@export(_FORMAT + "save_weights_to_hdf5_group")
def save_weights_to_hdf5_group(f: Any, layers: Any) -> None:
    keras_hdf5.write(f, contents_of(_as_model(layers)))


@export(_FORMAT + "load_weights_from_hdf5_group")
def load_weights_from_hdf5_group(f: Any, layers: Any) -> None:
    contents = keras_hdf5.read(f)
    contents.own_weights = []
    assign(Stored(contents).weights(_as_model(layers)))


@export(_FORMAT + "load_weights_from_hdf5_group_by_name")
def load_weights_from_hdf5_group_by_name(f: Any, layers: Any) -> None:
    assign(Stored(keras_hdf5.read(f)).weights_by_name(_as_model(layers), skip_mismatch=False))
