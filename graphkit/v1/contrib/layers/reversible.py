"""Reversible residual blocks. Gradients come from the kept activations, as for any other layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.state.scopes import get_variable_scope, variable_scope


@export("contrib.layers.RevBlock")
class RevBlock(ScopedLayer):
    def __init__(
        self,
        f: Any,
        g: Any,
        num_layers: int = 1,
        f_side_input: Any = None,
        g_side_input: Any = None,
        use_efficient_backprop: bool = True,
        name: str = "revblock",
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.f, self.g = (list(x) if isinstance(x, list) else [x] * num_layers for x in (f, g))
        if not len(self.f) == len(self.g) == num_layers:
            raise ValueError(f"Lists of functions must have one for each of the {num_layers} layers")
        self.num_layers = num_layers
        self.f_side_input, self.g_side_input = f_side_input or [], g_side_input or []

    def _residual(self, layer: int, half: str, x: Tensor) -> Any:
        function: Callable[..., Any] = getattr(self, half)[layer]
        side_input = getattr(self, f"{half}_side_input")
        with variable_scope(f"revlayer_{layer}/{half}", use_resource=True):
            return function(x, side_input) if side_input else function(x)

    def call(self, inputs: Any, forward: bool = True) -> tuple[Tensor, Tensor]:
        scope, (first, second) = get_variable_scope(), inputs
        known = len(scope.global_variables())
        for layer in range(self.num_layers)[:: 1 if forward else -1]:
            if forward:
                first += self._residual(layer, "f", second)
                second += self._residual(layer, "g", first)
            else:
                second -= self._residual(layer, "g", first)
                first -= self._residual(layer, "f", second)
        for made in scope.global_variables()[known:]:
            (self._trainable_weights if made.trainable else self._non_trainable_weights).append(made)
        return first, second

    def forward(self, x1: Any, x2: Any) -> Any:
        return self.apply([x1, x2])

    def backward(self, y1: Any, y2: Any) -> Any:
        return self.apply([y1, y2], forward=False)


@export("contrib.layers.rev_block")
def rev_block(
    x1: Any,
    x2: Any,
    f: Any,
    g: Any,
    num_layers: int = 1,
    f_side_input: Any = None,
    g_side_input: Any = None,
    is_training: bool = True,
) -> Any:
    block = RevBlock(f, g, num_layers, f_side_input, g_side_input, _reuse=get_variable_scope().reuse)
    return block.forward(x1, x2)
