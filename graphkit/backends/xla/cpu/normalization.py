"""Local response normalization for a CPU, where XLA would compute each term again for every neighbour."""

from __future__ import annotations

from typing import Any

from graphkit.backends.xla.cpu import windows
from graphkit.backends.xla.namespace import barrier
from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn.normalization import LocalResponse
from graphkit.ops.nn.windows import Slides


def _taps(xp: Backend, x: Array, slides: Slides) -> list[Array]:
    return windows.taps(xp, barrier(x), slides)


@lowering("LRN", target="cpu")
def _lrn(xp: Backend, input: Array, **attrs: Any) -> Array:
    return LocalResponse(xp, _taps, **attrs).forward(input)


@lowering("LRNGrad", target="cpu")
def _lrn_grad(
    xp: Backend, input_grads: Array, input_image: Array, output_image: Array, **attrs: Any
) -> Array:
    return LocalResponse(xp, _taps, **attrs).gradient(input_grads, input_image, output_image)
