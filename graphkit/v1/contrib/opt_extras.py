"""The rarer parts of tf.contrib.opt: decays of the sign, steps for several losses, and GGT."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import scatter_update
from graphkit.v1.tensors import arrays, clip, control_flow
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.diagonals import eye
from graphkit.v1.tensors.linalg import matmul
from graphkit.v1.tensors.linalg_solvers import svd
from graphkit.v1.tensors.reductions import reduce_any, reduce_min
from graphkit.v1.train import formulas
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.optimizer import Optimizer
from graphkit.v1.train.optimizers import AdagradOptimizer

Decay = Callable[[Any], Tensor]
_DECAYS = "contrib.opt.python.training.sign_decay"


def _steps_done(global_step: Any, decay_steps: Any) -> Tensor:
    if global_step is None:
        raise ValueError(f"A decay of the sign needs a global_step (at {user_line()})")
    return cast(raw.Minimum(global_step, decay_steps), dtypes.float32)


def _wave(half_turns: Tensor, periods: Tensor, zero_after: Any) -> Tensor:
    height = 0.5 * (1 + raw.Cos(math.pi * half_turns))
    return height if zero_after is None else raw.Select(periods >= zero_after, 0.0, height)


@export(f"{_DECAYS}.get_linear_decay_fn")
def get_linear_decay_fn(decay_steps: Any) -> Decay:
    def decay(global_step: Any) -> Tensor:
        total = cast(decay_steps, dtypes.float32)
        return (total - _steps_done(global_step, decay_steps)) / total

    return decay


@export(f"{_DECAYS}.get_cosine_decay_fn")
def get_cosine_decay_fn(decay_steps: Any, num_periods: Any = 0.5, zero_after: Any = None) -> Decay:
    def decay(global_step: Any) -> Tensor:
        periods = num_periods * (_steps_done(global_step, decay_steps) / cast(decay_steps, dtypes.float32))
        return _wave(2 * periods, periods, zero_after)

    return decay


@export(f"{_DECAYS}.get_restart_decay_fn")
def get_restart_decay_fn(decay_steps: Any, num_periods: Any = 1, zero_after: Any = None) -> Decay:
    def decay(global_step: Any) -> Tensor:
        passed, total = num_periods * _steps_done(global_step, decay_steps), cast(decay_steps, dtypes.float32)
        return _wave(passed % total / total, passed / total, zero_after)

    return decay


@export("contrib.opt.RegAdagradOptimizer")
class RegAdagradOptimizer(AdagradOptimizer):
    """Adagrad whose steps can leave the accumulators alone, as those for a regularizer should."""

    _should_update_slots = True

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "RegAdagrad",
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)

    @contextlib.contextmanager
    def avoid_updating_slots(self) -> Iterator[None]:
        before, self._should_update_slots = self._should_update_slots, False
        try:
            yield
        finally:
            self._should_update_slots = before

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.adagrad(scalars[0], update_slots=self._should_update_slots)


@export("contrib.opt.MultitaskOptimizerWrapper")
class MultitaskOptimizerWrapper:
    """Makes an optimizer skip a variable, and its slots, in a step whose gradient for it is all zeros."""

    def __init__(self, opt: Optimizer) -> None:
        if not isinstance(opt, Optimizer):
            raise TypeError(f"Expected a tf.train.Optimizer, not {opt!r} (at {user_line()})")
        self._opt = opt
        vars(opt)["_update"] = partial(self._unless_zero, opt._update)

    @staticmethod
    def _unless_zero(update: Callable[..., Any], grad: Any, var: Any) -> Any:
        values = grad.values if isinstance(grad, IndexedSlices) else grad
        is_needed = reduce_any(raw.NotEqual(values, 0))
        return control_flow.cond(is_needed, lambda: control_flow.group(update(grad, var)), control_flow.no_op)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opt, name)


@export("contrib.opt.clip_gradients_by_global_norm")
def clip_gradients_by_global_norm(
    gradients_variables: Iterable[tuple[Any, Any]], clip_norm: Any = 20.0
) -> tuple[list[tuple[Any, Any]], Tensor]:
    gradients, variables = zip(*gradients_variables)
    clipped, norm = clip.clip_by_global_norm(gradients, clip_norm)
    return list(zip(clipped, variables)), norm


@export("contrib.opt.GGTOptimizer")
class GGTOptimizer(Optimizer):
    """Full-matrix Adagrad over a window of smoothed gradients, of all variables as one vector."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        use_locking: bool = False,
        name: str = "GGT",
        window: int = 10,
        eps: Any = 1e-4,
        svd_eps: Any = 1e-6,
        sigma_eps: Any = 1e-2,
    ) -> None:
        super().__init__(use_locking, name)
        self._window, self._settings = window, (learning_rate, beta1, eps, svd_eps, sigma_eps)

    def minimize(  # type: ignore[override]
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = Optimizer.GATE_OP,
        aggregation_method: Any = None,
        name: str | None = None,
        grad_loss: Any = None,
        stop_gradients: Any = None,
        scale_loss_by_num_replicas: bool = False,
    ) -> Any:
        more = aggregation_method, grad_loss, stop_gradients, scale_loss_by_num_replicas
        pairs = self.compute_gradients(loss, var_list, gate_gradients, *more)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(  # type: ignore[override]
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = Optimizer.GATE_OP,
        aggregation_method: Any = None,
        grad_loss: Any = None,
        stop_gradients: Any = None,
        scale_loss_by_num_replicas: bool = False,
    ) -> list[tuple[Any, Any]]:
        if stop_gradients is not None or scale_loss_by_num_replicas:
            raise UnsupportedError("GGTOptimizer takes neither stop_gradients nor scale_loss_by_num_replicas")
        return super().compute_gradients(loss, var_list, gate_gradients, grad_loss=grad_loss)

    def _create_slots(self, var_list: list[Any]) -> None:
        self._gradients: dict[Any, Tensor] = {}
        size, first = sum(var.shape.num_elements() for var in var_list), var_list[0]
        sizes = {
            "global_step": [],
            "grad_buffer": [self._window, size],
            "moment1": [size],
            "flat_grad": [size],
        }
        self._state = {
            name: self._create_non_slot_variable(arrays.zeros(shape, first.dtype.base_dtype), name, first)
            for name, shape in sizes.items()
        }

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        self._gradients[var] = raw.Reshape(grad, [-1])
        return self._gradients[var]

    def _direction(self, history: Tensor, moment: Tensor, *settings: Tensor) -> Tensor:
        """The moment, as a column, times the inverse root of `history`'s Gram matrix."""
        eps, svd_eps, sigma_eps = settings
        damping = eye(self._window, dtype=moment.dtype) * svd_eps
        sigma, basis, _ = svd(matmul(history, history, transpose_b=True) + damping)
        along = matmul(basis, matmul(history, moment), transpose_a=True)

        def spread(scales: Tensor) -> Tensor:
            return matmul(history, matmul(basis, along / scales[:, None]), transpose_a=True)

        roots = raw.Sqrt(sigma)
        inside, least = spread((roots + sigma_eps) ** 3), reduce_min(roots)
        return control_flow.cond(
            least > eps, lambda: inside + (moment - spread(sigma)) / least, lambda: inside
        )

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        state, variables = self._state, sorted(self._gradients, key=lambda var: var.name)
        flat = state["flat_grad"].assign(arrays.concat([self._gradients[var] for var in variables], 0))
        rate, beta1, *settings = (cast(self._call_if_callable(x), flat.dtype) for x in self._settings)
        count = state["global_step"].assign_add(1)
        moment = state["moment1"].assign(beta1 * state["moment1"] + (1 - beta1) * flat)
        history = scatter_update(state["grad_buffer"], cast(count - 1, dtypes.int32) % self._window, moment)
        history /= raw.Sqrt(raw.Minimum(count, constant(self._window, flat.dtype)))
        step = rate * self._direction(history, moment[:, None], *settings)
        edges = itertools.accumulate((var.shape.num_elements() for var in variables), initial=0)
        moves = [
            var.assign_sub(raw.Reshape(step[start:end], var.shape))
            for var, (start, end) in zip(variables, itertools.pairwise(edges))
        ]
        return control_flow.group(*moves, name=name_scope)
