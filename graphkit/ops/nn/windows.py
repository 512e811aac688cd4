"""The geometry of a window that slides over an array, which convolutions and pools share."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array

FORMATS = {4: ("NHWC", "NCHW"), 5: ("NDHWC", "NCDHW")}
Padding = str | tuple[int, int]
"""Along one axis: "SAME", "VALID", or the cells to add before and after."""


class Slide(NamedTuple):
    """How a window slides along one axis of `size` cells, to give `out` cells."""

    size: int
    out: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        """The cells from the start of the first window to the end of the last."""
        return (self.out - 1) * self.stride + self.span

    @property
    def pads(self) -> tuple[int, int]:
        """The cells to add before and after. A negative number drops cells that no window reaches."""
        return self.before, self.padded - self.size - self.before

    def at(self, tap: int) -> slice:
        """The cells of the padded axis that one tap reads."""
        start = tap * self.dilation
        return slice(start, start + (self.out - 1) * self.stride + 1, self.stride)


def output_size(size: int | None, taps: int | None, stride: int, dilation: int, padding: Padding) -> Any:
    if taps is not None and taps < 1:
        raise ValueError(f"A window must hold at least one cell along each axis, but holds {taps}")
    if size is not None and padding == "SAME":
        return -(-size // stride)
    if size is None or taps is None:
        return None
    room, span = size if isinstance(padding, str) else size + sum(padding), (taps - 1) * dilation + 1
    if room < span:
        raise ValueError(
            f"Negative dimension size caused by subtracting {span} from {room}: "
            "the window is larger than the padded input"
        )
    return (room - span) // stride + 1


def slide(size: int, taps: int, stride: int, dilation: int, padding: Padding) -> Slide:
    found = Slide(size, output_size(size, taps, stride, dilation, padding), taps, stride, dilation)
    if isinstance(padding, str):
        return found._replace(before=max(found.padded - size, 0) // 2)
    return found._replace(before=padding[0])


def check_padding(padding: str) -> None:
    if padding not in ("SAME", "VALID"):
        raise ValueError(f'padding must be "SAME" or "VALID", not {padding!r}')


def check_steps(rank: int, **steps: Sequence[int]) -> None:
    for name, values in steps.items():
        if len(values) != rank or min(values) < 1:
            raise ValueError(f"{name} must be {rank} positive integers, but is {list(values)}")


def is_channels_first(data_format: str, rank: int) -> bool:
    if data_format not in FORMATS[rank]:
        raise ValueError(f"data_format must be one of {FORMATS[rank]}, not {data_format!r}")
    return data_format[1] == "C"


def to_last(items: Sequence[Any], channels_first: bool) -> tuple[Any, ...]:
    """One item per axis, with that of the channels moved to the end."""
    return (items[0], *items[2:], items[1]) if channels_first else tuple(items)


def from_last(items: Sequence[Any], channels_first: bool) -> tuple[Any, ...]:
    return (items[0], items[-1], *items[1:-1]) if channels_first else tuple(items)


def moved_last(xp: Backend, x: Array, data_format: str) -> Array:
    """All ops work with the channels last, so that XLA can cancel the transposes between them."""
    return xp.moveaxis(x, 1, -1) if data_format[1] == "C" else x


def moved_back(xp: Backend, x: Array, data_format: str) -> Array:
    return xp.moveaxis(x, -1, 1) if data_format[1] == "C" else x


def whole(x: Array, slides: Sequence[Slide]) -> list[Slide]:
    """Slides for every axis of an array, from those for the axes after the batch."""
    still = [Slide(size, size) for size in x.shape]
    return [still[0], *slides, *still[len(slides) + 1 :]]


def pad(xp: Backend, x: Array, pads: Sequence[tuple[int, int]], fill: Any = 0) -> Array:
    """Pad every axis. A negative number drops cells."""
    if not any(before or after for before, after in pads):
        return x
    if xp.traced:
        return xp.lax.pad(x, np.array(fill, x.dtype), [(*pair, 0) for pair in pads])
    grown = np.pad(x, np.maximum(pads, 0), constant_values=fill)
    return grown[tuple(slice(max(-a, 0), n + min(b, 0)) for (a, b), n in zip(pads, grown.shape))]


def _cells(slides: Sequence[Slide]) -> Iterator[tuple[slice, ...]]:
    return itertools.product(*[[s.at(tap) for tap in range(s.taps)] for s in slides])


def taps(xp: Backend, x: Array, slides: Sequence[Slide], fill: Any = 0) -> list[Array]:
    """For each tap of the window, in row-major order, what it reads at every position."""
    padded = pad(xp, x, [s.pads for s in slides], fill)
    if not xp.traced:
        return [padded[cells] for cells in _cells(slides)]
    padded = padded if padded is x else settled(xp, padded)
    return [xp.lax.slice(padded, *zip(*[(c.start, c.stop, c.step) for c in at])) for at in _cells(slides)]


def settled(xp: Backend, x: Array) -> Array:
    """Asks XLA to compute an array once, and not again inside each loop that reads it."""
    return xp.lax.optimization_barrier(x) if xp.traced and xp.platform == "cpu" else x


def spread(
    xp: Backend, sources: Sequence[Array], term: Callable[..., Array], slides: Sequence[Slide]
) -> Array:
    """The transpose of `taps`: each tap adds `term(tap, *sources)` to the cells that it reads.

    The sources are shaped like the output. `tap` counts in row-major order, and is an array that
    broadcasts against them. A term must be 0 where the sources are 0, and where `tap` is -1.
    """
    if xp.traced:
        return _spread_by_phase(xp, sources, term, slides)
    total = np.zeros([s.padded for s in slides], sources[0].dtype)
    for tap, cells in enumerate(_cells(slides)):
        total[cells] += term(np.int32(tap), *sources)
    return pad(xp, total, [(-s.pads[0], -s.pads[1]) for s in slides])


def _spread_by_phase(
    xp: Backend, sources: Sequence[Array], term: Callable[..., Array], slides: Sequence[Slide]
) -> Array:
    """Cuts each axis into blocks of one stride. A block gathers from the few windows that reach it."""
    reach = [-(-s.span // s.stride) for s in slides]
    numbers = np.full([count * s.stride for count, s in zip(reach, slides)], -1, np.int32)
    places = tuple(slice(0, s.span, s.dilation) for s in slides)
    numbers[places] = np.arange(numbers[places].size).reshape(numbers[places].shape)
    first = [s.before // s.stride for s in slides]
    blocks = [-(-(s.before + s.size) // s.stride) - skipped for s, skipped in zip(slides, first)]
    margins = [(r - 1 - f, n + f - s.out) for r, f, n, s in zip(reach, first, blocks, slides)]
    sources = [settled(xp, pad(xp, source, margins)) for source in sources]
    paired = lambda outer, inner: [n for pair in zip(outer, inner) for n in pair]
    ones, strides, terms = [1] * len(slides), [s.stride for s in slides], []
    for back in np.ndindex(*reach):
        tap = numbers[tuple(slice(b * step, (b + 1) * step) for b, step in zip(back, strides))]
        if tap.max() >= 0:
            start = [r - 1 - b for r, b in zip(reach, back)]
            seen = [
                xp.lax.slice(x, start, np.add(start, blocks)).reshape(paired(blocks, ones)) for x in sources
            ]
            terms.append(term(tap.reshape(paired(ones, strides)), *seen))
    total = xp.broadcast_to(functools.reduce(xp.add, terms), paired(blocks, strides))
    start = [s.before % s.stride for s in slides]
    return xp.lax.slice(
        total.reshape(np.multiply(blocks, strides)), start, np.add(start, [s.size for s in slides])
    )
