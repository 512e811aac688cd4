"""The profiler's options: `ProfileOptionBuilder`, and the dictionaries that it builds."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping
from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.v1.api import export, export_value
from graphkit.v1.platform import logging
from graphkit.v1.tools.profiler.records import TRAINABLE

Settings = dict[str, Any]
COUNTS = {
    "params": "parameters",
    "float_ops": "float_ops",
    "bytes": "requested_bytes",
    "peak_bytes": "peak_bytes",
    "residual_bytes": "residual_bytes",
    "output_bytes": "output_bytes",
    "micros": "exec_micros",
    "accelerator_micros": "accelerator_exec_micros",
    "cpu_micros": "cpu_exec_micros",
}
"""The options' name for each count, with that of its field."""
_OTHER_COLUMNS = ("device", "op_types", "occurrence", "input_shapes")


def _settings(**changed: Any) -> Settings:
    return {
        "max_depth": 10000,
        **dict.fromkeys(["min_bytes", "min_micros", "min_params", "min_float_ops", "min_occurrence"], 0),
        "order_by": "name",
        **{f"{what}_regexes": [".*"] for what in ("account_type", "start_name", "show_name")},
        **{f"{what}_regexes": [] for what in ("trim_name", "hide_name")},
        "account_displayed_op_only": True,
        "select": ["micros"],
        "step": -1,
        "output": "stdout",
    } | changed


class Options:
    """A dictionary of options, checked."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self.max_depth, self.step = given.get("max_depth", 10), given.get("step", -1)
        self.displayed_only = given.get("account_displayed_op_only", False)
        self.order_by, self.select = given.get("order_by", "name"), set(given.get("select", ()))
        self.output, _, place = str(given.get("output") or "none").partition(":")
        self.path = place.removeprefix("outfile=")
        if self.output == "pprof" or "tensor_value" in self.select:
            raise UnsupportedError("graphkit's profiler neither writes pprof files nor shows tensor_value")
        if self.output not in (("file", "timeline") if self.path else ("stdout", "none")):
            raise ValueError(
                f"output is stdout, none, file:outfile=PATH or timeline:outfile=PATH, not {given['output']}"
            )
        if unknown := (self.select | {self.order_by} - {"name", ""}) - {*COUNTS, *_OTHER_COLUMNS}:
            logging.warning(
                "The profiler has no columns %s, only %s.", sorted(unknown), [*COUNTS, *_OTHER_COLUMNS]
            )

    def least(self, count: str) -> int:
        return self._given.get(f"min_{count}", 0)

    def matches(self, what: str, *names: str) -> bool:
        return any(
            re.fullmatch(regex, name) for regex in self._given.get(f"{what}_regexes", ()) for name in names
        )


@export("profiler.ProfileOptionBuilder")
class ProfileOptionBuilder:
    def __init__(self, options: Settings | None = None) -> None:
        usual = _settings(max_depth=100, account_displayed_op_only=False)
        self._options = usual if options is None else copy.deepcopy(options)

    @staticmethod
    def trainable_variables_parameter() -> Settings:
        return _settings(account_type_regexes=[TRAINABLE], select=["params"])

    @staticmethod
    def float_operation() -> Settings:
        return _settings(min_float_ops=1, order_by="float_ops", select=["float_ops"])

    @staticmethod
    def time_and_memory(
        min_micros: int = 1,
        min_bytes: int = 1,
        min_accelerator_micros: int = 0,
        min_cpu_micros: int = 0,
        min_peak_bytes: int = 0,
        min_residual_bytes: int = 0,
        min_output_bytes: int = 0,
    ) -> Settings:
        builder = ProfileOptionBuilder(_settings(order_by="micros", select=["micros", "bytes"]))
        builder.with_min_memory(min_bytes, min_peak_bytes, min_residual_bytes, min_output_bytes)
        return builder.with_min_execution_time(min_micros, min_accelerator_micros, min_cpu_micros).build()

    def build(self) -> Settings:
        return copy.deepcopy(self._options)

    def _with(self, **changed: Any) -> ProfileOptionBuilder:
        self._options |= {key: copy.copy(value) for key, value in changed.items() if value is not None}
        return self

    def with_max_depth(self, max_depth: int) -> ProfileOptionBuilder:
        return self._with(max_depth=max_depth)

    def with_min_memory(
        self,
        min_bytes: int = 0,
        min_peak_bytes: int = 0,
        min_residual_bytes: int = 0,
        min_output_bytes: int = 0,
    ) -> ProfileOptionBuilder:
        self._with(min_bytes=min_bytes, min_peak_bytes=min_peak_bytes)
        return self._with(min_residual_bytes=min_residual_bytes, min_output_bytes=min_output_bytes)

    def with_min_execution_time(
        self, min_micros: int = 0, min_accelerator_micros: int = 0, min_cpu_micros: int = 0
    ) -> ProfileOptionBuilder:
        self._with(min_micros=min_micros, min_cpu_micros=min_cpu_micros)
        return self._with(min_accelerator_micros=min_accelerator_micros)

    def with_min_parameters(self, min_params: int) -> ProfileOptionBuilder:
        return self._with(min_params=min_params)

    def with_min_occurrence(self, min_occurrence: int) -> ProfileOptionBuilder:
        return self._with(min_occurrence=min_occurrence)

    def with_min_float_operations(self, min_float_ops: int) -> ProfileOptionBuilder:
        return self._with(min_float_ops=min_float_ops)

    def with_accounted_types(self, account_type_regexes: Iterable[str]) -> ProfileOptionBuilder:
        return self._with(account_type_regexes=account_type_regexes)

    def with_node_names(
        self,
        start_name_regexes: Iterable[str] | None = None,
        show_name_regexes: Iterable[str] | None = None,
        hide_name_regexes: Iterable[str] | None = None,
        trim_name_regexes: Iterable[str] | None = None,
    ) -> ProfileOptionBuilder:
        self._with(start_name_regexes=start_name_regexes, show_name_regexes=show_name_regexes)
        return self._with(hide_name_regexes=hide_name_regexes, trim_name_regexes=trim_name_regexes)

    def account_displayed_op_only(self, is_true: bool) -> ProfileOptionBuilder:
        return self._with(account_displayed_op_only=is_true)

    def with_empty_output(self) -> ProfileOptionBuilder:
        return self._with(output="none")

    def with_stdout_output(self) -> ProfileOptionBuilder:
        return self._with(output="stdout")

    def with_file_output(self, outfile: Any) -> ProfileOptionBuilder:
        return self._with(output=f"file:outfile={outfile}")

    def with_timeline_output(self, timeline_file: Any) -> ProfileOptionBuilder:
        return self._with(output=f"timeline:outfile={timeline_file}")

    def with_pprof_output(self, pprof_file: Any) -> ProfileOptionBuilder:
        return self._with(output=f"pprof:outfile={pprof_file}")

    def order_by(self, attribute: str) -> ProfileOptionBuilder:
        return self._with(order_by=attribute)

    def select(self, attributes: Iterable[str]) -> ProfileOptionBuilder:
        return self._with(select=attributes)

    def with_step(self, step: int) -> ProfileOptionBuilder:
        return self._with(step=step)


for _name, _older in {
    "TRAINABLE_VARS_PARAMS_STAT_OPTIONS": ProfileOptionBuilder.trainable_variables_parameter(),
    "FLOAT_OPS_OPTIONS": ProfileOptionBuilder.float_operation(),
    "PRINT_ALL_TIMING_MEMORY": _settings(min_bytes=1, min_micros=1, select=["micros", "bytes"]),
}.items():
    del _older["step"], _older["min_occurrence"]
    export_value(f"contrib.tfprof.model_analyzer.{_name}", _older | {"dump_to_file": ""})
