"""The passes, in their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from graphkit.compiler.ir import Function, is_computed
from graphkit.compiler.passes.dedupe import dedupe
from graphkit.compiler.passes.drop_idle_dropout import drop_idle_dropout
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold import fold
from graphkit.compiler.passes.guard_writes import guard_writes
from graphkit.compiler.passes.keep_rounding import keep_rounding
from graphkit.compiler.passes.name_sizes import name_sizes
from graphkit.compiler.passes.place_barriers import place_barriers
from graphkit.compiler.passes.simplify import simplify
from graphkit.compiler.passes.specialize import Argument, Oracle, specialize
from graphkit.compiler.passes.thread_state import Interface, thread_state
from graphkit.compiler.passes.widen_sums import widen_sums
from graphkit.compiler.rewrite import verify

Pass = Callable[[Function], Function]
Observer = Callable[[str, Function], None]
"""Is told each pass's name and result."""

verifies = False
"""Whether to check the function after every pass, as the tests do."""

COMMON: Sequence[Pass] = (widen_sums, fold, name_sizes, simplify, dedupe, drop_unused)
"""For every way of running, once per set of fetches and feeds. `partition` follows them in a session."""


def for_xla(platform: str, interface: Interface, arguments: Sequence[Argument], oracle: Oracle) -> list[Pass]:
    """For one program, once per set of shapes. `platform` is JAX's name for it, or "export"."""
    return [
        partial(thread_state, interface=interface),
        partial(specialize, arguments=arguments, oracle=oracle),
        # A session's streams must advance even when their numbers do not matter.
        *([drop_idle_dropout] if platform == "export" else []),
        simplify,
        drop_unused,
        keep_rounding,
        guard_writes,
        *([place_barriers] if platform == "cpu" else []),
    ]


def run(function: Function, passes: Iterable[Pass], observe: Observer | None = None) -> Function:
    for step in passes:
        around = list(filter(is_computed, function.captures)) if verifies else []
        function = step(function)
        if verifies:
            verify(function, set(around) - set(function.params))
        if observe is not None:
            observe(step.func.__name__ if isinstance(step, partial) else step.__name__, function)
    return function
