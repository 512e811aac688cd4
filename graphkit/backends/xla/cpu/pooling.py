"""Pools tap by tap, because XLA's window reductions and their gradients are slow on a CPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.backends.xla.cpu import windows
from graphkit.backends.xla.namespace import barrier
from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn import pooling
from graphkit.ops.nn.pooler import MOST_TAPS, Pooler, is_global
from graphkit.ops.nn.windows import Slides


class _CpuPooler(Pooler):
    def taps(self, x: Array, slides: Slides, fill: float = 0) -> list[Array]:
        return windows.taps(self.xp, x, slides, fill)

    def overlap_add(self, sources: Sequence[Array], term: Callable[..., Array], slides: Slides) -> Array:
        return windows.overlap_add(self.xp, sources, term, slides)

    def combine_taps(self, x: Array, slides: Slides, fill: float, combine: Callable[..., Array]) -> Array:
        return barrier(super().combine_taps(x, slides, fill, combine))


def _is_short(first: Array, *others: Array, **attrs: Any) -> bool:
    """Whether each axis has few taps or is taken whole. `first` is the input, or a vector of its sizes."""
    slides = pooling.slides_over(first.tolist() if first.ndim == 1 else first.shape, **attrs)
    return all(s.taps <= MOST_TAPS or is_global(s) for s in slides)


for _name, _kernel in pooling.kernels(_CpuPooler).items():
    lowering(_name, target="cpu", when=_is_short)(_kernel)


@lowering("Dilation2D", target="cpu")
def _dilation(xp: Backend, input: Array, filter: Array, **attrs: Any) -> Array:
    return pooling.dilate(xp, input, filter, windows.taps, **attrs)
