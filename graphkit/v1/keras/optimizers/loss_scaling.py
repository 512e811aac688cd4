"""The Keras optimizer that scales the loss for another one."""

from __future__ import annotations

from typing import Any, NoReturn

from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export
from graphkit.v1.keras.optimizers.base import Optimizer
from graphkit.v1.layers import backend
from graphkit.v1.train import loss_scales
from graphkit.v1.train.loss_scaling import WithLossScale, scaled, unscaled


def _forwarded(name: str) -> Any:
    """An attribute that is read from the wrapped optimizer and set on it."""
    return property(
        lambda self: getattr(self._optimizer, name), lambda self, value: setattr(self._optimizer, name, value)
    )


def _no_config() -> NoReturn:
    raise NotImplementedError(
        "A LossScaleOptimizer has no configuration, as in TensorFlow 1.15. Save its model with "
        f"save_weights, or with include_optimizer=False (at {user_line()})"
    )


@export("keras.mixed_precision.experimental.LossScaleOptimizer")
class LossScaleOptimizer(WithLossScale, Optimizer):
    iterations = _forwarded("iterations")
    learning_rate = _forwarded("learning_rate")
    lr = _forwarded("lr")

    def __init__(self, opt: Any, loss_scale: Any) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f"opt must be one of tf.keras.optimizers, not {opt!r} (at {user_line()})")
        for option in ("clipnorm", "clipvalue"):
            if hasattr(opt, option):
                raise ValueError(
                    f"An optimizer with {option} would clip the scaled gradients, so it cannot be given a "
                    f"loss scale (at {user_line()})"
                )
        super().__init__(type(self).__name__)
        self._wrap(opt, loss_scale)
        for weight in loss_scales.get_loss_scale_weights(self._loss_scale):
            backend.track_variable(weight)

    @property
    def loss_scale(self) -> loss_scales.LossScale:
        return self._loss_scale

    def get_scaled_loss(self, loss: Any) -> Any:
        return scaled(loss, self._loss_scale())

    def get_unscaled_gradients(self, grads: Any) -> list[Any]:
        # TensorFlow makes them dense, and so moves every row that has momentum.
        return unscaled(grads, self._loss_scale(), keep_sparse=False)

    def get_gradients(self, loss: Any, params: Any) -> list[Any]:
        return self.get_unscaled_gradients(self._optimizer.get_gradients(self.get_scaled_loss(loss), params))

    def _compute_gradients(self, loss: Any, var_list: Any, grad_loss: Any = None) -> list[tuple[Any, Any]]:
        pairs = self._optimizer._compute_gradients(self.get_scaled_loss(loss), var_list, grad_loss)
        grads = self.get_unscaled_gradients([grad for grad, _ in pairs])
        return [(grad, var) for grad, (_, var) in zip(grads, pairs)]

    def apply_gradients(self, grads_and_vars: Any, name: Any = None) -> Operation:
        pairs = list(grads_and_vars)
        return self._step(pairs, lambda: self._optimizer.apply_gradients(pairs, name))

    @property
    def weights(self) -> list[Any]:
        return [*self._optimizer.weights, *self._scale_weights()]

    def variables(self) -> list[Any]:
        return self.weights

    def get_slot(self, var: Any, slot_name: str) -> Any:
        return self._optimizer.get_slot(var, slot_name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def _make_weights(self, params: list[Any]) -> None:
        self._optimizer._make_weights(params)

    def _slots_of(self, var: Any) -> dict[str, Any]:
        return self._optimizer._slots_of(var)

    def _shared_weights(self) -> list[Any]:
        return [*self._optimizer._shared_weights(), *self._scale_weights()]

    def _hyper_variables(self) -> dict[str, Any]:
        return self._optimizer._hyper_variables()

    def get_config(self) -> dict[str, Any]:
        _no_config()

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        _no_config()
