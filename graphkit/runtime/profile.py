"""`graphkit run --profile`: time per plan, host step and compile, the policy's choices, and a trace."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import ParamSpec, TypeVar

from graphkit.compiler.ir import Node
from graphkit.compiler.primitives import CHAIN, GROUP
from graphkit.runtime import gpus
from graphkit.runtime.policy import Decision

_P = ParamSpec("_P")
_R = TypeVar("_R")
FOLDER = "graphkit-profile"
_ROWS = 12
_folder, _starting = FOLDER, threading.Lock()
_tables: dict[str, dict[str, list[float]]] | None = None  # Per table and row: the count and the seconds.
_traces: dict[int, list[tuple[Node, float]]] = {}  # Per thread in a traced run: steps with their seconds.


def _add(table: str, row: str, seconds: float) -> None:
    if _tables is not None:
        entry = _tables[table].setdefault(row, [0, 0.0])
        entry[0] += 1
        entry[1] += seconds


def is_recording() -> bool:
    return _tables is not None


def times_steps() -> bool:
    return _tables is not None or bool(_traces)


@contextlib.contextmanager
def collecting() -> Iterator[list[tuple[Node, float]]]:
    """The steps that the executor takes in this thread meanwhile."""
    try:
        yield _traces.setdefault(threading.get_ident(), [])
    finally:
        _traces.pop(threading.get_ident(), None)


def note_compile(cause: str, seconds: float) -> None:
    _add("compiles", cause, seconds)


def note_decision(what: str, decision: Decision) -> None:
    if _tables is not None:
        _add("choices", f"{what}: {decision}", 0.0)


def timed(function: Callable[_P, _R], table: str, row: str, label: str) -> Callable[_P, _R]:
    """The function itself, unless a profile is being recorded."""
    if _tables is None:
        return function
    from jax.profiler import TraceAnnotation

    with _starting:
        _start_trace()

    def measured(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        start = time.perf_counter()
        try:
            with TraceAnnotation(label):
                return function(*args, **kwargs)
        finally:
            _add(table, row, time.perf_counter() - start)

    return measured


def members(node: Node) -> Sequence[Node]:
    return node.regions["body"].nodes if node.op in (CHAIN, GROUP) else [node]


def _row(node: Node) -> str:
    kinds = [member.origin.type for member in members(node)]
    return f"{'+'.join(kinds[:4])}{'+...' * (len(kinds) > 4)} at {members(node)[0].origin.source}"


def timed_step(function: Callable[_P, _R], node: Node) -> Callable[_P, _R]:
    return function if _tables is None else timed(function, "host steps", _row(node), node.origin.name)


def note_step(node: Node, seconds: float) -> None:
    if seconds:
        _add("host steps", _row(node), seconds)
        _traces.get(threading.get_ident(), []).append((node, seconds))


@functools.cache
def _start_trace() -> None:
    """At the first run, as it starts JAX, and the script may choose its GPUs and their memory until then."""
    import jax

    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    gpus.prepare()
    jax.profiler.start_trace(_folder, create_perfetto_trace=True, profiler_options=options)


@contextlib.contextmanager
def recording(folder: str = FOLDER) -> Iterator[None]:
    """Profile the sessions made in the block, and report at its end. The trace goes to `folder`."""
    global _tables, _folder
    _folder, start = os.path.abspath(folder), time.perf_counter()
    tables = _tables = defaultdict(dict)
    try:
        yield
    finally:
        _tables = None
        lines = [
            f"graphkit profile: {time.perf_counter() - start:.2f} s in all; plans include their compiles "
            "and host steps"
        ]
        for title in ("plans", "compiles", "host steps"):
            lines += _table(title, tables[title])
        lines += _choices(tables["choices"])
        if _start_trace.cache_info().currsize:
            import jax

            jax.profiler.stop_trace()
            _start_trace.cache_clear()
            lines.append(f"\nThe trace is in {_folder}, for Perfetto or XProf.")
        print("\n".join(lines), file=sys.stderr)


def _table(title: str, rows: dict[str, list[float]]) -> list[str]:
    ordered = sorted(rows.items(), key=lambda row: -row[1][1])
    lines = [f"\n{'total s':>9} {'count':>8} {'each ms':>9}  {title}"]
    lines += [
        f"{s:9.3f} {count:8.0f} {1000 * s / count:9.3f}  {name}" for name, (count, s) in ordered[:_ROWS]
    ]
    return lines + _left_out(len(ordered), 29)


def _choices(rows: dict[str, list[float]]) -> list[str]:
    ordered = sorted(rows.items(), key=lambda row: -row[1][0])
    lines = [f"{count:9.0f}  {name}" for name, (count, _) in ordered[:_ROWS]]
    return [f"\n{'count':>9}  choices of how to run", *lines, *_left_out(len(ordered), 11)]


def _left_out(rows: int, indent: int) -> list[str]:
    return [f"{'':{indent}}... and {rows - _ROWS} more"] if rows > _ROWS else []
