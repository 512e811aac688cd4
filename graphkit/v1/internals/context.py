"""What libraries ask about the mode of execution, and about the branch or loop that they are building in."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphkit.graph.graph import executing_eagerly
from graphkit.runtime.conversions import register_session_run_conversion_functions
from graphkit.v1.api import export, export_value
from graphkit.v1.platform.devices import list_physical_devices

_CONTEXT, _FLOW = "python.eager.context", "python.ops.control_flow_util"

export_value(f"{_CONTEXT}.in_eager_mode", executing_eagerly)
export_value(f"{_CONTEXT}.GRAPH_MODE", 0)
export_value(f"{_CONTEXT}.EAGER_MODE", 1)
export_value(f"{_CONTEXT}.num_gpus", lambda: len(list_physical_devices("GPU")))
export_value("control_flow_v2_enabled", lambda: False)
export_value(f"{_FLOW}.ENABLE_CONTROL_FLOW_V2", False)
export_value(f"{_FLOW}.EnableControlFlowV2", lambda graph: False)


def _innermost(kinds: Sequence[str], region: Any, stop: Any = None) -> Any:
    around = itertools.takewhile(lambda item: item is not stop, region.lineage() if region else ())
    return next((item for item in around if item.kind in kinds), None)


@export(f"{_FLOW}.GetContainingWhileContext")
def containing_loop(ctxt: Any, stop_ctxt: Any = None) -> Any:
    return _innermost(["loop"], ctxt, stop_ctxt)


@export(f"{_FLOW}.GetContainingCondContext")
def containing_branch(ctxt: Any) -> Any:
    return _innermost(["branch"], ctxt)


export_value(f"{_FLOW}.IsInWhileLoop", lambda op: containing_loop(op.region) is not None)
export_value(f"{_FLOW}.IsInCond", lambda op: containing_branch(op.region) is not None)
# XLA compiles every graph here, without the limits that programs ask these in order to keep to.
export_value(f"{_FLOW}.GetContainingXLAContext", lambda ctxt: None)
export_value(f"{_FLOW}.IsInXLAContext", lambda op: False)
export_value(f"{_FLOW}.InXlaContext", lambda graph: False)
export_value(f"{_FLOW}.GraphOrParentsInXlaContext", lambda graph: False)

export_value("python.tf2.enabled", lambda: False)
export_value("python.tf2.disable", lambda: None)
export_value(
    "python.client.session.register_session_run_conversion_functions",
    register_session_run_conversion_functions,
)
