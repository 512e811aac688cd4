"""`tf.contrib.mixed_precision`: the older form of loss scaling, in which a manager holds the scale."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import control_flow
from graphkit.v1.train.loss_scales import all_finite, count_step, grown
from graphkit.v1.train.loss_scaling import ScalingOptimizer

_MODULE = "contrib.mixed_precision"


@export(f"{_MODULE}.LossScaleManager")
class LossScaleManager(abc.ABC):
    @abc.abstractmethod
    def get_loss_scale(self) -> Any:
        """The present scale, as a float32 scalar."""

    @abc.abstractmethod
    def update_loss_scale(self, finite_grads: Any) -> Any:
        """An op that moves the scale, given whether a step's gradients were all finite."""


@export(f"{_MODULE}.FixedLossScaleManager")
class FixedLossScaleManager(LossScaleManager):
    def __init__(self, loss_scale: Any) -> None:
        if loss_scale < 1:
            raise ValueError(f"loss_scale must be 1 or more, not {loss_scale!r} (at {user_line()})")
        self._loss_scale = convert_to_tensor(loss_scale, dtypes.float32)

    def get_loss_scale(self) -> Any:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: Any) -> Any:
        return control_flow.no_op()


@export(f"{_MODULE}.ExponentialUpdateLossScaleManager")
class ExponentialUpdateLossScaleManager(LossScaleManager):
    """Finite steps count only in a row. The others add up until the scale next changes."""

    def __init__(
        self,
        init_loss_scale: Any,
        incr_every_n_steps: Any,
        decr_every_n_nan_or_inf: Any = 2,
        incr_ratio: Any = 2,
        decr_ratio: Any = 0.8,
    ) -> None:
        self._incr_every_n_steps, self._incr_ratio = incr_every_n_steps, incr_ratio
        self._decr_every_n_nan_or_inf, self._decr_ratio = decr_every_n_nan_or_inf, decr_ratio
        self._loss_scale = Variable(init_loss_scale, False, name="loss_scale", dtype=dtypes.float32)
        self._num_good_steps = Variable(0, False, name="good_steps")
        self._num_bad_steps = Variable(0, False, name="bad_steps")

    def get_loss_scale(self) -> Any:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: Any) -> Any:
        scale, good, bad = self._loss_scale, self._num_good_steps, self._num_bad_steps

        def restart(value: Tensor) -> Operation:
            return control_flow.group(scale.assign(value), good.assign(0), bad.assign(0))

        def grow() -> Operation:
            return restart(grown(scale, self._incr_ratio))

        def shrink() -> Operation:
            return restart(raw.Maximum(scale * self._decr_ratio, 1.0))

        return control_flow.cond(
            finite_grads,
            lambda: count_step(good, self._incr_every_n_steps, grow),
            lambda: control_flow.group(
                count_step(bad, self._decr_every_n_nan_or_inf, shrink), good.assign(0)
            ),
        )


@export(f"{_MODULE}.LossScaleOptimizer")
class LossScaleOptimizer(ScalingOptimizer):
    """Skips a step that is not finite, even under a fixed scale."""

    _keeps_sparse = False

    def __init__(self, opt: Any, loss_scale_manager: Any) -> None:
        super().__init__(opt)
        self._loss_scale_manager = loss_scale_manager

    def _scale(self) -> Any:
        return self._loss_scale_manager.get_loss_scale()

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        finite = all_finite([grad for grad, _ in pairs])
        applied = control_flow.cond(
            finite, lambda: self._optimizer.apply_gradients(pairs, global_step, name), control_flow.no_op
        )
        return control_flow.group(applied, self._loss_scale_manager.update_loss_scale(finite))
