"""The nodes that call native kernels, and what passes may know of those kernels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from graphkit.compiler.ir import Node
from graphkit.graph.registry import Array, OpDef, Sizes
from graphkit.ops import rules

ACTIVATIONS = ("", "Relu", "Relu6", "LeakyRelu")


class Epilogue(NamedTuple):
    """What a kernel does to its first result before it stores it, in this order.

    Each of `bias`, `addend` and `gate` that holds gives the node one more input. A gate is an activation's
    output, and has the result go back through that activation, as a gradient.
    """

    bias: bool = False
    addend: bool = False
    gate: bool = False
    activation: str = ""
    slope: float = 0.0
    in_place: bool = False  # Nothing else needs the addend, so the result may take its memory.

    def __repr__(self) -> str:
        steps = [name for name in ("bias", "addend") if getattr(self, name)]
        return "+".join(filter(None, [*steps, self.activation + "Grad" * self.gate])) or "none"


NO_EPILOGUE = Epilogue()


class Packing(NamedTuple):
    """A kernel that lays weights out as another reads them. Equal ones give equal layouts."""

    kernel: str
    parameters: tuple[float, ...]
    size: int
    layout: Hashable  # All that decides the result, which leaves out the batch and the image's size.

    def __repr__(self) -> str:
        return self.kernel


class Routine(Protocol):
    """A native kernel, fitted to the shapes and attributes of one node."""

    @property
    def takes_epilogue(self) -> bool: ...

    @property
    def packing(self) -> Packing | None:
        """For the node's second input, if packing that beforehand saves work."""

    def run(
        self, xp: Any, inputs: Sequence[Array], epilogue: Epilogue = ..., is_packed: bool = ...
    ) -> Sequence[Array]:
        """The node's outputs. `xp` must have `call_native`."""


Library = Callable[[Node], Routine | None]
"""Gives the routine for a specialized node, if there is one and it is quicker than XLA."""


def _call(
    xp: Any,
    *inputs: Array,
    routine: Routine,
    shape: Sizes,
    epilogue: Epilogue = NO_EPILOGUE,
    packed: bool = False,
) -> Sequence[Array]:
    first, *others = routine.run(xp, inputs, epilogue, packed)
    return [first.reshape(shape), *others]


def _pack(xp: Any, weights: Array, *, packing: Packing) -> Array:
    return xp.call_native(packing.kernel, [weights], [(packing.size,)], packing.parameters)[0]


NATIVE = OpDef("Native", _call, rules.no_outputs, cost=rules.unknown_cost)
"""Takes the inputs of the node that it replaces, and then those of its epilogue."""
PACK = OpDef("PackWeights", _pack, rules.no_outputs, exact=True, cost=rules.unknown_cost)
