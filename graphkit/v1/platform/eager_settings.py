"""The settings of eager execution in `tf.config`, and the log of where its ops run."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from typing import Any

from graphkit.eager.graph import EAGER
from graphkit.graph.errors import user_line
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.modes import DEVICE_POLICIES


def _hint(module: str, name: str, parameter: str, default: Any, allowed: Sequence[str] = ()) -> None:
    """A setting that changes no result in TensorFlow. It is kept, for programs that read it again."""
    kept = [default]
    signature = inspect.Signature([inspect.Parameter(parameter, inspect.Parameter.POSITIONAL_OR_KEYWORD)])

    def choose(*args: Any, **kwargs: Any) -> None:
        value = signature.bind(*args, **kwargs).arguments[parameter]
        if allowed and value is not None and value not in allowed:
            raise ValueError(f"The {name} must be one of {allowed}, not {value!r} (at {user_line()})")
        kept[0] = default if value is None else value

    vars(choose)["__signature__"] = signature
    export_as(f"config.{module}.set_{name}", choose)
    export_as(f"config.{module}.get_{name}", lambda: kept[0])


_hint(
    "experimental", "device_policy", "device_policy", "silent", [policy.lower() for policy in DEVICE_POLICIES]
)
_hint("experimental", "synchronous_execution", "enable", True)
_hint("optimizer", "jit", "enabled", False)
_hint("threading", "inter_op_parallelism_threads", "num_threads", 0)
_hint("threading", "intra_op_parallelism_threads", "num_threads", 0)


@export("debugging.get_log_device_placement")
def get_log_device_placement() -> bool:
    return EAGER.config is not None and EAGER.config.log_device_placement


@export("debugging.set_log_device_placement")
def set_log_device_placement(enabled: bool) -> None:
    from graphkit.formats import protos

    if bool(enabled) == get_log_device_placement():
        return
    if "runner" in vars(EAGER):
        raise RuntimeError(f"Choose whether to log placements before the first op (at {user_line()})")
    EAGER.config = copy.deepcopy(EAGER.config) or protos.ConfigProto()
    EAGER.config.log_device_placement = bool(enabled)
