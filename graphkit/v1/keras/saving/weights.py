"""`save_weights` and `load_weights`, and the choice of a format."""

from __future__ import annotations

import os
from typing import Any

from graphkit.formats import checkpoints, files, keras_hdf5, protos
from graphkit.graph.graph import executing_eagerly
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.keras.saving import hdf5, native, object_based
from graphkit.v1.keras.saving.restoring import ByLayer, Pairs, Restoration, assign, own_weights, paired
from graphkit.v1.saving.checkpoint import restore_objects, write_objects
from graphkit.v1.saving.reading import OBJECT_GRAPH_KEY

_HDF5_SUFFIXES = (".h5", ".hdf5", ".keras")


def location(filepath: Any) -> Any:
    """An open HDF5 file, or a path with no slash at its end."""
    return filepath if keras_hdf5.is_open_file(filepath) else files.normalized(filepath).rstrip("/") or "/"


def writes_hdf5(target: Any, save_format: Any) -> bool:
    named_so = keras_hdf5.is_open_file(target) or target.endswith(_HDF5_SUFFIXES)
    chosen = (save_format or ("h5" if named_so else "tf")).strip().lower()
    if chosen in ("h5", "hdf5", "keras"):
        return True
    if chosen not in ("tf", "tensorflow"):
        raise ValueError(f"`save_format` must be 'tf' or 'h5', got {save_format!r}")
    if named_so:
        raise ValueError(f"save_format={save_format!r} writes a checkpoint, but {target} names an HDF5 file.")
    return False


def reads_hdf5(source: Any) -> bool:
    if keras_hdf5.is_open_file(source) or keras_hdf5.is_hdf5(source):
        return True
    return source.endswith(_HDF5_SUFFIXES)


def may_write(target: Any, overwrite: bool) -> bool:
    if overwrite or keras_hdf5.is_open_file(target):
        return True
    if not (files.isfile(target) or checkpoints.checkpoint_exists(target)):
        return True
    return ask_to_proceed_with_overwrite(target)


@export("python.keras.utils.io_utils.ask_to_proceed_with_overwrite")
def ask_to_proceed_with_overwrite(filepath: Any) -> bool:
    return input(f"{filepath} already exists. Overwrite it? [y/n] ").strip().lower() in ("y", "yes")


def write_hdf5(target: Any, model: Any, with_optimizer: bool, **configs: Any) -> None:
    contents = hdf5.contents_of(model, with_optimizer, **configs)
    cluster.on_leader(lambda: keras_hdf5.write(target, contents))


def _require_no_hdf5(target: str) -> None:
    if keras_hdf5.is_hdf5(target):  # It would be read in place of the new checkpoint.
        raise ValueError(f"{target} is an HDF5 file. Remove it, or pass save_format='h5' to replace it.")


def write_checkpoint(target: str, model: Any, with_optimizer: bool, **configs: Any) -> None:
    _require_no_hdf5(target)
    native.write(target, model, with_optimizer, **configs)


def _is_eager(model: Any) -> bool:
    """Then a checkpoint is one of objects, from which each weight can be set as it is made."""
    return executing_eagerly() and model._home_graph().eager is not None


def require_weights(model: Any) -> None:
    """Refuse to save a model that a load is still waiting to fill, or that has nothing to save yet."""
    has_parts = model.layers or own_weights(model)
    if not (has_parts and all(layer.built for layer in model.layers)) or model._restoration:
        model._require_built()


def save_weights(model: Any, filepath: Any, overwrite: bool, save_format: Any) -> None:
    target = location(filepath)
    as_hdf5 = writes_hdf5(target, save_format)
    as_objects = not as_hdf5 and _is_eager(model)
    if not as_objects:
        require_weights(model)
    if not may_write(target, overwrite):
        return
    if as_hdf5:
        write_hdf5(target, model, with_optimizer=False)
    else:
        if as_objects:
            _require_no_hdf5(target)
            write_objects(model, target)
        else:
            write_checkpoint(target, model, with_optimizer=True)
        if os.path.basename(target) != "checkpoint":
            state = protos.CheckpointState(model_checkpoint_path=target, all_model_checkpoint_paths=[target])
            cluster.on_leader(lambda: checkpoints.write_state(os.path.dirname(target), state, relative=True))


def open_stored(source: Any) -> Any:
    """The weights at a location, in whichever format they are."""
    if reads_hdf5(source):
        return hdf5.Stored(keras_hdf5.read(source))
    reader = checkpoints.open_checkpoint(source)
    if "keras" in reader.metadata:
        return native.Stored(reader)
    return object_based.Stored(reader) if OBJECT_GRAPH_KEY in reader.variables else _ByVariableName(reader)


def load_weights(model: Any, filepath: Any, by_name: bool, skip_mismatch: bool) -> Any:
    if skip_mismatch and not by_name:
        raise ValueError("skip_mismatch=True needs by_name=True.")
    source = location(filepath)
    if _is_eager(model) and not reads_hdf5(source):
        if OBJECT_GRAPH_KEY in checkpoints.open_checkpoint(source).variables:
            if skip_mismatch:
                raise ValueError(f"skip_mismatch=True needs the names of layers, which {filepath} lacks.")
            model._restoration = None
            return restore_objects(model, source).assert_nontrivial_match()
    stored = open_stored(source)
    if not (by_name or isinstance(stored, hdf5.Stored)):
        return Restoration(model, stored, with_optimizer=True)
    if not isinstance(stored, ByLayer):
        raise ValueError(f"by_name=True needs the names of layers, which {filepath} does not hold.")
    require_weights(model)
    assign(stored.weights_by_name(model, skip_mismatch) if by_name else stored.weights(model))
    model._restoration = None
    return None


class _ByVariableName:
    """A checkpoint that `tf.train.Saver` wrote."""

    optimizer = None

    def __init__(self, reader: checkpoints.CheckpointReader) -> None:
        self._reader = reader

    def weights(self, model: Any) -> Pairs:
        arrays = self._reader.read_many(weight.op.name for weight in model.weights)
        return paired(f"Model {model.name}", model.weights, list(arrays.values()))
