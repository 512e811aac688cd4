"""Opens a SavedModel or an export as signatures that can be called, confined to its own files."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from graphkit.compiler.from_graph import from_graph
from graphkit.compiler.ir import Node
from graphkit.formats import exports, protos, tensor_proto, xla_saved_model
from graphkit.graph import dtypes, errors
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Tensor
from graphkit.interop.serving import Model, open_graph
from graphkit.interop.sources import is_export
from graphkit.runtime import policy
from graphkit.runtime.confinement import confine
from graphkit.runtime.session import Session
from graphkit.v1.saving import foreign
from graphkit.v1.saving.saved_model import loader

DEFAULT = "serving_default"
Arrays = dict[str, np.ndarray]
Call = Callable[[Arrays, Sequence[str], float], Arrays]
"""Takes the inputs, the outputs that are wanted, and the `time.monotonic()` at which to give up."""

_LONGEST_RUN = 86400.0  # Every run has a deadline, so that loops are compiled in one form only.


class Slot(NamedTuple):
    """An input or an output."""

    dtype: dtypes.DType
    shape: tuple[int | None, ...] | None

    @property
    def has_rows(self) -> bool:
        return self.shape is None or self.shape[:1] == (None,)


def _changes_state(node: Node) -> bool:
    return node.writes_variables or node.op.dequeues or (node.is_effect and not node.outputs)


@dataclass(eq=False)
class Signature:
    name: str
    method: str
    inputs: dict[str, Slot]
    outputs: dict[str, Slot]
    call: Call
    compiles: bool  # Whether a new shape may have to wait for XLA.
    nodes: Sequence[Node] = ()  # An export without a graph shows none.

    def __post_init__(self) -> None:
        self.keeps_state = any(map(_changes_state, self.nodes))
        slots = [*self.inputs.values(), *self.outputs.values()]
        # Whether batches may be joined, cut and padded. It is turned off if a run shows otherwise.
        self.by_rows = bool(self.inputs) and not self.keeps_state and all(slot.has_rows for slot in slots)
        self.sizes: Sequence[int] = ()  # The batch sizes to run at, if not at any.


class Opened(NamedTuple):
    definitions: Mapping[str, Any]  # The `SignatureDef`s.
    signatures: dict[str, Signature]
    refusals: dict[str, str]  # Why each of the others cannot be served.
    close: Callable[[], None]


def is_model(folder: str) -> bool:
    return is_export(folder) or loader.maybe_saved_model_directory(folder)


def open_model(folder: str, tags: Sequence[str]) -> Opened:
    try:
        return _export(folder) if is_export(folder) else _saved_model(folder, tags)
    except (OSError, ValueError, TypeError, LookupError, RuntimeError) as error:
        raise errors.InvalidArgumentError.of(f"Cannot load {folder}: {error}") from None


def _sessions_compile() -> bool:
    return not policy.starts_op_by_op(Session(graph=Graph()).context.conditions)


def _saved_model(folder: str, tags: Sequence[str]) -> Opened:
    if not loader.maybe_saved_model_directory(folder):
        raise errors.NotFoundError.of(f"{folder} holds neither a saved_model.pb nor an export.")
    with Graph().as_default() as graph:
        confine(graph, foreign.saved_model(folder))
        session = Session(config=protos.ConfigProto(allow_soft_placement=True))
        described = loader.load(session, tags, folder, clear_devices=True)
    # Copies, as a part of a message keeps the whole graph's bytes alive.
    definitions = {
        name: protos.SignatureDef.FromString(definition.SerializeToString())
        for name, definition in described.signature_def.items()
    }
    signatures, refusals = {}, {}
    for name, definition in sorted(definitions.items()):
        try:
            signatures[name] = _in_session(session, name, definition)
        except errors.UnsupportedError as error:
            refusals[name] = f'The signature "{name}" cannot be served: {error.args[0]}'
    return Opened(definitions, signatures, refusals, session.close)


def _tensors(graph: Graph, infos: Mapping[str, Any]) -> dict[str, Tensor]:
    found = {}
    for name, info in sorted(infos.items()):
        if info.WhichOneof("encoding") in ("coo_sparse", "composite_tensor"):
            raise errors.UnsupportedError(
                f"'{name}' is sparse or ragged, and the protocol has dense tensors only. Save a signature "
                "that lists its parts, or one that takes tf.Examples."
            )
        try:
            found[name] = graph.get_tensor_by_name(info.name if ":" in info.name else f"{info.name}:0")
        except (KeyError, ValueError):
            raise errors.UnsupportedError(f"'{name}' is {info.name!r}, which is no tensor.") from None
        if not found[name].dtype.is_numpy_compatible:
            raise errors.UnsupportedError(f"'{name}' is a {found[name].dtype.name}, which cannot be sent.")
    return found


def _in_session(
    session: Session, name: str, definition: Any, fixed: Mapping[str, Any] | None = None
) -> Signature:
    settled = {session.graph.get_tensor_by_name(key): value for key, value in (fixed or {}).items()}
    fed, fetched = (_tensors(session.graph, side) for side in (definition.inputs, definition.outputs))
    if not fetched:
        raise errors.UnsupportedError("it has no outputs.")
    try:
        nodes = list(from_graph([*dict.fromkeys(fed.values()), *settled], [*fetched.values()], []).walk())
    except errors.OpError as error:  # Such as a placeholder that the signature leaves out.
        raise errors.UnsupportedError(error.message) from None

    def call(feeds: Arrays, outputs: Sequence[str], deadline: float) -> Arrays:
        seconds = min(deadline - time.monotonic(), _LONGEST_RUN)
        found = session.run(
            [fetched[key] for key in outputs],
            settled | {tensor: feeds[key] for key, tensor in fed.items()},
            protos.RunOptions(timeout_in_ms=max(math.ceil(1000 * seconds), 1)),
        )
        return {key: np.asarray(x, fetched[key].dtype.numpy) for key, x in zip(outputs, found)}

    inputs, outputs = (
        {key: Slot(t.dtype.base_dtype, t.spec.shape) for key, t in side.items()} for side in (fed, fetched)
    )
    return Signature(name, definition.method_name, inputs, outputs, call, _sessions_compile(), nodes)


def _export(folder: str) -> Opened:
    """Its graph needs no compile on a CPU, and there it is also quicker than its StableHLO."""
    export = exports.Export(folder)
    sides = export.manifest["inputs"], export.manifest["outputs"]
    definition = xla_saved_model.signature_def(*sides, export.method)
    inputs, outputs = (
        {
            name: Slot(dtypes.as_dtype(x.dtype), tensor_proto.shape_from_proto(x.tensor_shape))
            for name, x in sorted(side.items())
        }
        for side in (definition.inputs, definition.outputs)
    )
    if export.has(exports.GRAPH):
        session = Session(graph=Graph(), config=protos.ConfigProto(allow_soft_placement=True))
        open_graph(export, session)
        signature = replace(
            _in_session(session, DEFAULT, definition, export.fixed), inputs=inputs, outputs=outputs
        )
        return Opened({DEFAULT: definition}, {DEFAULT: signature}, {}, session.close)
    model = Model(folder)

    def call(feeds: Arrays, wanted: Sequence[str], deadline: float) -> Arrays:
        with errors.as_invalid_argument():  # Sizes that share a name differ.
            found = model(**feeds)
        return {key: found[key] for key in wanted}

    signature = Signature(DEFAULT, export.method, inputs, outputs, call, True)
    return Opened({DEFAULT: definition}, {DEFAULT: signature}, {}, lambda: None)
