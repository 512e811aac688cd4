"""What training libraries ask of a session's machinery, and of how TensorFlow was built."""

from __future__ import annotations

import faulthandler
import sys
from typing import Any

from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.runtime.fetches import Fetches
from graphkit.v1.api import export, export_value

_TEST = "python.framework.test_util."


@export("python.client.session._FetchHandler")
class FetchHandler:
    """The tensors and operations that a run of `fetches` would compute. tensorpack's hooks ask for them."""

    def __init__(self, graph: Graph, fetches: Any, feeds: Any, feed_handles: Any = None) -> None:
        self._fetches, self._feeds = Fetches(graph, fetches), feeds

    def fetches(self) -> list[Tensor]:
        return [tensor for tensor in self._fetches.tensors if tensor not in self._feeds]

    def targets(self) -> list[Operation]:
        return list(dict.fromkeys(self._fetches.targets))


@export(_TEST + "InstallStackTraceHandler")
def install_stack_trace_handler() -> None:
    if sys.__stderr__ is not None:
        faulthandler.enable(sys.__stderr__)


@export("test.is_built_with_rocm", _TEST + "IsBuiltWithROCm")
def is_built_with_rocm() -> bool:
    return False


export_value(_TEST + "IsMklEnabled", lambda: False)
# Programs ask this in order to keep to limits of TensorFlow's use of XLA, which graphkit does not have.
export_value(_TEST + "is_xla_enabled", lambda: False)
