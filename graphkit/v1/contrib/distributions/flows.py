"""Bijectors whose shifts and scales come from a network."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.bijector_base import Bijector
from graphkit.v1.layers.scoped_layers import dense
from graphkit.v1.nn.activations import relu
from graphkit.v1.state.initializers import GlorotNormal
from graphkit.v1.state.templates import make_template
from graphkit.v1.tensors.arrays import concat, split, zeros_like
from graphkit.v1.tensors.clip import clip_by_value
from graphkit.v1.tensors.control_flow import while_loop
from graphkit.v1.tensors.math import exp

Network = Callable[..., tuple[Any, Any]]
"""Gives a shift and the logarithm of a scale. Either may be None."""


def last_size(x: Tensor) -> int:
    size = x.shape.with_rank_at_least(1)[-1].value
    if size is None:
        raise UnsupportedError(f"The last size of '{x.name}' must be known while the graph is built")
    return size


def _apply(x: Tensor, shift: Any, log_scale: Any) -> Tensor:
    x = x if log_scale is None else x * exp(log_scale)
    return x if shift is None else x + shift


def _undo(y: Tensor, shift: Any, log_scale: Any) -> Tensor:
    y = y if shift is None else y - shift
    return y if log_scale is None else y * exp(-log_scale)


def _log_det(shift: Any, log_scale: Any) -> Any:
    return 0.0 if log_scale is None else raw.Sum(log_scale, -1)


@export("contrib.distributions.bijectors.RealNVP")
class RealNVP(Bijector):
    """The first `num_masked` elements stay, and decide how the others move."""

    def __init__(
        self,
        num_masked: int,
        shift_and_log_scale_fn: Network,
        is_constant_jacobian: bool = False,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        if num_masked <= 0:
            raise ValueError(f"num_masked must be positive, but is {num_masked}")
        super().__init__(None, is_constant_jacobian, validate_args, None, 1, name=name or "real_nvp")
        self._kept, self._network = num_masked, shift_and_log_scale_fn

    def _moves(self, x: Tensor) -> tuple[Any, Any]:
        if self._kept >= last_size(x):
            raise ValueError(f"num_masked ({self._kept}) must be less than the event's size ({last_size(x)})")
        return self._network(x[..., : self._kept], last_size(x) - self._kept)

    def _forward(self, x: Tensor) -> Tensor:
        return concat([x[..., : self._kept], _apply(x[..., self._kept :], *self._moves(x))], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return concat([y[..., : self._kept], _undo(y[..., self._kept :], *self._moves(y))], -1)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return -_log_det(*self._moves(y))


@export("contrib.distributions.bijectors.MaskedAutoregressiveFlow")
class MaskedAutoregressiveFlow(Bijector):
    """Each element moves by a function of the results before it."""

    def __init__(
        self,
        shift_and_log_scale_fn: Network,
        is_constant_jacobian: bool = False,
        validate_args: bool = False,
        unroll_loop: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            None, is_constant_jacobian, validate_args, None, 1, name=name or "masked_autoregressive_flow"
        )
        self._network, self._unrolled = shift_and_log_scale_fn, unroll_loop

    def _forward(self, x: Tensor) -> Tensor:
        def refine(known: Any, y: Tensor) -> tuple[Any, Tensor]:
            return known + 1, _apply(x, *self._network(y))

        state = refine(0, zeros_like(x))
        if not self._unrolled:
            return while_loop(lambda known, y: known < raw.Shape(x)[-1], refine, state)[1]
        for _ in range(1, last_size(x)):
            state = refine(*state)
        return state[1]

    def _inverse(self, y: Tensor) -> Tensor:
        return _undo(y, *self._network(y))

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return -_log_det(*self._network(y))


@export("contrib.distributions.bijectors.real_nvp_default_template")
def real_nvp_default_template(
    hidden_layers: Sequence[int],
    shift_only: bool = False,
    activation: Any = relu,
    name: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> Network:
    def network(x: Tensor, output_units: int) -> tuple[Any, Any]:
        for units in hidden_layers:
            x = dense(x, units, activation, *args, **kwargs)
        x = dense(x, output_units * (1 if shift_only else 2), None, *args, **kwargs)
        return (x, None) if shift_only else tuple(split(x, 2, -1))  # type: ignore[return-value]

    return make_template("real_nvp_default_template", network)


@export("contrib.distributions.bijectors.masked_dense")
def masked_dense(
    inputs: Any,
    units: int,
    num_blocks: Any = None,
    exclusive: bool = False,
    kernel_initializer: Any = None,
    reuse: Any = None,
    name: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """A dense layer in which a block of outputs sees the blocks of inputs up to, or else before, its own."""
    inputs = convert_to_tensor(inputs)
    depth = last_size(inputs)
    mask = np.zeros((depth, units), inputs.dtype.numpy)
    rows, columns = depth // num_blocks, units // num_blocks
    for block in range(num_blocks):
        mask[block * rows : (block + 1) * rows, (block + exclusive) * columns :] = 1
    start = kernel_initializer or GlorotNormal()
    kwargs["kernel_initializer"] = lambda shape, dtype=None, partition_info=None: (
        start(shape, dtype, partition_info) * mask
    )
    return dense(
        inputs, units, *args, kernel_constraint=lambda kernel: kernel * mask, name=name, reuse=reuse, **kwargs
    )


@export("contrib.distributions.bijectors.masked_autoregressive_default_template")
def masked_autoregressive_default_template(
    hidden_layers: Sequence[int],
    shift_only: bool = False,
    activation: Any = relu,
    log_scale_min_clip: float = -5.0,
    log_scale_max_clip: float = 3.0,
    log_scale_clip_gradient: bool = False,
    name: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> Network:
    def network(x: Tensor) -> tuple[Any, Any]:
        depth, sizes = last_size(x), raw.Shape(x)
        x = x[None] if x.spec.rank == 1 else x
        for i, units in enumerate(hidden_layers):
            x = masked_dense(x, units, depth, i == 0, *args, activation=activation, **kwargs)
        x = masked_dense(x, depth * (1 if shift_only else 2), depth, False, *args, **kwargs)
        if shift_only:
            return raw.Reshape(x, sizes), None
        shift, log_scale = raw.Unpack(raw.Reshape(x, concat([sizes, [2]], 0)), num=2, axis=-1)
        clipped = clip_by_value(log_scale, log_scale_min_clip, log_scale_max_clip)
        return shift, clipped if log_scale_clip_gradient else log_scale + raw.StopGradient(
            clipped - log_scale
        )

    return make_template(name or "masked_autoregressive_default_template", network)
