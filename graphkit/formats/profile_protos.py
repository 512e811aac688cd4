"""The messages of `tf.profiler`, declared on first use in the notation of `protos`."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.formats import protos


def _counts(**numbers: tuple[int, int]) -> str:
    """For each name, a node's own count and its total."""
    return ", ".join(
        f"{own} int64 {name}, {total} int64 total_{name}" for name, (own, total) in numbers.items()
    )


_SHARED = "1 string name, " + _counts(exec_micros=(2, 6), requested_bytes=(3, 7), parameters=(4, 8))
MESSAGES = {
    "TFProfTensorProto": "1 DataType dtype, 2 double[] value_double, 3 int64[] value_int64, "
    "4 string[] value_str",
    "GraphNodeProto": f"{_SHARED}, 10 string[] devices, 11 TensorShapeProto[] shapes, "
    "12 GraphNodeProto[] children, 15 TFProfTensorProto tensor_value, "
    "16 TensorShapeProto{int32} input_shapes, 23 int64 total_definition_count, "
    + _counts(
        float_ops=(13, 14),
        accelerator_exec_micros=(17, 19),
        cpu_exec_micros=(18, 20),
        run_count=(21, 22),
        peak_bytes=(24, 27),
        residual_bytes=(25, 28),
        output_bytes=(26, 29),
    ),
    "MultiGraphNodeProto": f"{_SHARED}, 10 GraphNodeProto[] graph_nodes, 11 MultiGraphNodeProto[] children, "
    + _counts(
        float_ops=(5, 9),
        accelerator_exec_micros=(12, 14),
        cpu_exec_micros=(13, 15),
        peak_bytes=(16, 19),
        residual_bytes=(17, 20),
        output_bytes=(18, 21),
    ),
    "Checker": "2 string[] reports",
    "AdviceProto": "1 Checker{} checkers",
    "Trace": "1 string file, 2 int32 lineno, 3 string function, 4 string line, 5 int32 func_start_line, "
    "6 int64 file_id, 7 int64 function_id, 8 int64 line_id",
    "CodeDef": "1 Trace[] traces",
    "OpLogEntry": "1 string name, 2 int64 float_ops, 3 string[] types, 4 CodeDef code_def",
    "OpLogProto": "1 OpLogEntry[] log_entries, 2 string{int64} id_to_string",
    "Tuple": "1 int64[] int64_values",
    "ExecTime": "1 Tuple[] times",
    "ExecProfile": "1 int64 run_count, 2 int64 all_start_micros, 3 int64 latest_end_micros, "
    "5 ExecTime{} cpu_execs, 6 string[] devices",
    "ProfileNode": "1 string name, 2 int64{int32} inputs, 4 int64[] shape, 5 string[] op_types, "
    "6 string canonical_device, 8 int64 float_ops, 9 string op, 12 ExecProfile{int64} execs, 13 int64 id",
    "ProfileProto": "1 ProfileNode{int64} nodes, 3 int64[] steps",
}


@functools.cache
def _declared() -> dict[str, Any]:
    return protos.declare("profile", __name__, MESSAGES, {})


def __getattr__(name: str) -> Any:
    if name not in MESSAGES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _declared()[name]
