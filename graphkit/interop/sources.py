"""Opens a stored model of any kind, with none of its source code, for `graphkit export` and `predict`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphkit.compiler.prune import Live
from graphkit.formats import checkpoints, exports, files, keras_hdf5, messages, protos
from graphkit.formats.checkpoints import table
from graphkit.graph import errors
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Tensor
from graphkit.interop.serving import open_graph
from graphkit.runtime.confinement import Confinement, confine
from graphkit.runtime.session import Session
from graphkit.v1 import namespace
from graphkit.v1.saving import foreign, graphs, saver
from graphkit.v1.saving.saved_model import loader

_LISTED = 20
_SPARSE_PARTS = ("indices", "values", "dense_shape")


@dataclass
class Source:
    """A model in a session, with the names of its input and output tensors where the file gives them."""

    session: Session
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    method: str | None = None  # Of the chosen signature.
    signatures: Sequence[str] = ()
    fixed: dict[str, Any] = field(default_factory=dict)  # What an earlier export gave to placeholders.
    has_initialized_tables: bool = False

    def tensor(self, name: str, known: Mapping[str, str], prefers_known: bool = True) -> Tensor:
        """`name` is a key of `known`, or a tensor's or a node's name."""
        meanings = [known[name], name] if name in known else [name]
        for text in meanings if prefers_known else reversed(meanings):
            with contextlib.suppress(KeyError, ValueError):
                return self.session.graph.get_tensor_by_name(text if ":" in text else f"{text}:0")
        raise ValueError(f"The model has no tensor {name!r}. {self.choices()}")

    def initialize_tables(self, fed: Iterable[Tensor], outputs: Iterable[Tensor]) -> None:
        """Only those that the outputs need: a table for training may read a file that is not the model's."""
        needed = Live(outputs, list(fed)).ops  # Raises for a placeholder that is not fed.
        tables = [op.outputs[0] for op in needed if op.built.type == "HashTableV2"]
        users = [op for table in tables for op in table.consumers()]
        initializers = [op for op in users if op.type.startswith(("InitializeTable", "LookupTableImport"))]
        if initializers and not self.has_initialized_tables:
            self.session.run(initializers)

    def choices(self) -> str:
        """What a user may name, for the end of an error."""
        if self.outputs:
            return f"Its inputs are {sorted(self.inputs)}, and its outputs {sorted(self.outputs)}."
        if self.signatures:
            return f"Choose a signature with --signature: {', '.join(self.signatures)}."
        return _candidates(self.session.graph)


def is_export(path: str) -> bool:
    """Somebody's SavedModel may have a manifest.json of its own."""

    def has(*names: str) -> bool:
        return any(files.isfile(os.path.join(path, name)) for name in names)

    is_ours = has(exports.PROGRAM, exports.GRAPH, exports.STEPS)
    return has(exports.MANIFEST) and (is_ours or not has(exports.SAVED_MODEL))


@contextlib.contextmanager
def opened(
    path: str,
    signature: str | None = None,
    tags: Sequence[str] | None = None,
    custom_objects: Mapping[str, Any] | None = None,
) -> Iterator[Source]:
    """The model, confined to its own files, in a new default graph."""
    path = files.normalized(path)
    folder, name = os.path.split(path)
    export = next(filter(is_export, [path, folder or "."] if name == exports.GRAPH else [path]), None)
    with Graph().as_default(), Session(config=protos.ConfigProto(allow_soft_placement=True)) as session:
        if not export and loader.maybe_saved_model_directory(path):
            _refuse_custom_objects(path, custom_objects)
            yield _saved_model(path, session, signature, tags)
        elif signature is not None or tags is not None:
            raise ValueError(f"--signature and --tags are for a SavedModel's folder, and {path} is none.")
        elif export:
            _refuse_custom_objects(path, custom_objects)
            yield _export(export, session)
        else:
            yield _other(path, session, custom_objects)


def _refuse_custom_objects(path: str, custom_objects: Mapping[str, Any] | None) -> None:
    if custom_objects is not None:
        raise ValueError(f"--custom-objects is for a Keras model. {path} holds a graph, which needs none.")


def _export(folder: str, session: Session) -> Source:
    """Its graph, whose weights and tables may lie beside it."""
    export = exports.Export(folder)
    if not export.has(exports.GRAPH):
        raise errors.NotFoundError.of(f"The export {folder} has no {exports.GRAPH} to make another from.")
    open_graph(export, session)
    inputs, outputs = (
        {name: x["tensor"] for name, x in export.manifest[side].items()} for side in ("inputs", "outputs")
    )
    return Source(session, inputs, outputs, export.method, fixed=export.fixed, has_initialized_tables=True)


def _other(path: str, session: Session, custom_objects: Mapping[str, Any] | None) -> Source:
    is_part = path.endswith((".meta", ".index")) and not files.isdir(path)
    limit = foreign.checkpoint(os.path.splitext(path)[0] if is_part else path)
    prefix = limit.model
    if files.isfile(prefix + ".meta"):
        _refuse_custom_objects(path, custom_objects)
        confine(session.graph, limit)
        restorer = saver.import_meta_graph(prefix + ".meta", clear_devices=True)
        if restorer is not None:
            restorer.restore(session, prefix)
        return Source(session)
    confine(session.graph, Confinement(path))
    if _is_keras(prefix):
        return _keras(prefix, session, custom_objects)
    # `checkpoint_exists` takes any single file for a V1 checkpoint, if a damaged one.
    if table.is_table(prefix) if files.isfile(prefix) else checkpoints.checkpoint_exists(prefix):
        raise errors.NotFoundError.of(f"{prefix} holds variables but no graph: {prefix}.meta is missing.")
    if not files.isfile(path):
        raise errors.NotFoundError.of(
            f"{path} is no checkpoint, frozen graph, SavedModel or Keras model.{_saved_model_below(path)}"
        )
    if os.path.basename(path) in ("saved_model.pb", "saved_model.pbtxt"):
        raise ValueError(f"{path} is part of a SavedModel. Give its folder.")
    if path.endswith((".onnx", ".tflite")):
        raise errors.UnsupportedError(f"graphkit does not read {path}. Give the model that it was made from.")
    _refuse_custom_objects(path, custom_objects)
    graphs.import_graph_def(messages.read(path, protos.GraphDef), name="")
    return Source(session)


def _saved_model_below(path: str) -> str:
    """Estimators and servers keep SavedModels in numbered folders."""
    inner = [os.path.join(path, name) for name in sorted(files.listdir(path))] if files.isdir(path) else []
    found = next(filter(loader.maybe_saved_model_directory, reversed(inner)), None)
    return f" {found} is a SavedModel." if found else ""


def _saved_model(path: str, session: Session, signature: str | None, tags: Sequence[str] | None) -> Source:
    confine(session.graph, foreign.saved_model(path))
    tag_sets = [set(graph.meta_info_def.tags) for graph in loader.parse_saved_model(path).meta_graphs]
    if not tag_sets:
        raise errors.DataLossError.of(f"The SavedModel {path} holds no graph.")
    if tags is not None and set(tags) not in tag_sets:
        present = " or ".join(repr(",".join(sorted(found))) for found in tag_sets)
        raise ValueError(f"{path} has no graph with the tags {','.join(tags)!r}. --tags may be {present}.")
    usual = min([found for found in tag_sets if "serve" in found] or tag_sets[:1], key=len)
    stored = loader.load(session, usual if tags is None else tags, path).signature_def
    names = sorted(name for name in stored if not name.startswith("__"))
    if signature is not None and signature not in names:
        raise ValueError(f"{path} has no signature {signature!r}. --signature may be one of {names}.")
    source = Source(session, signatures=names, has_initialized_tables=True)
    if (signature := signature or (names[0] if len(names) == 1 else "serving_default")) in names:
        chosen = stored[signature]
        source.inputs, source.outputs = _tensor_names(chosen.inputs), _tensor_names(chosen.outputs)
        source.method = chosen.method_name or None
    return source


def _tensor_names(side: Mapping[str, Any]) -> dict[str, str]:
    names: dict[str, str] = {}
    for key, info in sorted(side.items()):
        if info.HasField("coo_sparse"):
            names |= {
                f"{key}_{part}": getattr(info.coo_sparse, f"{part}_tensor_name") for part in _SPARSE_PARTS
            }
        else:
            names[key] = info.name
    return names


def _is_keras(path: str) -> bool:
    if files.isfile(path):
        return keras_hdf5.is_hdf5(path)
    return checkpoints.checkpoint_exists(path) and bool(checkpoints.open_checkpoint(path).metadata)


def _keras(path: str, session: Session, custom_objects: Mapping[str, Any] | None) -> Source:
    from graphkit.v1.keras.saving.models import load_model
    from graphkit.v1.layers import backend

    namespace.load_all()  # Layers register their names as the API packages load.
    try:
        with backend.learning_phase_scope(0):
            model = load_model(path, custom_objects, compile=False)
    except (LookupError, AttributeError) as error:
        raise ValueError(f"The configuration of the Keras model {path} is damaged ({error!r}).") from error
    backend.get_session()
    sides = (model.input_names, model.inputs), (model.output_names, model.outputs)
    inputs, outputs = (
        {name: x.name for name, x in zip(names or (), tensors or ())} for names, tensors in sides
    )
    return Source(session, inputs, outputs)


def _candidates(graph: Graph) -> str:
    ops = [op for op in graph.get_operations() if op.region is None]
    # A Saver's file name is a string with a default.
    inputs = [
        op.outputs[0]
        for op in ops
        if op.type == "Placeholder" or (op.type.startswith("Placeholder") and op.outputs[0].dtype.kind != "S")
    ]
    reached, outputs = set(inputs), []
    for op in ops:
        is_update = op.op_def.stateful and not op.type.startswith("LookupTableFind") and not op.regions
        if "gradients" not in op.name and not is_update and not reached.isdisjoint(op.inputs):
            reached.update(op.outputs)
            outputs += [
                t for t in op.outputs[:1] if t.spec.shape != () and (t.spec.shape or [None])[0] in (None, 1)
            ]

    def listed(tensors: list[Tensor]) -> str:
        return "".join(f"\n  {t.name}  {t.dtype.name} {t.shape}" for t in tensors[-_LISTED:])

    advice = "Name its tensors with --input and --output."
    return f"{advice}\nInputs:{listed(inputs)}\nThe last outputs:{listed(outputs)}"
