"""Lowerings: what XLA is given for an op, in place of its reference kernel."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from graphkit.backends.xla.symbols import has_open_sizes
from graphkit.graph.registry import OPS, Kernel, OpDef

Target = Literal["xla", "cpu", "gpu", "open"]
"""Where a lowering applies: on one kind of device, or with "xla" on all of them and in exports.

"open" is for a node of an export that has open sizes, and comes before the others."""
GPUS = "cuda", "rocm"
"""The platforms of the target "gpu"."""
_K = TypeVar("_K", bound=Kernel)


class _Lowering(NamedTuple):
    kernel: Kernel
    when: Callable[..., bool] | None


_LOWERINGS: dict[tuple[str, str], list[_Lowering]] = defaultdict(list)


def lowering(
    *ops: str, target: Target = "xla", when: Callable[..., bool] | None = None
) -> Callable[[_K], _K]:
    """Register a function, with the signature of the ops' kernel, for the nodes that `when` accepts.

    `when` takes the same arguments without `xp`. A device's own lowerings are tried before those for "xla",
    and each in the order of definition. With none left, the reference kernel runs on JAX's arrays.
    """

    def register(kernel: _K) -> _K:
        for name in ops:
            _LOWERINGS[OPS[name].name, target].append(_Lowering(kernel, when))
        return kernel

    return register


def kernel_for(op: OpDef, platform: str, args: Sequence[object], attrs: Mapping[str, object]) -> Kernel:
    _load()
    for candidate in _candidates(op.name, platform, args):
        if candidate.when is None or candidate.when(*args, **attrs):
            return candidate.kernel
    return op.kernel


def _candidates(name: str, platform: str, args: Sequence[object]) -> Iterator[_Lowering]:
    if platform == "export" and any(map(has_open_sizes, args)):
        yield from _LOWERINGS.get((name, "open"), ())
    for target in ("gpu" if platform in GPUS else platform, "xla"):
        yield from _LOWERINGS.get((name, target), ())


@functools.cache
def _load() -> None:
    importlib.import_module("graphkit.ops")
    for folder in ("lowerings", "cpu", "gpu", "symbolic"):
        package = importlib.import_module(f"{__package__}.{folder}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
