"""`op_def_registry`: TensorFlow's ops as `OpDef` messages."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, MutableMapping
from typing import Any

from graphkit.formats import protos
from graphkit.graphdef import attributes, signatures
from graphkit.v1.api import export

_MODULE = "python.framework.op_def_registry"


def _describe(target: Any, argument: signatures.Argument) -> None:
    target.name, target.is_ref, target.number_attr = argument.name, argument.is_ref, argument.repeats or ""
    if not isinstance(argument.type, str):
        target.type = argument.type.as_datatype_enum
    elif argument.repeats == "":
        target.type_list_attr = argument.type
    else:
        target.type_attr = argument.type


def _op_def(op_type: str) -> Any:
    described = signatures.signature(op_type)
    assert described is not None
    message = protos.OpDef(name=op_type, is_stateful=signatures.is_stateful(op_type))
    for argument in described.inputs:
        _describe(message.input_arg.add(), argument)
    for argument in described.outputs:
        _describe(message.output_arg.add(), argument)
    for name, kind in described.kinds.items():
        attribute = message.attr.add(name=name, type=kind)
        if name in described.defaults:
            with contextlib.suppress(
                TypeError, ValueError
            ):  # Defaults of tensors and functions are not kept.
                attributes.write(attribute.default_value, kind, described.defaults[name])
    return message


class _Registry(MutableMapping[str, Any]):
    """Makes each message when it is first asked for."""

    def __init__(self) -> None:
        self._messages: dict[str, Any] = dict.fromkeys(signatures.op_types())

    def __getitem__(self, op_type: str) -> Any:
        if self._messages[op_type] is None:
            self._messages[op_type] = _op_def(op_type)
        return self._messages[op_type]

    def __setitem__(self, op_type: str, message: Any) -> None:
        self._messages[op_type] = message

    def __delitem__(self, op_type: str) -> None:
        del self._messages[op_type]

    def __iter__(self) -> Iterator[str]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)


@export(f"{_MODULE}.get_registered_ops")
@functools.cache
def get_registered_ops() -> MutableMapping[str, Any]:
    return _Registry()


@export(f"{_MODULE}.register_op_list")
def register_op_list(op_list: Any) -> None:
    for message in op_list.op:
        if get_registered_ops().setdefault(message.name, message) is not message:
            raise ValueError(f"An op {message.name} is registered already")
