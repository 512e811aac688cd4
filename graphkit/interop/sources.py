"""Opens a stored model of any kind, with none of its source code, for `graphkit export`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphkit.formats import checkpoints, files, keras_hdf5, messages, protos
from graphkit.graph import errors
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Tensor
from graphkit.interop.exporting import export
from graphkit.runtime.confinement import Confinement, confine
from graphkit.runtime.session import Session
from graphkit.v1 import namespace
from graphkit.v1.saving import foreign, graphs, saver
from graphkit.v1.saving.saved_model import loader

_LISTED = 20


@dataclass
class Source:
    """A model in a session, with its inputs and outputs where the file names them."""

    session: Session
    inputs: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)


def export_file(
    source: str, path: str, inputs: Mapping[str, str], outputs: Mapping[str, str], **options: Any
) -> None:
    with Graph().as_default(), Session(config=protos.ConfigProto(allow_soft_placement=True)) as session:
        opened = _open(files.normalized(source), session)
        inputs, outputs = inputs or opened.inputs, outputs or opened.outputs
        if not inputs or not outputs:
            raise ValueError(f"{source} does not name its inputs and outputs. {_candidates(session.graph)}")
        try:
            export(session, inputs, outputs, path, **options)
        except KeyError as error:
            raise ValueError(f"{error.args[0]} {_candidates(session.graph)}") from None


def _open(path: str, session: Session) -> Source:
    if loader.maybe_saved_model_directory(path):
        return _saved_model(path, session)
    is_part = path.endswith((".meta", ".index")) and not files.isdir(path)
    limit = foreign.checkpoint(os.path.splitext(path)[0] if is_part else path)
    prefix = limit.model
    if files.isfile(prefix + ".meta"):
        confine(session.graph, limit)
        restorer = saver.import_meta_graph(prefix + ".meta", clear_devices=True)
        if restorer is not None:
            restorer.restore(session, prefix)
        return Source(session)
    confine(session.graph, Confinement(path))
    if _is_keras(prefix):
        return _keras(prefix, session)
    if checkpoints.checkpoint_exists(prefix) and not prefix.endswith((".pb", ".pbtxt")):
        raise errors.NotFoundError.of(f"{prefix} holds variables but no graph: {prefix}.meta is missing.")
    if not files.isfile(path):
        raise errors.NotFoundError.of(f"{path} is no checkpoint, frozen graph, SavedModel or Keras model.")
    graphs.import_graph_def(messages.read(path, protos.GraphDef), name="")
    return Source(session)


def _saved_model(path: str, session: Session) -> Source:
    confine(session.graph, foreign.saved_model(path))
    tag_sets = [list(graph.meta_info_def.tags) for graph in loader.parse_saved_model(path).meta_graphs]
    if not tag_sets:
        raise errors.DataLossError.of(f"The SavedModel {path} holds no graph.")
    tags = next((tags for tags in tag_sets if "serve" in tags), tag_sets[0])
    signatures = {
        name: s
        for name, s in loader.load(session, tags, path).signature_def.items()
        if not name.startswith("__")
    }
    chosen = signatures.get("serving_default") or (len(signatures) == 1 and next(iter(signatures.values())))
    if not chosen:
        return Source(session)
    return Source(
        session,
        *({name: info.name for name, info in side.items()} for side in (chosen.inputs, chosen.outputs)),
    )


def _is_keras(path: str) -> bool:
    if files.isfile(path):
        return keras_hdf5.is_hdf5(path)
    return checkpoints.checkpoint_exists(path) and bool(checkpoints.open_checkpoint(path).metadata)


def _keras(path: str, session: Session) -> Source:
    from graphkit.v1.keras.saving.models import load_model
    from graphkit.v1.layers import backend

    namespace.load_all()  # Layers register their names as the API packages load.
    try:
        with backend.learning_phase_scope(0):
            model = load_model(path, compile=False)
    except (LookupError, AttributeError) as error:
        raise ValueError(f"The configuration of the Keras model {path} is damaged ({error!r}).") from None
    backend.get_session()
    return Source(
        session, dict(zip(model.input_names, model.inputs)), dict(zip(model.output_names, model.outputs))
    )


def _candidates(graph: Graph) -> str:
    ops = [op for op in graph.get_operations() if op.region is None]
    inputs = [
        op.outputs[0] for op in ops if op.type.startswith("Placeholder") and op.outputs[0].dtype.kind != "S"
    ]
    reached, outputs = set(inputs), []
    for op in ops:
        if "gradients" not in op.name and not op.op_def.stateful and not reached.isdisjoint(op.inputs):
            reached.update(op.outputs)
            outputs += [
                t for t in op.outputs[:1] if t.spec.shape != () and (t.spec.shape or [None])[0] is None
            ]

    def listed(tensors: list[Tensor]) -> str:
        return "".join(f"\n  {t.name}  {t.dtype.name} {t.shape}" for t in tensors[-_LISTED:])

    advice = "Give --input NAME=TENSOR and --output NAME=TENSOR."
    return f"{advice}\nInputs:{listed(inputs)}\nThe last outputs:{listed(outputs)}"
