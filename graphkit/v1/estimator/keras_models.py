"""`model_to_estimator`: each call of the estimator builds a copy of a compiled Keras model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from graphkit.formats import files
from graphkit.graph import nest
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph, get_default_graph, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.keras.engine.cloning import clone_and_build_model, optimizer_settings
from graphkit.v1.keras.saving.models import load_model
from graphkit.v1.layers import backend
from graphkit.v1.platform import logging
from graphkit.v1.saving.management import latest_checkpoint
from graphkit.v1.saving.saver import Saver
from graphkit.v1.tensors import arrays, control_flow
from graphkit.v1.train.global_step import get_or_create_global_step


def _in_order(given: Any, names: list[str], what: str) -> list[Any]:
    if not isinstance(given, Mapping):
        return nest.flatten(given)
    if given.keys() != set(names):
        raise KeyError(f"The {what} have the keys {list(given)}, but the Keras model has the names {names}")
    return [given[name] for name in names]


def _inputs(model: Any, features: Any) -> Any:
    if isinstance(features, Mapping) and features.keys() == {"features", "sample_weights"}:
        raise UnsupportedError("An estimator made from a Keras model takes no sample weights")
    if not model._is_graph_network:
        numbered = [f"input_{n + 1}" for n in range(len(features))] if isinstance(features, Mapping) else []
        return (
            _in_order(features, numbered, "features")
            if numbered and set(numbered) == set(features)
            else features
        )
    tensors = _in_order(features, model.input_names, "features")
    return [arrays.cast(x, like.dtype) for x, like in zip(tensors, model.inputs, strict=True)]


def _model_fn(model: Any, custom_objects: Any) -> Any:
    settings = optimizer_settings(model.optimizer)  # Read now, while the model's own session is at hand.

    def model_fn(features: Any, labels: Any, mode: str) -> EstimatorSpec:
        backend.set_learning_phase(mode == ModeKeys.TRAIN)
        predicts, targets = mode == ModeKeys.PREDICT, None
        if labels is not None:
            names = model.output_names or [f"output_{n + 1}" for n in range(len(nest.flatten(labels)))]
            targets = _in_order(labels, names, "labels")
        step = get_or_create_global_step()
        twin = clone_and_build_model(
            model, _inputs(model, features), targets, custom_objects, not predicts, True, step, settings
        )
        predictions = dict(zip(twin.output_names, twin.outputs))
        if predicts:
            return EstimatorSpec(mode, predictions)
        objective = twin._objective
        kept = objective.loss_metrics + objective.metrics
        local = get_default_graph().get_collection_ref(GraphKeys.LOCAL_VARIABLES)
        local += [variable for metric in kept for variable in metric.variables]
        updates = dict(zip(kept, objective.unweighted.results))
        metrics = {metric.name: (metric.result(), updates[metric]) for metric in objective.metrics}
        with name_scope("training"):
            trains = mode == ModeKeys.TRAIN
            train_op = control_flow.group(objective.training_updates(twin.total_loss)) if trains else None
        return EstimatorSpec(mode, predictions, twin.total_loss, train_op, metrics)

    return model_fn


def _first_checkpoint(model: Any, custom_objects: Any, folder: str) -> str | None:
    """The model's weights, under the names that a copy gives them."""
    if existing := latest_checkpoint(folder):
        return existing
    weights = model.get_weights()
    files.makedirs(folder)
    with Graph().as_default(), Session().as_default() as session, contextlib.closing(session):
        twin = clone_and_build_model(model, custom_objects=custom_objects, compile_clone=False)
        twin.set_weights(weights)
        return Saver().save(session, os.path.join(folder, "keras_model.ckpt"), write_meta_graph=False)


@export("keras.estimator.model_to_estimator", "python.estimator.keras.model_to_estimator")
def model_to_estimator(
    keras_model: Any = None,
    keras_model_path: Any = None,
    custom_objects: Any = None,
    model_dir: Any = None,
    config: Any = None,
    checkpoint_format: str = "saver",
) -> Estimator:
    if (keras_model is None) == (keras_model_path is None):
        raise ValueError("Give either `keras_model` or `keras_model_path`.")
    if checkpoint_format == "checkpoint":
        raise UnsupportedError(
            "An estimator's checkpoints name their variables: use checkpoint_format='saver'"
        )
    if checkpoint_format != "saver":
        raise ValueError(f"`checkpoint_format` must be 'saver' or 'checkpoint', got {checkpoint_format!r}")
    model = load_model(keras_model_path, custom_objects) if keras_model is None else keras_model
    if not model.optimizer:
        raise ValueError("Compile the Keras model before making an estimator of it.")
    model_fn = _model_fn(model, custom_objects)
    estimator = Estimator(model_fn, model_dir, config)
    if not model._is_graph_network:
        if model.built:
            logging.warning(
                "Model %s is not functional, so the estimator starts from new weights.", model.name
            )
        return estimator
    start = _first_checkpoint(model, custom_objects, os.path.join(estimator.model_dir, "keras"))
    return Estimator(model_fn, config=estimator.config, warm_start_from=start)
