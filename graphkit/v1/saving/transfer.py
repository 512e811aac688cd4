"""Moves values between a session and a checkpoint, as a saver's nodes prescribe but without running them.

That costs no compile and no copy, makes a restore all or nothing, and serves imported savers alike.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.formats import checkpoints
from graphkit.graph import folding, shapes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Tensor, variable_written
from graphkit.ops.saving import Slot, joined, require_match, slots, stored_as
from graphkit.runtime.session import Session
from graphkit.v1.saving.reading import keys_by_variable_name


def raw_session(sess: Any) -> Session:
    """The Session inside a MonitoredSession or another wrapper."""
    inner = sess
    while not isinstance(inner, Session):
        inner = getattr(inner, "_sess", None)
        if inner is None:
            raise TypeError(f"'sess' must be a Session; {sess!r}")
    return inner


def _ancestors(start: Operation, kind: str) -> Iterator[Operation]:
    """The nearest nodes of one type that a node needs."""
    seen, pending = {start}, [start]
    while pending:
        op = pending.pop().built
        if op.type == kind:
            yield op
            continue
        found = [source for source in (*op.control_inputs, *(t.op for t in op.inputs)) if source not in seen]
        seen.update(found)
        pending += dict.fromkeys(found)


def _slots(op: Operation) -> list[Slot]:
    names, specs = (folding.constant_value(tensor) for tensor in op.inputs[1:3])
    if names is None or specs is None:
        raise UnsupportedError(f"A saver whose tensor names are computed, as those of {op.name} are")
    return slots(np.asarray(names, object), np.asarray(specs, object))


def _behind(tensor: Tensor, *kinds: str) -> Tensor:
    while tensor.op.built.type in kinds:
        tensor = tensor.op.built.inputs[0]
    return tensor


def _members(group: Operation) -> Iterator[Operation]:
    pending = [group]
    while pending:
        op = pending.pop()
        if op.built.type == "NoOp":
            pending += op.built.control_inputs
        else:
            yield op


def read_tensors(session: Session, tensors: list[Tensor]) -> list[np.ndarray]:
    """Values for saving: those of variables come from one moment, with no copy."""
    sources = [_behind(tensor, "Identity") for tensor in tensors]
    variables = [source for source in sources if source.op.built.type == "VariableV2"]
    values = dict(zip(variables, session.snapshot(variables)))
    if others := [source for source in sources if source not in values]:
        values.update(zip(others, session.run(others)))
    return [np.asarray(values[source], source.dtype.numpy) for source in sources]


class Transfer:
    def __init__(self, graph: Graph, saver_def: Any) -> None:
        self.graph = graph
        saving = _ancestors(graph.as_graph_element(saver_def.save_tensor_name).op, "SaveV2")
        self._saved = [pair for op in saving for pair in zip(_slots(op), op.inputs[3:])]
        restore = graph.as_graph_element(saver_def.restore_op_name)
        restore = restore.op if isinstance(restore, Tensor) else restore
        self._filename = saver_def.filename_tensor_name
        self._slots = {
            t: slot for op in _ancestors(restore, "RestoreV2") for t, slot in zip(op.outputs, _slots(op))
        }
        self._assigned: dict[Tensor, Tensor] = {}  # Each variable's output of a RestoreV2.
        self._reshaped: set[Tensor] = set()
        self._others: list[Operation] = []
        for op in _members(restore):
            variable = variable_written(op.built.inputs[0]) if op.built.type == "Assign" else None
            source = _behind(op.built.inputs[1], "Identity", "Reshape") if variable is not None else None
            if variable is None or source is None or source not in self._slots:
                self._others.append(op)
                continue
            self._assigned[variable] = source
            if _behind(op.built.inputs[1], "Identity") is not source:
                self._reshaped.add(variable)

    def _session(self, sess: Any) -> Session:
        session = raw_session(sess)
        if session.graph is not self.graph:
            raise ValueError("The session runs another graph than the one that this Saver was built in.")
        return session

    def save(
        self, sess: Any, prefix: str, extra_files: Mapping[str, bytes], format: str | None = None
    ) -> None:
        values = read_tensors(self._session(sess), [tensor for _, tensor in self._saved])
        checkpoints.write_checkpoint(
            prefix,
            joined(zip((slot for slot, _ in self._saved), values)),
            extra_files=extra_files,
            dtypes={slot.name: stored_as(tensor.dtype) for slot, tensor in self._saved},
            format=format,
        )

    def restore(self, sess: Any, prefix: str) -> None:
        session, reader = self._session(sess), checkpoints.open_checkpoint(prefix)
        keys = keys_by_variable_name(reader)
        places = {
            source: slot
            if slot.name in reader.variables
            else slot._replace(name=keys.get(slot.name, slot.name))
            for source, slot in self._slots.items()
        }
        wanted = {source: Spec(source.dtype, None) for source in places}
        for variable, source in self._assigned.items():
            if not self._fits_reshaped(variable, reader.variables.get(places[source].name)):
                wanted[source] = variable.spec
        require_match(reader, [(places[source], spec) for source, spec in wanted.items()])
        stored = reader.read_many({slot.name: None for slot in places.values()})
        values = {source: slot.take(stored[slot.name]) for source, slot in places.items()}
        if self._others:
            session.run(self._others, {self._filename: prefix, **values})
        loaded = {variable: values[source] for variable, source in self._assigned.items()}
        for variable in self._reshaped:
            if shapes.is_known(variable.spec.shape):
                loaded[variable] = loaded[variable].reshape(variable.spec.shape)
        session.load(loaded)

    def _fits_reshaped(self, variable: Tensor, stored: checkpoints.VariableInfo | None) -> bool:
        shape: Any = variable.spec.shape
        if variable not in self._reshaped or stored is None or not shapes.is_known(shape):
            return False
        return math.prod(shape) == math.prod(stored.shape)
