"""`op_def_registry`: TensorFlow's ops as `OpDef` messages."""

from __future__ import annotations

import functools
from collections.abc import Iterator, MutableMapping
from typing import Any

from graphkit.graphdef import signatures
from graphkit.graphdef.op_defs import op_def
from graphkit.v1.api import export

_MODULE = "python.framework.op_def_registry"


class _Registry(MutableMapping[str, Any]):
    """Makes each message when it is first asked for."""

    def __init__(self) -> None:
        self._messages: dict[str, Any] = dict.fromkeys(signatures.op_types())

    def __getitem__(self, op_type: str) -> Any:
        if self._messages[op_type] is None:
            self._messages[op_type] = op_def(op_type)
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
