"""Turns mixed precision on and off. The names are `tf.train`'s, but they take Keras optimizers too."""

from __future__ import annotations

from typing import Any

from graphkit.graph.errors import user_line
from graphkit.runtime import lifetime, settings
from graphkit.v1.api import export
from graphkit.v1.keras.optimizers.base import Optimizer as KerasOptimizer
from graphkit.v1.keras.optimizers.loss_scaling import LossScaleOptimizer
from graphkit.v1.platform import logging
from graphkit.v1.train.loss_scaling import MixedPrecisionLossScaleOptimizer, ScalingOptimizer
from graphkit.v1.train.optimizer import Optimizer


def _with_loss_scale(opt: Any, loss_scale: Any) -> Any:
    if isinstance(opt, (ScalingOptimizer, LossScaleOptimizer)):
        raise ValueError(
            f"opt is a {type(opt).__name__}, which scales the loss already. Pass the optimizer that it "
            f"wraps (at {user_line()})"
        )
    if isinstance(opt, Optimizer):
        return MixedPrecisionLossScaleOptimizer(opt, loss_scale)
    if isinstance(opt, KerasOptimizer):
        return LossScaleOptimizer(opt, loss_scale)
    raise ValueError(
        f"opt must be an optimizer of tf.train or tf.keras.optimizers, not {opt!r} (at {user_line()})"
    )


@export(
    "train.experimental.enable_mixed_precision_graph_rewrite",
    "compat.v2.train.experimental.enable_mixed_precision_graph_rewrite",
)
def enable_mixed_precision_graph_rewrite(opt: Any, loss_scale: Any = "dynamic") -> Any:
    wrapped = _with_loss_scale(opt, loss_scale)
    if lifetime.has_sessions() and not settings.current.bfloat16:
        logging.warning("Mixed precision holds only for new sessions, and this program has made one already.")
    settings.change(bfloat16=True)
    return wrapped


@export(
    "train.experimental.disable_mixed_precision_graph_rewrite",
    "compat.v2.train.experimental.disable_mixed_precision_graph_rewrite",
)
def disable_mixed_precision_graph_rewrite() -> None:
    if not settings.current.bfloat16:
        logging.warning("Mixed precision is off already, so there is nothing to disable.")
    settings.change(bfloat16=False)
