"""Whole models in files, and their architectures as text."""

from __future__ import annotations

import contextlib
import errno
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from graphkit.formats import checkpoint_format, checkpoints, files, keras_hdf5, limits
from graphkit.graph import nest
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.v1.api import export, export_value
from graphkit.v1.keras import losses
from graphkit.v1.keras.backend.values import placeholder
from graphkit.v1.keras.engine import configs
from graphkit.v1.keras.metrics import means
from graphkit.v1.keras.optimizers import standard as optimizers
from graphkit.v1.keras.optimizers.interface import TFOptimizer
from graphkit.v1.keras.saving import weights
from graphkit.v1.keras.saving.restoring import Restoration
from graphkit.v1.layers import backend, nodes, serialization
from graphkit.v1.layers.standard import deserialize
from graphkit.v1.layers.stored_code import allowing_stored_code
from graphkit.v1.platform import logging

export_value("keras.__version__", configs.KERAS_VERSION)


def _as_json(value: Any) -> Any:
    return json.loads(configs.to_json(value))


def described(model: Any) -> dict[str, Any]:
    config = {"class_name": type(model).__name__, "config": model.get_config()}
    return {**config, "keras_version": configs.KERAS_VERSION, "backend": "tensorflow"}


def _yaml() -> Any:
    try:
        import yaml
    except ImportError:
        raise ImportError("Models in YAML need the PyYAML package. `to_json` needs nothing.") from None
    return yaml


def to_yaml(model: Any, **options: Any) -> str:
    return _yaml().safe_dump(_as_json(described(model)), **options)


@export("keras.models.model_from_config")
def model_from_config(config: Any, custom_objects: Any = None, safe_mode: bool = True) -> Any:
    if isinstance(config, list):
        raise TypeError("model_from_config takes a dict. For a list of layers, use Sequential.from_config.")
    with allowing_stored_code(not safe_mode):
        return deserialize(config, custom_objects)


@contextlib.contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except (limits.Exceeded, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"Cannot read the model's configuration: {cause} (at {user_line()})") from None


@export("keras.models.model_from_json")
def model_from_json(json_string: Any, custom_objects: Any = None, safe_mode: bool = True) -> Any:
    with _within_limits():
        config = limits.parse_json(json_string, keras_hdf5.CONFIG_BYTES)
    return model_from_config(config, custom_objects, safe_mode)


@export("keras.models.model_from_yaml")
def model_from_yaml(yaml_string: Any, custom_objects: Any = None, safe_mode: bool = True) -> Any:
    yaml = _yaml()
    loader: Any = type("Loader", (yaml.SafeLoader,), {})
    loader.add_constructor(
        "tag:yaml.org,2002:python/tuple", lambda at, node: at.construct_sequence(node, deep=True)
    )
    with _within_limits():
        limits.require_shallow(config := yaml.load(yaml_string, loader))
    return model_from_config(config, custom_objects, safe_mode)


def _metric_config(metric: Any) -> Any:
    """A metric with the name that it had before `compile` added its output's."""
    if not hasattr(metric, "_given_name"):
        return metric
    return {
        "class_name": type(metric).__name__,
        "config": {**metric.get_config(), "name": metric._given_name},
    }


def _training_config(model: Any) -> dict[str, Any] | None:
    if not model._has_settings:
        return None
    if isinstance(model.optimizer, TFOptimizer):
        logging.warning(
            "An optimizer of tf.train has no configuration, so the model is saved uncompiled. "
            "Use one of tf.keras.optimizers to keep it."
        )
        return None
    return {
        "loss": model.loss,
        "metrics": nest.map_structure(_metric_config, model._compile_metrics),
        "weighted_metrics": nest.map_structure(_metric_config, model._compile_weighted_metrics),
        "sample_weight_mode": model.sample_weight_mode,
        "loss_weights": nest.map_structure(backend.get_value, model.loss_weights),
        "optimizer_config": optimizers.serialize(model.optimizer),
    }


def _model_config(model: Any) -> dict[str, Any]:
    config = model.get_config()
    if not model._is_graph_network and getattr(model, "_seen_shape", None):
        config.setdefault("build_input_shape", model._seen_shape)  # A Sequential model that a call built.
    return {"class_name": type(model).__name__, "config": config}


def _input_specs(model: Any) -> Any:
    """The inputs that a model which is not functional was run on."""
    if model._is_graph_network or not model.inputs:
        return None
    specs = [[nodes.static_shape(x), x.dtype.name] for x in model.inputs]
    kind = (
        "dict"
        if isinstance(model._nested_inputs, Mapping)
        else "list"
        if nest.is_nested(model._nested_inputs)
        else "one"
    )
    return {"kind": kind, "names": model.input_names, "specs": specs}


@export("keras.models.save_model")
def save_model(
    model: Any,
    filepath: Any,
    overwrite: bool = True,
    include_optimizer: bool = True,
    save_format: Any = None,
    signatures: Any = None,
) -> None:
    if signatures is not None:
        raise UnsupportedError("A saved Keras model has no signatures; use graphkit.export or tf.saved_model")
    target = weights.location(filepath)
    is_as_in_tensorflow = save_format is None and checkpoint_format.current == "tf"
    as_hdf5 = weights.writes_hdf5(target, "h5" if is_as_in_tensorflow else save_format)
    model_config = _as_json(_model_config(model))
    model._require_built()
    if not weights.may_write(target, overwrite):
        return
    if model._is_graph_network and (model._losses or model._callable_losses):
        logging.warning("The losses added to model %s that use none of its inputs are not saved.", model.name)
    training = _as_json(_training_config(model)) if include_optimizer else None
    described = {"model_config": model_config, "training_config": training}
    if as_hdf5:
        weights.write_hdf5(target, model, training is not None, **described)
    else:
        weights.write_checkpoint(target, model, training is not None, **described, inputs=_input_specs(model))


def _objects(value: Any, get: Any) -> Any:
    """Compile settings with objects in place of configurations and of the names of custom objects."""
    if isinstance(value, dict):
        return (
            get(value) if "class_name" in value else {key: _objects(item, get) for key, item in value.items()}
        )
    if isinstance(value, list):
        return [_objects(item, get) for item in value]
    return get(value) if value in serialization.get_custom_objects() else value


def _compile(model: Any, training: dict[str, Any]) -> None:
    model.compile(
        optimizers.deserialize(training["optimizer_config"], serialization.get_custom_objects()),
        _objects(training["loss"], losses.get),
        _objects(training.get("metrics"), means.get),
        training.get("loss_weights"),
        training.get("sample_weight_mode"),
        _objects(training.get("weighted_metrics"), means.get),
    )


def _run_on(model: Any, inputs: dict[str, Any]) -> None:
    tensors = [
        placeholder(shape, None, dtype, name=name)
        for name, (shape, dtype) in zip(inputs["names"], inputs["specs"])
    ]
    model._set_inputs(
        {"dict": dict(zip(inputs["names"], tensors)), "list": tensors, "one": tensors[0]}[inputs["kind"]]
    )


def _open(source: Any) -> Any:
    if not (weights.reads_hdf5(source) or checkpoints.checkpoint_exists(source)):
        if files.isfile(os.path.join(source, "saved_model.pb")):
            raise UnsupportedError(f"{source} is a SavedModel; load it with tf.saved_model.loader.load")
        raise FileNotFoundError(errno.ENOENT, "There is no saved model at", source)
    stored = weights.open_stored(source)
    if getattr(stored, "model_config", None) is None:
        raise ValueError(f"{source} holds weights but no model. Build the model, then call load_weights.")
    return stored


@export("keras.models.load_model")
def load_model(
    filepath: Any, custom_objects: Any = None, compile: bool = True, safe_mode: bool = True
) -> Any:
    """With `safe_mode=False`, Lambda layers may run the code that the file holds."""
    stored = _open(weights.location(filepath))
    with serialization.custom_object_scope(custom_objects or {}):
        model = model_from_config(stored.model_config, custom_objects, safe_mode)
        compiles = compile and stored.training_config is not None
        resumes = compiles and stored.optimizer is not None
        # A model that is not functional needs inputs before it has weights, or slots for its optimizer.
        if not model.inputs and (resumes or not model.built):
            if stored.inputs:
                _run_on(model, stored.inputs)
            elif getattr(model, "_build_input_shape", None):
                model._set_inputs(
                    placeholder(model._build_input_shape, None, model._input_dtype(), name="input_1")
                )
        if compiles:
            _compile(model, stored.training_config)
    Restoration(model, stored, with_optimizer=resumes)
    return model
