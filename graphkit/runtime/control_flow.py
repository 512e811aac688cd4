"""Branches and loops on the host. Their regions are programs, which may be compiled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from graphkit.backends.host.kernel import Datum, on_host
from graphkit.compiler.ir import Node, Origin, is_computed
from graphkit.graph import errors
from graphkit.ops.lists import HostList
from graphkit.runtime.context import Context
from graphkit.runtime.frame import Frame


class Body(Protocol):
    """A region as a program."""

    def run(self, frame: Frame, args: Sequence[Datum]) -> list[Datum]: ...


def holds(predicate: Datum, origin: Origin) -> bool:
    if predicate.size != 1:
        message = f"The predicate must be a scalar, but has shape {predicate.shape}"
        raise errors.InvalidArgumentError.of(message, origin)
    return np.asarray(predicate).item()


class _HostControl:
    def __init__(self, node: Node, regions: Mapping[str, Body]) -> None:
        self._node, self._regions = node, regions
        self._lists = [value for value in node.uses if is_computed(value) and value.dtype.kind == "O"]

    def _enter(self, frame: Frame) -> list[Datum]:
        """The node's inputs. A list from XLA is taken apart once, and not at each of its uses inside."""
        for value in self._lists:
            frame.values[value] = on_host(frame.values[value], value.dtype)
        return [frame.read(value, self._node.origin) for value in self._node.inputs]

    def _holds(self, predicate: Datum) -> bool:
        return holds(predicate, self._node.origin)


class HostBranch(_HostControl):
    def run(self, frame: Frame) -> None:
        taken = self._regions["then_branch" if self._holds(*self._enter(frame)) else "else_branch"]
        frame.values.update(zip(self._node.outputs, taken.run(frame, ())))


class HostLoop(_HostControl):
    def __init__(self, context: Context, node: Node, regions: Mapping[str, Body]) -> None:
        super().__init__(node, regions)
        self._clock = context.clock

    def run(self, frame: Frame) -> None:
        frame.values.update(zip(self._node.outputs, self._turns(frame, self._enter(frame))))

    def _turns(self, frame: Frame, values: list[Datum]) -> list[Datum]:
        cond, body, size, count = self._regions["cond"], self._regions["body"], len(values), 0
        tapes: list[list[Datum]] = [[] for _ in self._node.outputs[size + 1 :]]
        while self._holds(cond.run(frame, values)[0]):
            self._clock.check()
            found = body.run(frame, values)
            values, count = found[:size], count + 1
            for tape, value in zip(tapes, found[size:]):
                tape.append(value)
        return [*values, np.array(count, np.int32), *map(HostList, tapes)]
