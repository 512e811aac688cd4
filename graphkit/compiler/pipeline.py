"""The passes, in their order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from graphkit.compiler.ir import Cell, Constant, Function, Node, Value, is_computed
from graphkit.compiler.native import Library
from graphkit.compiler.passes.count_segments import count_segments
from graphkit.compiler.passes.dedupe import dedupe
from graphkit.compiler.passes.drop_idle_dropout import drop_idle_dropout
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold import fold
from graphkit.compiler.passes.fold_batch_norm import fold_batch_norm
from graphkit.compiler.passes.fuse import fuse
from graphkit.compiler.passes.fuse_rows import fuse_rows
from graphkit.compiler.passes.fuse_updates import fuse_updates
from graphkit.compiler.passes.group_elementwise import group_elementwise
from graphkit.compiler.passes.group_epilogues import group_epilogues
from graphkit.compiler.passes.guard_writes import guard_writes
from graphkit.compiler.passes.keep_handles import keep_handles
from graphkit.compiler.passes.keep_rounding import keep_rounding
from graphkit.compiler.passes.make_room import make_room
from graphkit.compiler.passes.merge_products import merge_products
from graphkit.compiler.passes.name_sizes import name_sizes
from graphkit.compiler.passes.pack_weights import pack_weights
from graphkit.compiler.passes.place_barriers import place_barriers
from graphkit.compiler.passes.precision import mix_precision, round_factors, use_bfloat16
from graphkit.compiler.passes.prepare_weights import prepare_weights
from graphkit.compiler.passes.prove_indices import prove_indices
from graphkit.compiler.passes.simplify import simplify
from graphkit.compiler.passes.specialize import Argument, Oracle, specialize
from graphkit.compiler.passes.split_channels import split_channels
from graphkit.compiler.passes.straighten import straighten
from graphkit.compiler.passes.thread_state import Interface, thread_state
from graphkit.compiler.passes.tolerate_indices import tolerate_indices
from graphkit.compiler.passes.widen_sums import widen_sums
from graphkit.compiler.primitives import CHAIN
from graphkit.compiler.rewrite import verify

Pass = Callable[[Function], Function]
Observer = Callable[[str, Function], None]
"""Is told each pass's name and result."""

verifies = False
"""Whether to check the function after every pass, as the tests do."""


def common(
    bfloat16: bool = False, is_lenient: Callable[[Node], bool] | None = None, is_on_gpu: bool = False
) -> list[Pass]:
    """For every way of running, once per set of fetches and feeds. `partition` follows them in a session."""
    return [
        widen_sums,
        *([mix_precision] if bfloat16 else []),
        fold,
        name_sizes,
        simplify,
        dedupe,
        drop_unused,
        make_room,
        *([partial(tolerate_indices, applies=is_lenient)] if is_lenient else []),
        *([count_segments] if is_on_gpu else []),
    ]


class Target(NamedTuple):
    """What a program is compiled for."""

    platform: str  # JAX's name for it, or "export".
    library: Library | None = None  # If it may call native kernels.
    weights: tuple[int, ...] = ()  # See `Interface.weights`.
    bfloat16: bool = False  # The precision is mixed, and XLA multiplies bfloat16 faster on the device.
    pairs: bool = False  # The precision is mixed, and the native kernels round the factors themselves.


def for_xla(
    target: Target,
    interface: Interface,
    arguments: Sequence[Argument],
    oracle: Oracle,
    padding: Sequence[Pass] = (),
) -> list[Pass]:
    """For one program, once per set of shapes or of capacities."""
    platform, library, weights, bfloat16, pairs = target
    in_bfloat16: list[Pass] = [partial(use_bfloat16, convolutions=platform != "cpu")] if bfloat16 else []
    passes: list[Pass] = [
        *([] if pairs else [round_factors]),
        partial(thread_state, interface=interface),
        *padding,
        partial(specialize, arguments=arguments, oracle=oracle),
    ]
    if platform == "export":  # A session's streams must advance even when their numbers do not matter.
        passes += [drop_idle_dropout, simplify, drop_unused]
    else:
        passes += [simplify, drop_unused, merge_products, prove_indices]
    if not pairs:
        passes += in_bfloat16
    if library:
        passes += [
            partial(fold_batch_norm, weights=weights),
            partial(fuse, library=library),
            *([round_factors, *in_bfloat16] if pairs else []),
            partial(pack_weights, weights=weights),
            partial(prepare_weights, weights=weights),
            fuse_updates,
            fuse_rows,
        ]
    return [*passes, keep_rounding, guard_writes, *([place_barriers] if platform == "cpu" else [])]


class Abilities(NamedTuple):
    """What the executor can do in one instruction."""

    takes_epilogue: Callable[[Node], bool]
    is_step: Callable[[Node], bool]  # Of an elementwise formula.
    pairs: bool  # Its kernels round their factors themselves.


def for_executor(
    abilities: Abilities, flags: Mapping[Value, Constant], weights: Sequence[Cell]
) -> list[Pass]:
    """For one program of the native executor, which takes any shapes."""
    return [
        partial(straighten, flags=flags),
        *([] if abilities.pairs else [round_factors]),
        split_channels,
        merge_products,
        partial(fold_batch_norm, weights=weights),
        partial(group_epilogues, takes_epilogue=abilities.takes_epilogue),
        partial(
            prepare_weights,
            weights=weights,
            is_kernel=lambda node: node.op is CHAIN or bool(node.op.bilinear),
        ),
        partial(group_elementwise, is_step=abilities.is_step),
        keep_handles,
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
