"""Optimizers that scale the loss for another one, and the steps that those of every API share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, control_flow
from graphkit.v1.train import loss_scales
from graphkit.v1.train.optimizer import Optimizer


def scaled(loss: Any, scale: Any) -> Any:
    """A loss times the scale, or for a function that gives a loss, a function that gives that."""
    if callable(loss):
        return lambda: scaled(loss(), scale)
    return loss * arrays.cast(scale, loss.dtype.base_dtype)


def unscaled(grads: Iterable[Any], scale: Any, keep_sparse: bool) -> list[Any]:
    inverse = 1.0 / scale

    def restored(grad: Any) -> Any:
        if keep_sparse and isinstance(grad, IndexedSlices):
            return IndexedSlices(scaled(grad.values, inverse), grad.indices, grad.dense_shape)
        return scaled(convert_to_tensor(grad), inverse)

    return [None if grad is None else restored(grad) for grad in grads]


class WithLossScale:
    """An optimizer that is made of another one and a `LossScale`, which hold all of its variables."""

    def _wrap(self, optimizer: Any, loss_scale: Any) -> None:
        scale = loss_scales.get(loss_scale)
        if scale is None:
            raise TypeError(f"loss_scale must not be None; 1 leaves the loss as it is (at {user_line()})")
        self._optimizer, self._loss_scale = optimizer, scale

    def _scale_weights(self) -> list[Variable]:
        return list(self._loss_scale._named_weights().values())

    def _step(self, pairs: list[Any], apply: Callable[[], Operation], name: str | None = None) -> Operation:
        """Moves the scale, and runs `apply` unless the scale rejects the gradients."""
        moved, accepted = self._loss_scale.update([grad for grad, _ in pairs])
        applied = control_flow.smart_cond(accepted, apply, control_flow.no_op)
        return control_flow.group(applied, moved, name=name)


class ScalingOptimizer(Optimizer):
    """Computes another `tf.train` optimizer's gradients from a scaled loss. A subclass applies them."""

    _keeps_sparse = True

    def __init__(self, opt: Any) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f"opt must be a tf.train.Optimizer, not {opt!r} (at {user_line()})")
        # A subclass need not have called the constructor.
        super().__init__(getattr(opt, "_use_locking", False), getattr(opt, "_name", type(opt).__name__))
        self._optimizer = opt

    def _scale(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _scale")

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = Optimizer.GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Any]]:
        scale = self._scale()
        pairs = self._optimizer.compute_gradients(
            scaled(loss, scale),
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        grads = unscaled((grad for grad, _ in pairs), scale, self._keeps_sparse)
        return [(grad, variable) for grad, (_, variable) in zip(grads, pairs)]

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Variable]:
        return self._optimizer.variables()


@export("train.experimental.MixedPrecisionLossScaleOptimizer")
class MixedPrecisionLossScaleOptimizer(WithLossScale, ScalingOptimizer):
    def __init__(self, opt: Any, loss_scale: Any) -> None:
        super().__init__(opt)
        self._wrap(opt, loss_scale)

    def _scale(self) -> Any:
        return self._loss_scale()

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        if not isinstance(self._loss_scale, loss_scales.DynamicLossScale):
            return self._optimizer.apply_gradients(grads_and_vars, global_step, name)
        pairs, name = list(grads_and_vars), name or self.get_name()
        return self._step(
            pairs, lambda: self._optimizer.apply_gradients(pairs, global_step, f"{name}-wrapped"), name
        )

    def variables(self) -> list[Variable]:
        return [*super().variables(), *self._scale_weights()]
