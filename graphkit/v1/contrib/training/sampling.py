"""Dropping and repeating examples, to change how often each kind comes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data import producers
from graphkit.v1.state.scopes import get_local_variable, variable_scope
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, checks, indexing, random, rearranging
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.reductions import reduce_max, reduce_mean, reduce_sum
from graphkit.v1.train.moving_averages import assign_moving_average

_PRIOR_COUNT = 10


@export("contrib.training.resample_at_rate")
def resample_at_rate(
    inputs: Any, rates: Any, scope: Any = None, seed: int | None = None, back_prop: bool = False
) -> list[Tensor]:
    """Repeats each row a Poisson number of times. Either way, gradients reach the rows and not the rates."""
    with name_scope(scope, "resample_at_rate", [*inputs, rates]):
        rates = convert_to_tensor(rates, name="rates")
        counts = arrays.to_int32(random.random_poisson(rates, (), rates.dtype, seed))
        rows = rearranging.repeat(arrays.range(arrays.size(counts)), arrays.reshape(counts, [-1]), 0)
        return [indexing.gather(x, rows) for x in inputs]


@export("contrib.training.weighted_resample")
def weighted_resample(
    inputs: Any,
    weights: Any,
    overall_rate: Any,
    scope: Any = None,
    mean_decay: float = 0.999,
    seed: int | None = None,
) -> tuple[list[Tensor], Tensor]:
    with name_scope(scope, "weighted_resample", inputs):
        with variable_scope(scope, "estimate_mean"):
            start = arrays.zeros([], weights.dtype)
            estimate = get_local_variable("estimated_mean", initializer=start, dtype=weights.dtype)
            mean = assign_moving_average(estimate, reduce_mean(weights), mean_decay)
        rates = weights * overall_rate / mean
        chosen_rates, *chosen = resample_at_rate([rates, *inputs], rates, seed=seed)
        return chosen, chosen_rates


def _listed(tensors: Any) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _one_by_one(batches: Sequence[Tensor], threads: int, capacity: int) -> list[Tensor]:
    for x in batches:
        shapes.merge(*(y.shape.with_rank_at_least(1)[:1].as_list() for y in (x, batches[0])))
    return [x[0] for x in _listed(producers.batch(batches, 1, threads, capacity, enqueue_many=True))]


def _accepted(example: Sequence[Tensor], chance: Any, batch_size: Any, threads: int) -> list[Tensor]:
    return _listed(producers.maybe_batch(example, random.random_uniform([]) < chance, batch_size, threads))


@export("contrib.training.rejection_sample")
def rejection_sample(
    tensors: Any,
    accept_prob_fn: Callable[[list[Tensor]], Any],
    batch_size: Any,
    queue_threads: int = 1,
    enqueue_many: bool = False,
    prebatch_capacity: int = 16,
    prebatch_threads: int = 1,
    runtime_checks: bool = False,
    name: str | None = None,
) -> list[Tensor]:
    with variable_scope(name, "rejection_sample"):
        example = [convert_to_tensor(x) for x in tensors]
        if enqueue_many:
            example = _one_by_one(example, prebatch_threads, prebatch_capacity)
        chance = convert_to_tensor(accept_prob_fn(example))
        if runtime_checks:
            sound = raw.Assert((chance >= 0) & (chance <= 1), "A probability must be in [0, 1], not", chance)
            chance = with_dependencies([sound], chance, name="prob_with_checks")
        return _accepted(example, chance, batch_size, queue_threads)


def _distribution(probabilities: Any, what: str) -> Tensor:
    given = convert_to_tensor(probabilities, dtypes.float32)
    given.shape.with_rank(1).assert_is_fully_defined()
    sound = raw.All(given >= 0, [0]) & (abs(reduce_sum(given) - 1) < 1e-6)
    return with_dependencies([raw.Assert(sound, f"{what} must be a distribution, not", given)], given)


def _seen_so_far(labels: Tensor, classes: int) -> Tensor:
    counts = Variable([_PRIOR_COUNT] * classes, trainable=False, name="class_count", dtype=dtypes.int64)
    updated = counts.assign_add(reduce_sum(indexing.one_hot(labels, classes, dtype=dtypes.int64), 0))
    return arrays.to_float(updated / reduce_sum(updated))


@export("contrib.training.stratified_sample")
def stratified_sample(
    tensors: Any,
    labels: Any,
    target_probs: Any,
    batch_size: Any,
    init_probs: Any = None,
    enqueue_many: bool = False,
    queue_capacity: int = 16,
    threads_per_queue: int = 1,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor]:
    if isinstance(tensors, Tensor):
        raise TypeError(f"tensors must be a list of tensors, not {tensors!r}")
    with name_scope(name, "stratified_sample"):
        *batches, labels = (convert_to_tensor(x)[... if enqueue_many else None] for x in (*tensors, labels))
        labels.shape.assert_has_rank(1)
        checks.assert_integer(labels)
        wanted = _distribution(target_probs, "target_probs")
        classes = int(wanted.shape[0])
        known = raw.All((labels >= 0) & (labels < classes), [0])
        labels = with_dependencies([raw.Assert(known, f"Labels must be in [0, {classes}):", labels)], labels)
        found = (
            _seen_so_far(labels, classes) if init_probs is None else _distribution(init_probs, "init_probs")
        )
        found.shape.assert_is_compatible_with(wanted.shape)
        reachable = raw.All((found > 0) | raw.Equal(wanted, 0), [0])
        check = raw.Assert(reachable, "A class that never comes cannot be sampled:", found, wanted)
        ratios = with_dependencies([check], raw.DivNoNan(wanted, found))
        example = _one_by_one([*batches, labels], threads_per_queue, queue_capacity)
        chance = indexing.gather(ratios / reduce_max(ratios), example[-1])
        *chosen, chosen_labels = _accepted(example, chance, batch_size, threads_per_queue)
        return chosen, chosen_labels
