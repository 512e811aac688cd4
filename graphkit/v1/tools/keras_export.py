"""`keras.experimental.export_saved_model` and `load_from_saved_model`."""

from __future__ import annotations

import os
from typing import Any

from graphkit.formats import files
from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.graph import Graph, executing_eagerly
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor, variable_behind
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.keras.engine.sequential import Sequential
from graphkit.v1.keras.saving.models import model_from_json
from graphkit.v1.layers import backend
from graphkit.v1.platform import logging
from graphkit.v1.saving import objects
from graphkit.v1.saving.reading import OBJECT_GRAPH_KEY
from graphkit.v1.saving.saved_model import constants, loader
from graphkit.v1.saving.saved_model.builder import SavedModelBuilder
from graphkit.v1.saving.saved_model.signatures import predict_signature_def
from graphkit.v1.saving.saver import Saver
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.arrays import zeros
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tools import copying, object_export
from graphkit.v1.tools.detaching import signature_of


def _config_path(folder: Any) -> str:
    return os.path.join(os.fsdecode(folder), constants.ASSETS_DIRECTORY, "saved_model.json")


def _ends(model: Any, input_signature: Any) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The model's inputs and outputs for prediction, by name."""
    inputs, outputs = model.inputs, model.outputs
    if isinstance(model, Sequential) and not model.built:
        raise ValueError(
            f"{model.name} has no weights yet: give its first layer an input_shape, or run it once"
        )
    if input_signature is None and not inputs:
        raise ValueError(
            f"The inputs of {model.name} are not known yet: run it once, or give an input_signature"
        )
    if input_signature is not None or backend.state().learning_phase == 1 or not model._is_graph_network:
        placeholder = lambda x: raw.Placeholder(dtype=x.dtype, shape=x.shape.plain, name="input")
        inputs = nest.map_structure(placeholder, inputs if input_signature is None else input_signature)
        with backend.learning_phase_scope(0):
            outputs = nest.flatten(
                model(inputs[0] if isinstance(inputs, (list, tuple)) and len(inputs) == 1 else inputs)
            )
        inputs = nest.flatten(inputs)
    numbered = lambda stem, tensors: [f"{stem}_{i + 1}" for i in range(len(tensors))]
    given = [spec.name for spec in nest.flatten(input_signature or [])]
    input_names = (
        given if given and all(given) else getattr(model, "input_names", None) or numbered("input", inputs)
    )
    output_names = getattr(model, "output_names", None) or numbered("output", outputs)
    return dict(zip(input_names, inputs)), dict(zip(output_names, outputs))


@export("keras.experimental.export_saved_model")
def export_saved_model(
    model: Any,
    saved_model_path: Any,
    custom_objects: Any = None,
    as_text: bool = False,
    input_signature: Any = None,
    serving_only: bool = False,
) -> None:
    """Writes the graph for prediction, the weights and the configuration. It needs no `custom_objects`."""
    if not (serving_only or model._is_graph_network or isinstance(model, Sequential)):
        raise NotImplementedError("A subclass of Model can be exported only with serving_only=True")
    if getattr(model, "optimizer", None) and not serving_only:
        logging.warning(
            "Only the graph with the tag 'serve' is exported, and none for training or evaluation."
        )
    if executing_eagerly():
        signatures = {constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature_of(model, input_signature)}
        object_export.write(model, saved_model_path, signatures, as_text)
    else:
        _write_from_graph(model, saved_model_path, input_signature, as_text)
    try:
        config = model.to_json()
    except NotImplementedError:
        logging.warning("%s has no configuration, so load_from_saved_model cannot rebuild it.", model.name)
    else:
        files.makedirs(os.path.dirname(_config_path(saved_model_path)))
        files.write_atomically(_config_path(saved_model_path), config.encode())


def _write_from_graph(model: Any, saved_model_path: Any, input_signature: Any, as_text: bool) -> None:
    inputs, outputs = _ends(model, input_signature)
    builder, (stored, weights) = SavedModelBuilder(saved_model_path), objects.describe(model)
    tables = next(iter(outputs.values())).graph.get_collection(GraphKeys.TABLE_INITIALIZERS)
    stops = set(inputs.values())
    ops = copying.in_order(
        [*outputs.values(), *tables],
        lambda x: x not in stops and not (isinstance(x, Tensor) and variable_behind(x) is not None),
    )
    reads = {x: variable_behind(x) for op in ops for x in op.built.inputs if variable_behind(x) is not None}
    keys = {x: x.op.name for x in reads.values() if x is not None} | {
        v._ref(): key for key, v in weights.items()
    }
    values = backend.get_session(list(keys)).run(list(keys))
    with Graph().as_default() as graph, Session() as session:
        copier = copying.Copier(graph, lambda name: name, lambda item: None)
        for name, tensor in inputs.items():
            copier.replace(tensor, raw.Placeholder(dtype=tensor.dtype, shape=tensor.spec.shape, name=name))
        twins = {x: Variable(zeros(value.shape, x.dtype), name=x.op.name) for x, value in zip(keys, values)}
        copier.tensors |= {
            x: twins[v]._ref() if x is v else twins[v].value() for x, v in reads.items() if v is not None
        }
        for op in ops:
            copier.copy(op)
        layout = Variable(stored.SerializeToString(), trainable=False, name="object_graph")
        session.run(layout.initializer)
        session.load({twins[x]._ref(): value for x, value in zip(keys, values)})
        ends = [{name: copier.tensor(x) for name, x in named.items()} for named in (inputs, outputs)]
        builder.add_meta_graph_and_variables(
            session,
            [constants.SERVING],
            {constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(*ends)},
            main_op=group([copier.ops[getattr(op, "op", op)] for op in tables]) if tables else None,
            clear_devices=True,
            saver=Saver({OBJECT_GRAPH_KEY: layout, **{key: twins[x] for x, key in keys.items()}}),
        )
    builder.save(as_text)


@export("keras.experimental.load_from_saved_model")
def load_from_saved_model(saved_model_path: Any, custom_objects: Any = None) -> Any:
    model = model_from_json(files.read_bytes(_config_path(saved_model_path)).decode(), custom_objects)
    model.load_weights(loader.variables_path(saved_model_path))
    return model
