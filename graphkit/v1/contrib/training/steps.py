"""Building a training step from a loss, and running it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.monitoring.sessions import MonitoredTrainingSession
from graphkit.v1.state.collections import trainable_variables
from graphkit.v1.summary import values as summaries
from graphkit.v1.tensors import checks
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.clip import clip_by_norm, global_norm
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.graphs import add_to_collection, get_collection
from graphkit.v1.train.global_step import get_or_create_global_step
from graphkit.v1.train.optimizer import Optimizer

Pairs = list[tuple[Any, Any]]
"""Gradients with their variables."""

OWN_STEP: Any = 0
"""As `global_step`: the graph's own, which is made if there is none."""


def values_of(gradient: Any) -> Any:
    return gradient.values if isinstance(gradient, IndexedSlices) else gradient


def changed(gradient: Any, change: Callable[[Any], Any]) -> Any:
    """A gradient with its values changed. None stays None, and slices stay slices."""
    if isinstance(gradient, IndexedSlices):
        return IndexedSlices(change(gradient.values), gradient.indices, gradient.dense_shape)
    return None if gradient is None else change(gradient)


def scaled(gradient: Any, factor: Any) -> Any:
    return changed(gradient, lambda x: x * (cast(factor, x.dtype) if is_symbolic(factor) else factor))


def summarize_gradients_as(separator: str, grads_and_vars: Pairs) -> list[Tensor]:
    made = []
    for gradient, variable in grads_and_vars:
        if gradient is not None:
            tag = f"{variable.op.name}{separator}gradient"
            made.append(summaries.histogram(tag, values_of(gradient)))
            made.append(summaries.scalar(f"{tag}_norm", global_norm([gradient])))
    return made


@export("contrib.training.add_gradients_summaries")
def add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    return summarize_gradients_as("_", grads_and_vars)


@export("contrib.training.clip_gradient_norms", "contrib.slim.learning.clip_gradient_norms")
def clip_gradient_norms(gradients_to_variables: Pairs, max_norm: Any) -> Pairs:
    """Clips each gradient by its own norm."""
    clip = partial(clip_by_norm, clip_norm=max_norm)
    return [(changed(gradient, clip), variable) for gradient, variable in gradients_to_variables]


@export("contrib.training.clip_gradient_norms_fn")
def clip_gradient_norms_fn(max_norm: Any) -> Callable[[Pairs], Pairs]:
    return partial(clip_gradient_norms, max_norm=max_norm)


@export("contrib.training.multiply_gradients", "contrib.slim.learning.multiply_gradients")
def multiply_gradients(grads_and_vars: Pairs, gradient_multipliers: Any) -> Pairs:
    """The multipliers are keyed by variables, or by their names without `:0`."""
    if not (
        isinstance(grads_and_vars, list) and isinstance(gradient_multipliers, dict) and gradient_multipliers
    ):
        raise ValueError("multiply_gradients takes a list of pairs and a dict that is not empty")
    pairs = []
    for gradient, variable in grads_and_vars:
        factor = gradient_multipliers.get(variable, gradient_multipliers.get(variable.op.name))
        if factor is not None and gradient is None:
            raise ValueError(f"{variable.op.name} has a multiplier, but no gradient")
        pairs.append((gradient if factor is None else scaled(gradient, factor), variable))
    return pairs


def after_updates(loss: Tensor, update_ops: Any) -> Tensor:
    """The loss, made to wait for the given ops, or else for those of `UPDATE_OPS`."""
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else list(update_ops)
    return with_dependencies(updates, loss) if updates else loss


@export("contrib.training.create_train_op")
def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = OWN_STEP,
    update_ops: Any = None,
    variables_to_train: Any = None,
    transform_grads_fn: Any = None,
    summarize_gradients: bool = False,
    gate_gradients: Any = Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> Tensor:
    """A tensor that takes one step, and gives the loss from before it."""
    step = get_or_create_global_step() if global_step is OWN_STEP else global_step
    loss = after_updates(total_loss, update_ops)
    variables = trainable_variables() if variables_to_train is None else variables_to_train
    pairs = optimizer.compute_gradients(
        loss,
        variables,
        gate_gradients=gate_gradients,
        aggregation_method=aggregation_method,
        colocate_gradients_with_ops=colocate_gradients_with_ops,
    )
    pairs = transform_grads_fn(pairs) if transform_grads_fn else pairs
    if summarize_gradients:
        with name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    applied = optimizer.apply_gradients(pairs, global_step=step)
    with name_scope("train_op"):
        if check_numerics:
            loss = checks.check_numerics(loss, "LossTensor is inf or nan")
        train_op = with_dependencies([applied], loss)
    add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op


@export("contrib.training.train")
def train(
    train_op: Any,
    logdir: Any,
    master: str = "",
    is_chief: bool = True,
    scaffold: Any = None,
    hooks: Any = None,
    chief_only_hooks: Any = None,
    save_checkpoint_secs: Any = 600,
    save_summaries_steps: Any = 100,
    config: Any = None,
    max_wait_secs: Any = 7200,
    run_metadata: Any = None,
) -> Any:
    """Runs `train_op` until a hook or the input stops it, and gives its last value."""
    options = dict(locals())
    del options["train_op"], options["logdir"], options["run_metadata"]
    if logdir is None and is_chief and (save_checkpoint_secs or save_summaries_steps):
        raise ValueError("Without a logdir, save_checkpoint_secs and save_summaries_steps must be None")
    loss = None
    with MonitoredTrainingSession(checkpoint_dir=logdir, **options) as session:
        while not session.should_stop():
            loss = session.run(train_op, run_metadata=run_metadata)
    return loss
