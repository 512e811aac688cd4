"""`tf.profiler.profile`, `Profiler` and their older names in `contrib.tfprof`."""

from __future__ import annotations

import functools
import os
from typing import Any

from graphkit.formats import files, profile_protos
from graphkit.graph import errors
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.v1.api import export, export_lazy, export_value
from graphkit.v1.platform import logging
from graphkit.v1.tools.profiler import reports, views
from graphkit.v1.tools.profiler.options import Options, ProfileOptionBuilder, Settings
from graphkit.v1.tools.profiler.records import TRAINABLE, Records

_LOGGER = "python.profiler.tfprof_logger"
_EXPENSIVE = "ExpensiveOperationChecker"
_CHECKERS = (_EXPENSIVE, "AcceleratorUtilizationChecker", "JobChecker", "OperationChecker")
ALL_ADVICE: Settings = export_value(
    "python.profiler.model_analyzer.ALL_ADVICE", {name: {} for name in _CHECKERS}
)
export_value(f"{_LOGGER}.TRAINABLE_VARIABLES", TRAINABLE)
for _module, _names in {
    "output": "AdviceProto GraphNodeProto MultiGraphNodeProto TFProfTensorProto",
    "log": "CodeDef OpLogEntry OpLogProto ProfileProto",
}.items():
    for _name in _names.split():
        export_lazy(
            f"core.profiler.tfprof_{_module}_pb2.{_name}", functools.partial(getattr, profile_protos, _name)
        )


@export("profiler.Profiler")
class Profiler:
    def __init__(self, graph: Graph | None = None, op_log: Any = None) -> None:
        self.records = Records(graph or get_default_graph(), op_log)

    def add_step(self, step: int, run_meta: Any) -> None:
        self.records.add_step(int(step), run_meta)

    def view(self, cmd: str, settings: Settings) -> Any:
        if cmd not in views.VIEWS:
            raise errors.InvalidArgumentError.of(f"cmd must be one of {list(views.VIEWS)}, not {cmd!r}")
        records, options = self.records.update(), Options(settings)
        if options.step >= 0 and options.step not in records.steps:
            logging.error(
                "No profile of step %d: the steps added are %s.", options.step, sorted(records.steps)
            )
            return reports.as_message(views.Row(""), cmd in ("op", "code"), records, options)
        if records.uncounted and "float_ops" in options.select:
            logging.warning(
                "The operations of %d ops are not counted, as a shape is unknown.", records.uncounted
            )
        root = views.VIEWS[cmd](records, options)
        if options.output == "stdout":
            print(reports.as_text(root, cmd == "op", records, options), flush=True)
        elif options.output == "file":
            files.write_atomically(
                options.path, reports.as_text(root, cmd == "op", records, options).encode()
            )
        elif options.output == "timeline":
            for step in sorted(records.steps) if options.step < 0 else [options.step]:
                files.write_atomically(f"{options.path}_{step}", reports.as_trace(root, step).encode())
        return reports.as_message(root, cmd in ("op", "code"), records, options)

    def profile_python(self, options: Settings) -> Any:
        return self.view("code", options)

    def profile_operations(self, options: Settings) -> Any:
        return self.view("op", options)

    def profile_name_scope(self, options: Settings) -> Any:
        return self.view("scope", options)

    def profile_graph(self, options: Settings) -> Any:
        return self.view("graph", options)

    def advise(self, options: Settings | None) -> Any:
        """Names the costliest types of op. The other checkers report nothing."""
        advice = profile_protos.AdviceProto()
        for name in options or ():
            advice.checkers[name].SetInParent()
        if _EXPENSIVE in (options or ()):
            root = views.by_type(self.records.update(), Options(ProfileOptionBuilder.time_and_memory(1, 0)))
            for row, place in list(views.descend(root))[1:4]:
                share = row.own["exec_micros"] / root.total["exec_micros"]
                if share:
                    advice.checkers[_EXPENSIVE].reports.append(
                        f"{place}. {row.name}: {share:.0%} of the time measured"
                    )
            print(*advice.checkers[_EXPENSIVE].reports, sep="\n")
        return advice

    def serialize_to_string(self) -> bytes:
        return self.records.update().as_proto().SerializeToString()


def _of_run(graph: Graph | None, run_meta: Any, op_log: Any = None) -> Profiler:
    profiler = Profiler(graph, op_log)
    if run_meta is not None:
        profiler.add_step(0, run_meta)
    return profiler


@export("profiler.profile")
def profile(
    graph: Graph | None = None, run_meta: Any = None, op_log: Any = None, cmd: str = "scope", options: Any = 0
) -> Any:
    """Without options, it counts the trainable parameters."""
    settings = ProfileOptionBuilder.trainable_variables_parameter() if options == 0 else options
    return _of_run(graph, run_meta, op_log).view(cmd, settings)


@export("profiler.advise")
def advise(graph: Graph | None = None, run_meta: Any = None, options: Any = 0) -> Any:
    return _of_run(graph, run_meta).advise(ALL_ADVICE if options == 0 else options)


@export(f"{_LOGGER}.merge_default_with_oplog")
def merge_default_with_oplog(
    graph: Graph | None,
    op_log: Any = None,
    run_meta: Any = None,
    add_trace: bool = True,
    add_trainable_var: bool = True,
) -> Any:
    records = _of_run(graph, run_meta, op_log).records.update()
    for record in () if add_trainable_var else records.by_name.values():
        record.types.discard(TRAINABLE)
    return records.op_log(add_trace)


@export("profiler.write_op_log", "contrib.tfprof.tfprof_logger.write_op_log")
def write_op_log(
    graph: Graph | None, log_dir: Any, op_log: Any = None, run_meta: Any = None, add_trace: bool = True
) -> None:
    merged = merge_default_with_oplog(graph, op_log, run_meta, add_trace)
    files.write_atomically(os.path.join(log_dir, "tfprof_log"), merged.SerializeToString())


@export("contrib.tfprof.model_analyzer.print_model_analysis")
def print_model_analysis(
    graph: Graph | None,
    run_meta: Any = None,
    op_log: Any = None,
    tfprof_cmd: str = "scope",
    tfprof_options: Any = 0,
) -> Any:
    return profile(graph, run_meta, op_log, tfprof_cmd, tfprof_options)


@export("contrib.tfprof.model_analyzer.advise")
def older_advise(graph: Graph | None, run_meta: Any = None, tfprof_options: Any = 0) -> Any:
    return advise(graph, run_meta, tfprof_options)
