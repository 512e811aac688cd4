"""Switching between graphs and eager execution."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphkit.eager.graph import EAGER
from graphkit.graph import graph, stacks
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import get_default_graph
from graphkit.v1.api import export, export_value

export_value("executing_eagerly", graph.executing_eagerly)

DEVICE_POLICIES = ("EXPLICIT", "WARN", "SILENT", "SILENT_FOR_INT32")
EXECUTION_MODES = ("SYNC", "ASYNC")
functions_run_eagerly = False


@export("config.experimental_run_functions_eagerly")
def run_functions_eagerly(run_eagerly: bool) -> None:
    """Has `tf.function` call the Python function itself, for debugging."""
    global functions_run_eagerly
    functions_run_eagerly = bool(run_eagerly)


def require_graph(what: str, instead: str, error: type[Exception] = RuntimeError) -> None:
    if graph.executing_eagerly():
        raise error(
            f"{what} is not supported when eager execution is enabled; use {instead} (at {user_line()})"
        )


@export("enable_eager_execution")
def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """Tensors always move between devices as needed, and errors come from their calls in either mode."""
    if config is not None and not hasattr(config, "gpu_options"):
        raise TypeError(f"config must be a tf.ConfigProto, but got {type(config)} (at {user_line()})")
    if device_policy not in (None, *range(len(DEVICE_POLICIES))):
        raise ValueError(
            f"device_policy must be one of tf.contrib.eager.DEVICE_PLACEMENT_* (at {user_line()})"
        )
    if execution_mode not in (None, *range(len(EXECUTION_MODES))):
        raise ValueError(f"execution_mode must be tf.contrib.eager.SYNC or ASYNC (at {user_line()})")
    if not graph.executing_eagerly() and (stacks.graphs.stack or get_default_graph().version):
        raise ValueError(
            f"tf.enable_eager_execution must be called at program startup, before any op (at {user_line()})"
        )
    if config is not None and config != EAGER.config:
        if "runner" in vars(EAGER):
            raise ValueError(f"Eager execution has started with another config (at {user_line()})")
        EAGER.config = config
    graph.set_outermost(EAGER)


@export("disable_eager_execution", "disable_v2_behavior")
def disable_eager_execution() -> None:
    graph.set_outermost(None)


@export("enable_v2_behavior")
def enable_v2_behavior() -> None:
    raise UnsupportedError(
        "graphkit has TensorFlow 1's behaviour only. For eager execution, call tf.enable_eager_execution()"
    )


@export("disable_v2_tensorshape", "disable_tensor_equality")
def stay_with_version_1() -> None:
    """TensorFlow 1's behaviour is the only one that graphkit has."""


@export("python.framework.ops.executing_eagerly_outside_functions")
def executing_eagerly_outside_functions() -> bool:
    return get_default_graph().eager is not None


@export("python.eager.context.eager_mode")
@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    with EAGER.as_default():
        yield


@export("python.eager.context.graph_mode")
@contextlib.contextmanager
def graph_mode() -> Iterator[None]:
    with graph.get_users_graph().as_default():
        yield


@export("init_scope")
@contextlib.contextmanager
def init_scope() -> Iterator[None]:
    """Leaves every region and control dependency. In a function that eager code called, it runs ops now."""
    inner = get_default_graph()
    outer = inner.eager or inner
    with outer.as_default(), outer.building(scope=inner.blocks.scope), outer.control_dependencies(None):
        with EAGER.calls.recording([]) if inner.eager else contextlib.nullcontext():
            yield
