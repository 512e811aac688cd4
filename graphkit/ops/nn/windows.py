"""The geometry of a window that slides over an array, which convolutions and pools share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.graph.shapes import positive_part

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


Slides = Sequence[Slide]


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
    if not isinstance(size + taps, (int, np.integer)):
        return _open_slide(size, taps, stride, dilation, padding)
    found = Slide(size, output_size(size, taps, stride, dilation, padding), taps, stride, dilation)
    if isinstance(padding, str):
        return found._replace(before=max(found.padded - size, 0) // 2)
    return found._replace(before=padding[0])


def _open_slide(size: int, taps: int, stride: int, dilation: int, padding: Padding) -> Slide:
    """For an export's symbols. An input that is too small gets one window, and fails the rule's check."""
    found = Slide(size, (size + stride - 1) // stride, taps, stride, dilation)
    if padding == "SAME":
        return found._replace(before=positive_part(found.padded - size) // 2)
    before, after = (0, 0) if isinstance(padding, str) else padding
    return found._replace(
        out=positive_part((size + before + after - found.span) // stride) + 1, before=before
    )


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


def whole(shape: Sequence[int], slides: Slides) -> list[Slide]:
    """Slides for every axis of a shape, from those for the axes after the batch."""
    still = [Slide(size, size) for size in shape]
    return [still[0], *slides, *still[len(slides) + 1 :]]


def pad(xp: Backend, x: Array, pads: Sequence[tuple[int, int]], fill: float = 0) -> Array:
    """Pad every axis. A negative number drops cells."""
    return xp.pad_edges(x, pads, fill) if any(before or after for before, after in pads) else x


def cells(slides: Slides) -> Iterator[tuple[slice, ...]]:
    """For each tap of the window, in row-major order, the cells of the padded array that it reads."""
    return itertools.product(*[[s.at(tap) for tap in range(s.taps)] for s in slides])


def taps(xp: Backend, x: Array, slides: Slides, fill: float = 0) -> list[Array]:
    """For each tap of the window, in row-major order, what it reads at every position."""
    padded = pad(xp, x, [s.pads for s in slides], fill)
    return [xp.strided_slice(padded, at) for at in cells(slides)]


def overlap_add(xp: Backend, sources: Sequence[Array], term: Callable[..., Array], slides: Slides) -> Array:
    """The transpose of `taps`: each tap adds `term(tap, *sources)` to the cells that it reads.

    The sources are shaped like the output. `tap` counts in row-major order. A lowering may take several
    taps at once, as an array that broadcasts against the sources and has -1 in its gaps. So a term must be 0
    where `tap` is -1, and where the sources are 0.
    """
    total = xp.zeros([s.padded for s in slides], sources[0].dtype)
    for tap, at in enumerate(cells(slides)):
        total = xp.add_to_slice(total, at, term(np.int32(tap), *sources))
    return pad(xp, total, [(-s.pads[0], -s.pads[1]) for s in slides])
