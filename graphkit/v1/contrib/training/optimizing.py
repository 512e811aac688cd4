"""`optimize_loss`: a training step with noise, clipping and summaries chosen by arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.training.steps import Pairs, after_updates, scaled, values_of
from graphkit.v1.state import initializers
from graphkit.v1.state.scopes import get_variable, variable_scope
from graphkit.v1.summary import values
from graphkit.v1.tensors import arrays, math, random
from graphkit.v1.tensors.arrays import to_float
from graphkit.v1.tensors.checks import assert_scalar
from graphkit.v1.tensors.clip import clip_by_global_norm, global_norm
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.train import optimizers
from graphkit.v1.train.global_step import get_global_step
from graphkit.v1.train.moving_averages import assign_moving_average
from graphkit.v1.train.optimizer import Optimizer

OPTIMIZER_CLS_NAMES: dict[str, Any] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "Momentum": partial(optimizers.MomentumOptimizer, momentum=0.9),
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]
export_value("contrib.layers.OPTIMIZER_CLS_NAMES", OPTIMIZER_CLS_NAMES)
export_value("contrib.layers.OPTIMIZER_SUMMARIES", OPTIMIZER_SUMMARIES)


def _rate(given: Any) -> Any:
    if given is None or (is_symbolic(given) and given.shape.ndims == 0):
        return given
    if not isinstance(given, float) or given < 0:
        raise ValueError(f"learning_rate must be a scalar tensor or a float of at least 0, not {given!r}")
    return get_variable("learning_rate", [], initializer=initializers.Constant(given), trainable=False)


def _optimizer(given: Any, rate: Any) -> Optimizer:
    if isinstance(given, (str, type)) and rate is None:
        raise ValueError(f"The optimizer {given!r} needs a learning rate")
    made = OPTIMIZER_CLS_NAMES.get(given) if isinstance(given, str) else given
    if callable(made):
        made = made() if rate is None else made(rate)
    if not isinstance(made, Optimizer):
        raise ValueError(f"{given!r} is no Optimizer, makes none, and is not in {list(OPTIMIZER_CLS_NAMES)}")
    return made


def _noisy(gradient: Any, scale: Any) -> Any:
    if gradient is None:
        return None
    dense = convert_to_tensor(gradient)
    return dense + random.truncated_normal(arrays.shape(dense), dtype=dense.dtype) * scale


def _clipped(pairs: Pairs, clip: Any) -> Pairs:
    if callable(clip):
        return clip(pairs)
    if not isinstance(clip, float):
        raise ValueError(f"clip_gradients must be a float or a function, not {clip!r}")
    gradients, variables = zip(*pairs)
    return list(zip(clip_by_global_norm(gradients, clip)[0], variables))


def _summarize_each(pairs: Pairs, wanted: Sequence[str]) -> None:
    for gradient, variable in pairs:
        tag = variable.name.replace(":", "_")
        if gradient is not None and "gradients" in wanted:
            values.histogram(f"gradients/{tag}", values_of(gradient))
        if gradient is not None and "gradient_norm" in wanted:
            values.scalar(f"gradient_norm/{tag}", global_norm([gradient]))


@export("contrib.layers.optimize_loss")
def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Any = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None,
    update_ops: Any = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Any = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    loss = assert_scalar(convert_to_tensor(loss))
    step = get_global_step() if global_step is None else global_step
    wanted = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    if not set(wanted) <= set(OPTIMIZER_SUMMARIES):
        raise ValueError(f"summaries must be among {OPTIMIZER_SUMMARIES}, got {wanted}")

    def summarize_norm(tag: str, pairs: Pairs) -> None:
        if "global_gradient_norm" in wanted or "gradient_norm" in wanted:
            values.scalar(f"global_norm/{tag}", global_norm([gradient for gradient, _ in pairs]))

    with variable_scope(name, "OptimizeLoss", [loss]):
        loss, rate = after_updates(loss, update_ops), _rate(learning_rate)
        if rate is not None and learning_rate_decay_fn is not None:
            if step is None:
                raise ValueError("learning_rate_decay_fn needs a global step")
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                values.scalar("learning_rate", rate)
        chosen = _optimizer(optimizer, rate)
        pairs = chosen.compute_gradients(
            loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops
        )
        if gradient_noise_scale is not None:
            pairs = [(_noisy(gradient, gradient_noise_scale), variable) for gradient, variable in pairs]
        if factors := gradient_multipliers:
            pairs = [(scaled(gradient, factors.get(v, factors.get(v.name, 1))), v) for gradient, v in pairs]
        summarize_norm("gradient_norm", pairs)
        pairs = pairs if clip_gradients is None else _clipped(pairs, clip_gradients)
        if "loss" in wanted:
            values.scalar("loss", loss)
        _summarize_each(pairs, wanted)
        if clip_gradients is not None:
            summarize_norm("clipped_gradient_norm", pairs)
        applied = chosen.apply_gradients(pairs, step if increment_global_step else None, "train")
        return with_dependencies([applied], loss)


@export("contrib.slim.adaptive_clipping_fn")
def adaptive_clipping_fn(
    std_factor: Any = 2.0,
    decay: Any = 0.95,
    static_max_norm: Any = None,
    global_step: Any = None,
    report_summary: bool = False,
    epsilon: Any = 1e-08,
    name: str | None = None,
) -> Callable[[Pairs], Pairs]:
    """Scales gradients back to their usual norm when its logarithm is `std_factor` deviations too high."""

    def average(label: str, value: Tensor) -> Tensor:
        kept = decay if global_step is None else raw.Minimum(decay, 1 - 1 / (to_float(global_step) + 1))
        state = get_variable(label, [], value.dtype, initializers.Zeros(), trainable=False)
        return assign_moving_average(state, value, kept, zero_debias=False)

    def clip(grads_and_vars: Pairs) -> Pairs:
        norm = global_norm([gradient for gradient, _ in grads_and_vars])
        with variable_scope(name, "AdaptiveMaxNorm", [norm]):
            logarithm = math.log(norm + epsilon)
            mean, mean_square = average("mean", logarithm), average("sq_mean", math.square(logarithm))
            limit = math.exp(mean + std_factor * math.sqrt(raw.Maximum(epsilon, mean_square - mean * mean)))
        if report_summary:
            values.scalar("global_norm/adaptive_max_gradient_norm", limit)
        factor = raw.SelectV2(norm < limit, 1, math.exp(mean) / norm)
        if static_max_norm is not None:
            factor = raw.Minimum(static_max_norm / norm, factor)
        return [(scaled(gradient, factor), variable) for gradient, variable in grads_and_vars]

    return clip
