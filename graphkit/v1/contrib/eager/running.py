"""Starting eager execution, its modes and its devices."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.eager.graph import EAGER
from graphkit.graph.errors import user_line
from graphkit.v1.api import export, export_value
from graphkit.v1.platform import devices, flags
from graphkit.v1.tensors import modes

_MODULE = "contrib.eager"

for _number, _name in enumerate(modes.DEVICE_POLICIES[:3]):
    export_value(f"{_MODULE}.DEVICE_PLACEMENT_{_name}", _number)
for _number, _name in enumerate(modes.EXECUTION_MODES):
    export_value(f"{_MODULE}.{_name}", _number)


@export(f"{_MODULE}.run")
def run(main: Callable[..., Any] | None = None, argv: list[str] | None = None) -> None:
    modes.enable_eager_execution()
    flags.run(main, argv)


@export(f"{_MODULE}.list_devices")
def list_devices() -> list[str]:
    return [EAGER.device_name(device.name) for device in devices.list_local_devices()]


@export(f"{_MODULE}.set_execution_mode")
def set_execution_mode(mode: int | None) -> None:
    """In both modes ops run when their values are needed, and errors come from their calls."""
    if mode not in (None, *range(len(modes.EXECUTION_MODES))):
        raise ValueError(f"The mode must be tf.contrib.eager.SYNC or ASYNC, not {mode!r} (at {user_line()})")


@export(f"{_MODULE}.execution_mode")
@contextlib.contextmanager
def execution_mode(mode: int | None) -> Iterator[None]:
    set_execution_mode(mode)
    yield


@export(f"{_MODULE}.async_wait")
def async_wait() -> None:
    EAGER.calls.flush()
    EAGER.runner.context.store.finish()


@export(f"{_MODULE}.async_clear_error")
def async_clear_error() -> None:
    """An error is raised once, and later ops run as if it had not been."""
