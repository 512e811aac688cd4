"""Models in graphkit's checkpoints: arrays under their variables' names, and the rest as metadata.

The metadata's `keras` entry holds `version` and:

    layers       [name, [array names]] for each layer, with weights in the order in which they were made
    own_weights  the array names of the model's own weights
    optimizer    its class_name, and the array names of its `shared` weights, `hypers` and `slots` by weight
    model_config, training_config, inputs    only in a whole model
"""

from __future__ import annotations

import itertools
from typing import Any

from graphkit.formats import checkpoints
from graphkit.graph import nest
from graphkit.graph.errors import DataLossError, UnsupportedError
from graphkit.runtime import cluster
from graphkit.v1.keras.saving.restoring import ByLayer, Pairs, own_weights, paired
from graphkit.v1.layers import backend, tracking
from graphkit.v1.platform import logging

VERSION = 1


def _weights_of(layer: Any) -> list[Any]:
    """A layer's weights in an order that freezing does not change."""
    inner = [weight for sublayer in layer._sublayers() for weight in _weights_of(sublayer)]
    return tracking.unique(own_weights(layer) + inner)


class _Names(dict[Any, str]):
    """Each variable's name in the file, which is its own unless another eager variable has that too."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def __missing__(self, variable: Any) -> str:
        base = variable.op.name
        tried = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(1)))
        self[variable] = name = next(name for name in tried if name not in self._taken)
        self._taken.add(name)
        return name


def _optimizer_entry(model: Any, names: _Names) -> dict[str, Any] | None:
    optimizer = model.optimizer
    if not model._has_settings or not optimizer.weights:
        return None
    return {
        "class_name": type(optimizer).__name__,
        "shared": optimizer._shared_weights(),
        "hypers": optimizer._hyper_variables(),
        "slots": {names[w]: slots for w in model.weights if (slots := optimizer._slots_of(w))},
    }


def write(path: str, model: Any, with_optimizer: bool, **configs: Any) -> None:
    names = _Names()
    entry = {
        "layers": [[layer.name, _weights_of(layer)] for layer in model.layers],
        "own_weights": own_weights(model),
        "optimizer": _optimizer_entry(model, names) if with_optimizer else None,
    }
    variables = tracking.unique(leaf for leaf in nest.flatten(entry) if hasattr(leaf, "op"))
    values = backend.get_session(variables).snapshot([variable._variable for variable in variables])
    named = nest.map_structure(lambda leaf: names[leaf] if hasattr(leaf, "op") else leaf, entry)
    arrays = {names[variable]: value for variable, value in zip(variables, values)}
    metadata = {"keras": {"version": VERSION, **named, **configs}}
    # In TensorFlow too a whole model is a folder, so scripts copy and delete it as one.
    layout: dict[str, Any] = {"format": "orbax", "stands_alone": True} if "model_config" in configs else {}
    cluster.on_leader(lambda: checkpoints.write_checkpoint(path, arrays, metadata, **layout))


class Stored(ByLayer):
    """A checkpoint that `write` made. Every array is read, and so checked, when it is opened."""

    def __init__(self, reader: checkpoints.CheckpointReader) -> None:
        entry = reader.metadata["keras"]
        version = entry.get("version") if isinstance(entry, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise UnsupportedError(
                f"{reader.prefix} holds a Keras model of format version {version}, and this graphkit reads "
                f"up to version {VERSION}. Upgrade graphkit to load it"
            )
        if version != VERSION or not {"layers", "own_weights", "optimizer"} <= entry.keys():
            raise DataLossError.of(f"The description of the Keras model in {reader.prefix} is damaged.")
        self.layers, self._own, self.optimizer = entry["layers"], entry["own_weights"], entry["optimizer"]
        self.model_config, self.training_config = entry.get("model_config"), entry.get("training_config")
        self.inputs = entry.get("inputs")
        self._arrays = reader.read_many()
        self._names: dict[Any, str] = {}  # The stored name of each weight that has been matched.

    def _of_layer(self, layer: Any, stored: list[str]) -> tuple[list[Any], list[Any]]:
        return self._matched(_weights_of(layer), stored)

    def _of_model(self, model: Any) -> tuple[list[Any], list[Any]]:
        return self._matched(own_weights(model), self._own)

    def _matched(self, variables: list[Any], names: list[str]) -> tuple[list[Any], list[Any]]:
        self._names.update(zip(variables, names))
        return variables, [self._arrays[name] for name in names]

    def optimizer_state(self, model: Any) -> Pairs:
        """The state for the model's optimizer, if that is of the stored kind. Call `weights` first."""
        entry, optimizer = self.optimizer, model.optimizer
        if entry["class_name"] != type(optimizer).__name__:
            logging.warning(
                "The file's %s state is left out, as the model has another optimizer.", entry["class_name"]
            )
            return []
        model._make_train_function()
        shared = optimizer._shared_weights()
        if len(shared) != len(entry["shared"]):
            logging.warning(
                "The file's optimizer state is left out, as it does not fit the model's optimizer."
            )
            return []
        found = list(zip(shared, entry["shared"]))
        groups = [(optimizer._hyper_variables(), entry["hypers"])]
        groups += [
            (optimizer._slots_of(w), entry["slots"].get(self._names.get(w), {})) for w in model.weights
        ]
        found += [(ours[key], names[key]) for ours, names in groups for key in ours if key in names]
        return paired(
            "The optimizer", [variable for variable, _ in found], [self._arrays[name] for _, name in found]
        )
