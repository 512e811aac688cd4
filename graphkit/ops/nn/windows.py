"""The geometry of a window that slides over an array, which convolutions and pools share."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.ir.backend import Backend
from graphkit.ir.registry import Array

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
    return [xp.lax.slice(padded, *zip(*[(c.start, c.stop, c.step) for c in at])) for at in _cells(slides)]


def spread(xp: Backend, pieces: Sequence[Array], slides: Sequence[Slide]) -> Array:
    """The transpose of `taps`: add each piece to the cells that its tap reads."""
    sizes = [s.padded for s in slides]
    if xp.traced:
        zero = np.zeros((), pieces[0].dtype)
        placed = [
            xp.lax.pad(piece, zero, [(c.start, n - c.stop, c.step - 1) for c, n in zip(cells, sizes)])
            for piece, cells in zip(pieces, _cells(slides))
        ]
        total = functools.reduce(xp.add, placed)
    else:
        total = np.zeros(sizes, pieces[0].dtype)
        for piece, cells in zip(pieces, _cells(slides)):
            total[cells] += piece
    return pad(xp, total, [(-s.pads[0], -s.pads[1]) for s in slides])
