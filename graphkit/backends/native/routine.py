"""One call of a native kernel, with the parameters that a node's shapes and attributes give it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.compiler.native import ACTIVATIONS, NO_EPILOGUE, Epilogue, Packing
from graphkit.graph.registry import Array, Sizes
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide, Slides


def window(batch: int, channels: int, slides: Slides) -> tuple[int, ...]:
    """The parameters that `Window::read` takes."""
    return batch, channels, *(n for slide in (*[Slide(1, 1)] * (3 - len(slides)), *slides) for n in slide)


@dataclass(frozen=True, repr=False)
class Call:
    """A `native.Routine`. Kernels see only the sizes of arrays, so nothing is reshaped for them."""

    kernel: str
    parameters: tuple[float, ...]
    operands: tuple[int, ...]  # Which of the node's inputs the kernel takes.
    shapes: tuple[Sizes, ...]  # Of the kernel's results, with the channels last.
    data_format: str = "NHWC"
    images: tuple[int, ...] = ()  # The inputs that are in that format.
    gives_image: bool = True
    has_epilogue: bool = False
    overwrites: bool = True  # It can write over its addend.
    packs: bool = False  # It has a parameter that says whether its weights are packed.
    packing: Packing | None = None
    beats_xla: bool = True  # XLA merges small work with the ops around it.
    results: tuple[int | np.ndarray, ...] = ()  # For each output, a result of the kernel or a constant.
    start: Callable[..., list[Array]] | None = None  # (xp, *operands) gives the kernel's inputs.
    finish: Callable[..., Sequence[Array]] | None = None  # (xp, inputs, *results) gives the node's outputs.

    def __repr__(self) -> str:
        return self.kernel

    @property
    def takes_epilogue(self) -> bool:
        return self.has_epilogue and self.data_format.endswith("C")

    def run(
        self, xp: Any, inputs: Sequence[Array], epilogue: Epilogue = NO_EPILOGUE, is_packed: bool = False
    ) -> Sequence[Array]:
        layout, parameters, overwritten = self.data_format, self.parameters, list[int]()
        arrays = [
            windows.moved_last(xp, inputs[i], layout) if i in self.images else inputs[i]
            for i in self.operands
        ]
        if self.start:
            arrays = self.start(xp, *arrays)
        if self.packs:
            parameters += (is_packed,)
        if self.has_epilogue:
            parameters += (*epilogue[:3], ACTIVATIONS.index(epilogue.activation), epilogue.slope)
            arrays += inputs[len(inputs) - sum(epilogue[:3]) :]
        if epilogue.in_place and self.overwrites:
            overwritten = [addend := len(self.operands) + epilogue.bias]
            arrays[addend] = arrays[addend].reshape(self.shapes[0])
        first, *others = xp.call_native(self.kernel, arrays, self.shapes, parameters, overwritten)
        found = [windows.moved_back(xp, first, layout) if self.gives_image else first, *others]
        if self.results:
            return [found[result] if isinstance(result, int) else result for result in self.results]
        return self.finish(xp, inputs, *found) if self.finish else found
