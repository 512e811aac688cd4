"""What libraries import from `tensorflow.python.eager`: the context, and the tapes that are recording."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.autodiff import cotangents
from graphkit.eager.graph import EAGER
from graphkit.eager.tape import Entry
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import nest
from graphkit.graph.composite import convert_to_tensor_or_composite
from graphkit.graph.graph import executing_eagerly
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.platform.devices import list_local_devices, list_physical_devices
from graphkit.v1.state.variables import Variable

_CONTEXT, _TAPE = "python.eager.context", "python.eager.tape"

export_value("python.framework.ops.EagerTensor", EagerTensor)
export_value("python.framework.ops._EagerTensorBase", EagerTensor)


@export(f"{_CONTEXT}.Context")
class Context:
    executing_eagerly = staticmethod(executing_eagerly)

    @property
    def scope_name(self) -> str:
        return EAGER.blocks.scope and EAGER.blocks.scope + "/"

    @property
    def device_name(self) -> str:
        placed = EAGER.placed()
        return placed and EAGER.device_name(placed)

    def device(self, name: str | None) -> contextlib.AbstractContextManager[None]:
        return EAGER.device(name)

    def devices(self) -> list[str]:
        return [EAGER.device_name(device.name) for device in list_local_devices()]

    def num_gpus(self) -> int:
        return len(list_physical_devices("GPU"))

    def ensure_initialized(self) -> None:
        EAGER.calls.flush()


_context = Context()
export_value(f"{_CONTEXT}.context", lambda: _context)
export_value(f"{_CONTEXT}.context_safe", lambda: _context)
export_value(f"{_CONTEXT}.device", _context.device)
export_value(f"{_CONTEXT}.ensure_initialized", _context.ensure_initialized)
export_value(f"{_CONTEXT}.scope_name", lambda: _context.scope_name)
export_value(f"{_CONTEXT}.global_seed", lambda: EAGER.seed)
export_value(f"{_CONTEXT}.set_global_seed", EAGER.set_seed)
export_value(f"{_CONTEXT}.internal_operation_seed", EAGER.next_seed)


@export(f"{_CONTEXT}.shared_name")
def shared_name(name: str | None = None) -> str | None:
    """One under which no other resource is kept."""
    return name if name or not executing_eagerly() else uuid.uuid4().hex


def _followed(values: Any) -> list[Tensor]:
    return [x._ref() if isinstance(x, Variable) else x for x in nest.flatten(values)]


@export(f"{_TAPE}.stop_recording")
def stop_recording() -> contextlib.AbstractContextManager[None]:
    return EAGER.calls.recording([]) if executing_eagerly() else contextlib.nullcontext()


@export(f"{_TAPE}.could_possibly_record")
def could_possibly_record() -> bool:
    return executing_eagerly() and bool(EAGER.calls.tapes)


@export(f"{_TAPE}.should_record")
def should_record(tensors: Any) -> bool:
    return could_possibly_record() and bool(EAGER.calls.following(_followed(tensors), []))


@export(f"{_TAPE}.variables_accessed", f"{_TAPE}.variable_accessed")
def variables_accessed(variables: Any) -> None:
    if could_possibly_record():
        EAGER.calls.following([], _followed(variables))  # type: ignore[arg-type]


@export(f"{_TAPE}.record_operation")
def record_operation(
    op_type: str,
    output_tensors: Sequence[Tensor],
    input_tensors: Sequence[Any],
    backward_function: Callable[..., Any],
) -> None:
    def backward(entry: Entry, given: list[Any], wanted: list[bool]) -> list[Any]:
        found = backward_function(
            *[cotangents.dense(g, y) if g is None else g for g, y in zip(given, entry.outputs)]
        )
        return [None if g is None else convert_to_tensor_or_composite(g) for g in nest.flatten(found)]

    if could_possibly_record():
        EAGER.calls.note_custom(_followed(input_tensors), list(output_tensors), backward)
