"""Shampoo (Gupta, Koren and Singer, 2018): Adagrad with a full matrix per axis of each variable."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import scatter_add
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.control_flow import cond, while_loop
from graphkit.v1.tensors.diagonals import eye
from graphkit.v1.tensors.linalg import matmul, tensordot
from graphkit.v1.tensors.linalg_solvers import norm, svd
from graphkit.v1.tensors.reductions import reduce_max, reduce_sum
from graphkit.v1.train import formulas
from graphkit.v1.train.optimizer import Optimizer

_FUNCTIONS = "contrib.opt.python.training.matrix_functions"


@export(f"{_FUNCTIONS}.matrix_square_root")
def matrix_square_root(
    mat_a: Any, mat_a_size: Any, iter_count: int = 100, ridge_epsilon: float = 1e-4
) -> Tensor:
    """By the Newton-Schulz iteration, for as long as its error falls."""
    unit = eye(mat_a_size)
    damped = mat_a + ridge_epsilon * unit
    size = norm(damped)

    def turn(count: Tensor, root: Tensor, inverse: Tensor, _: Tensor, error: Tensor, __: Tensor) -> Any:
        correction = 0.5 * (3.0 * unit - matmul(inverse, root))
        better = matmul(root, correction)
        scaled = better * raw.Sqrt(size)
        new_error = norm(damped - matmul(scaled, scaled)) / size
        return count + 1, better, matmul(correction, inverse), root, new_error, error

    first = (0, damped / size, unit, damped / size, size, size + 1.0)
    last = while_loop(lambda count, *rest: (count < iter_count) & (rest[-2] < rest[-1]), turn, first)
    return last[3] * raw.Sqrt(size)


@export(f"{_FUNCTIONS}.matrix_inverse_pth_root")
def matrix_inverse_pth_root(
    mat_g: Any,
    mat_g_size: Any,
    alpha: float,
    iter_count: int = 100,
    epsilon: float = 1e-6,
    ridge_epsilon: float = 1e-6,
) -> Tensor:
    """`mat_g ** alpha` for `alpha = -1 / p`, by the coupled Newton iteration."""
    if mat_g_size == 1:
        return (convert_to_tensor(mat_g) + ridge_epsilon) ** alpha
    degree, unit = -1 / alpha, eye(mat_g_size)
    if degree != int(degree) or degree < 1:
        raise ValueError(f"alpha must be -1 over a positive integer, not {alpha} (at {user_line()})")
    damped = mat_g + ridge_epsilon * unit
    scale = (1 + degree) / (2 * norm(damped))

    def turn(count: Tensor, residual: Tensor, root: Tensor) -> Any:
        factor = (1 - alpha) * unit + alpha * residual
        power = functools.reduce(matmul, [factor] * int(degree))
        return count + 1, matmul(power, residual), matmul(root, factor)

    def is_far(count: Tensor, residual: Tensor, root: Tensor) -> Tensor:
        return (count < iter_count) & (reduce_max(abs(residual - unit)) > epsilon)

    return while_loop(is_far, turn, (0, damped * scale, unit * scale**-alpha))[2]


def _positive_power(x: Tensor, exponent: Any) -> Tensor:
    return raw.Select(x > 0, x**exponent, raw.ZerosLike(x))


@export("contrib.opt.ShampooOptimizer")
class ShampooOptimizer(Optimizer):
    """An axis longer than `max_matrix_size` keeps only a diagonal. Settings may be functions of the step."""

    def __init__(
        self,
        global_step: Any = 0,
        max_matrix_size: int = 768,
        gbar_decay: Any = 0.0,
        gbar_weight: Any = 1.0,
        mat_gbar_decay: Any = 1.0,
        mat_gbar_weight: Any = 1.0,
        learning_rate: Any = 1.0,
        svd_interval: Any = 1,
        precond_update_interval: Any = 1,
        epsilon: float = 1e-4,
        alpha: Any = 0.5,
        use_iterative_root: bool = False,
        use_locking: bool = False,
        name: str = "Shampoo",
    ) -> None:
        super().__init__(use_locking, name)
        self._step = arrays.cast(global_step, dtypes.float32) + 1
        self._largest, self._epsilon, self._iterates = max_matrix_size, epsilon, use_iterative_root
        self._momentum, self._memory = (gbar_decay, gbar_weight), (mat_gbar_decay, mat_gbar_weight)
        self._rate, self._alpha = learning_rate, alpha
        self._root_interval, self._update_interval = svd_interval, precond_update_interval

    def _now(self, setting: Any) -> Any:
        return setting(self._step) if callable(setting) else setting

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._zeros_slot(var, "gbar", self._name)
            for axis, size in enumerate(var.shape.as_list()):
                is_full = size <= self._largest
                if is_full and self._root_interval != 1:
                    self._get_or_make_slot(var, eye(size), f"H_{axis}", self._name)
                self._get_or_make_slot(var, arrays.zeros([size] * (1 + is_full)), f"Gbar_{axis}", self._name)

    def _averaged(self, slot: Any, settings: tuple[Any, Any], term: Tensor) -> Tensor:
        """`decay * slot + weight * term`, which the slot keeps unless it has no memory."""
        decay, weight = settings
        term = self._now(weight) * term
        return term if decay == 0 else slot.assign_add((self._now(decay) - 1) * slot + term)

    def _at_intervals(self, interval: Any, renew: Callable[[], Tensor], slot: Any) -> Tensor:
        return cond(self._step % self._now(interval) < 1, renew, slot.read_value)

    def _power(self, matrix: Tensor, size: int, exponent: Any) -> Tensor:
        if self._iterates:
            root = matrix_square_root(matrix, size, ridge_epsilon=self._epsilon)
            return matrix_inverse_pth_root(root, size, 2 * exponent, ridge_epsilon=0.0)
        values, left, right = svd(matrix + self._epsilon * eye(size), full_matrices=True)
        return matmul(right * raw.Maximum(values, self._epsilon) ** exponent, left, transpose_b=True)

    def _full_factor(self, var: Any, axis: int, grad: Tensor, others: list[int], exponent: Any) -> Tensor:
        size, slot = var.shape.as_list()[axis], self.get_slot(var, f"Gbar_{axis}")

        def updated() -> Tensor:
            outer = tensordot(grad, grad, (others, others)) * self._now(self._update_interval)
            return self._averaged(slot, self._memory, outer)

        statistics = self._at_intervals(self._update_interval, updated, slot) / size
        if (root := self.get_slot(var, f"H_{axis}")) is None:
            return self._power(statistics, size, exponent)
        renewed = lambda: root.assign(self._power(statistics, size, exponent))
        return self._at_intervals(self._root_interval, renewed, root)

    def _step_along(self, grad: Tensor, var: Any, rows: Tensor | None = None) -> Tensor:
        """The change of a variable, or of some of its rows. Each axis in turn is scaled and moved last."""
        sizes = var.shape.as_list()
        exponent = -self._now(self._alpha) / len(sizes)
        step = self._averaged(self.get_slot(var, "gbar"), self._momentum, grad) if rows is None else grad
        for axis, size in enumerate(sizes):
            others, slot = [i for i in range(len(sizes)) if i != axis], self.get_slot(var, f"Gbar_{axis}")
            if size <= self._largest:
                step = tensordot(step, self._full_factor(var, axis, grad, others, exponent), ([0], [0]))
                continue
            squares = reduce_sum(grad * grad, others) / (size if others and rows is None else 1)
            if axis == 0 and rows is not None:
                if self._memory[0] != 1:
                    raise ValueError(f"A sparse gradient needs mat_gbar_decay=1 (at {user_line()})")
                statistics = raw.GatherV2(
                    scatter_add(slot, rows, self._now(self._memory[1]) * squares), rows, 0
                )
            else:
                statistics = self._averaged(slot, self._memory, squares)
            step = raw.Transpose(step, [*range(1, len(sizes)), 0]) * _positive_power(statistics, exponent)
        return self._now(self._rate) * step

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return var.assign_sub(self._step_along(grad, var))

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        if var.shape[0] <= self._largest or self._momentum[0] != 0:
            return self._apply_dense(formulas.densified(grad.values, grad.indices, var), var)
        return scatter_add(var, grad.indices, -self._step_along(grad.values, var, grad.indices))
