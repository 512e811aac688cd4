"""The counters in which libraries note what they are used for. The values stay in the process."""

from __future__ import annotations

from typing import Any

from graphkit.v1.api import export

_MODULE = "python.eager.monitoring."


class _Cell:
    def __init__(self, start: Any) -> None:
        self._value = start

    def value(self) -> Any:
        return self._value


@export(_MODULE + "CounterCell")
class CounterCell(_Cell):
    def increase_by(self, value: int) -> None:
        self._value += value


@export(*(f"{_MODULE}{kind}GaugeCell" for kind in ("Bool", "Int", "String")))
class GaugeCell(_Cell):
    def set(self, value: Any) -> None:
        self._value = value


@export(_MODULE + "Metric")
class Metric:
    """A cell for each combination of its labels' values."""

    _cell: type[_Cell] = GaugeCell
    _start: Any = 0

    def __init__(self, name: str, description: str, *labels: str) -> None:
        self._name, self._labels = name, labels
        self._cells: dict[tuple[str, ...], Any] = {}

    def get_cell(self, *labels: str) -> Any:
        if len(labels) != len(self._labels):
            raise ValueError(f"{self._name} has the labels {self._labels}, but was given {labels}")
        return self._cells.setdefault(labels, self._cell(self._start))


@export(_MODULE + "Counter")
class Counter(Metric):
    _cell = CounterCell


@export(_MODULE + "IntGauge")
class IntGauge(Metric):
    pass


@export(_MODULE + "BoolGauge")
class BoolGauge(Metric):
    _start = False


@export(_MODULE + "StringGauge")
class StringGauge(Metric):
    _start = ""
