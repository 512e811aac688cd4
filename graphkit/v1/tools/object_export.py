"""`tf.saved_model.save`: an eager object's signatures and variables, as a SavedModel of TensorFlow 1."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from typing import Any

from graphkit.formats import files
from graphkit.graph.convert import string_array
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export
from graphkit.v1.layers.base import Layer
from graphkit.v1.saving import deferred, objects
from graphkit.v1.saving.reading import OBJECT_GRAPH_KEY
from graphkit.v1.saving.saved_model import constants
from graphkit.v1.saving.saved_model.builder import SavedModelBuilder
from graphkit.v1.saving.saved_model.signatures import predict_signature_def
from graphkit.v1.saving.saver import Saver
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tools.detaching import Detached, Signature, signature_of
from graphkit.v1.tools.eager_loading import LAYOUT

_DEFAULT = constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY


def _own_signatures(obj: Any) -> Any:
    """A Keras model's call, or else the object's only function that has an input signature."""
    if isinstance(obj, Layer) and hasattr(obj, "predict"):
        return obj
    if isinstance(getattr(obj, "signatures", None), Mapping):  # It was loaded.
        return obj.signatures
    held = {name: x for holder in (*reversed(type(obj).mro()), obj) for name, x in vars(holder).items()}
    found = [
        getattr(obj, name)
        for name, x in held.items()
        if hasattr(x, "_traced") or (hasattr(x, "get_concrete_function") and x.input_signature is not None)
    ]
    if len(found) != 1:
        raise UnsupportedError(
            f"graphkit saves an object's signatures, and not its other functions. This one has {len(found)} "
            "with an input_signature, so name those to keep with signatures="
        )
    return found[0]


def write(obj: Any, export_dir: Any, signatures: Mapping[str, Signature], as_text: bool = False) -> None:
    """Its variables have the keys of the object's checkpoint, so the object can be restored from them."""
    deferred.catch_up()
    stored, _, valued = objects.survey(obj)
    detached, described = Detached(), {}
    for key, signature in signatures.items():
        copied = detached.add(signature, f"{key}_")
        described[key] = predict_signature_def(copied.inputs, copied.named_outputs)
    if calling := [op for op in detached.graph.get_operations() if "token" in op.attrs]:
        raise UnsupportedError("A SavedModel cannot hold a Python function", calling[0].source)
    keyed = {key: detached.variable(x._ref()) for key, x in valued.items() if isinstance(x, Variable)}
    for node in stored.nodes:  # A table's entries are in the graph.
        if any(value.checkpoint_key not in keyed for value in node.attributes):
            del node.attributes[:]
    with detached.graph.as_default() as graph, detached.session as session:
        named = set(keyed.values())
        keyed |= {x.op.name: x for x in graph.get_collection(GraphKeys.GLOBAL_VARIABLES) if x not in named}
        layout = Variable("", False, name=LAYOUT)
        session.load({layout._ref(): string_array(stored.SerializeToString())})
        tables = graph.get_collection(GraphKeys.TABLE_INITIALIZERS)
        builder = SavedModelBuilder(export_dir)
        builder.add_meta_graph_and_variables(
            session,
            [constants.SERVING],
            described,
            main_op=group(tables) if tables else None,
            clear_devices=True,
            saver=Saver({OBJECT_GRAPH_KEY: layout, **keyed}),
        )
    builder.save(as_text)


def _copy_over(source: str, target: str) -> None:
    """The graph comes last, as a server takes that for the sign that the model is complete."""
    files.makedirs(target)
    for name in sorted(files.listdir(source), key=lambda name: name.startswith("saved_model")):
        old, new = os.path.join(source, name), os.path.join(target, name)
        if files.isdir(old):
            _copy_over(old, new)
        else:
            files.copy(old, new)


@export("saved_model.save")
def save(obj: Any, export_dir: Any, signatures: Any = None) -> None:
    graph = get_default_graph()
    if graph.eager is None:
        raise UnsupportedError("tf.saved_model.save needs eager execution; use tf.saved_model.simple_save")
    if not graph.is_eager:
        raise AssertionError(f"A model cannot be saved inside a tf.function (at {user_line()})")
    if not objects.is_trackable(obj):
        raise ValueError(f"Expected a module, a model or the like, not {obj!r:.200} (at {user_line()})")
    signatures = _own_signatures(obj) if signatures is None else signatures
    given = signatures if isinstance(signatures, Mapping) else {_DEFAULT: signatures}
    traced = {key: signature_of(function) for key, function in given.items()}
    with tempfile.TemporaryDirectory() as folder:  # Unlike a builder, this may write over an earlier model.
        write(obj, folder, traced)
        _copy_over(folder, files.normalized(export_dir))
