"""The optimizers and optimizer wrappers of tf.contrib.opt."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, control_dependencies, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.platform import logging
from graphkit.v1.state.assignments import scatter_update
from graphkit.v1.state.collections import global_variables
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.tensors import clip, control_flow
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.linalg_solvers import norm
from graphkit.v1.train import formulas
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.moving_averages import ExponentialMovingAverage
from graphkit.v1.train.optimizer import Optimizer
from graphkit.v1.train.optimizers import AdamOptimizer, FormulaSteps, MomentumOptimizer


@export("contrib.opt.LazyAdamOptimizer")
class LazyAdamOptimizer(AdamOptimizer):
    """Adam that leaves alone the rows that a sparse gradient lacks."""

    _moves_every_row = False


@export("contrib.opt.NadamOptimizer")
class NadamOptimizer(AdamOptimizer):
    def _formula(self, *scalars: Tensor) -> Formula:
        beta1_power, beta2_power, lr, beta1, beta2, epsilon = scalars
        return formulas.adam(beta1_power, beta2_power, lr, beta1, beta2, epsilon, use_nesterov=True)

    def _sparse_step(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        """Every row of the slots decays, but only the gradient's rows of the variable move."""
        touched = formulas.densified(raw.OnesLike(indices), indices, var) > 0
        dense, formula = formulas.densified(grad, indices, var), self._shared_formula(var)

        def step(*values: Tensor) -> Sequence[Tensor]:
            change, *slots = formula.step(*values)
            return raw.Select(touched, change, raw.ZerosLike(change)), *slots

        return formulas.apply_dense(Formula(step), dense, var, *self._slots_of(var))


@export("contrib.opt.AdaMaxOptimizer")
class AdaMaxOptimizer(LazyAdamOptimizer):
    _powers = ("beta1",)

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _get_beta_accumulators(self) -> Any:
        return self._beta_powers()[0]

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.ada_max(*scalars)


@export("contrib.opt.AdamGSOptimizer")
class AdamGSOptimizer(FormulaSteps, Optimizer):
    """Adam whose bias correction follows the global step."""

    _suffix = "_t"
    _moves_every_row = True

    def __init__(
        self,
        global_step: Any = 0,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        settings = {"lr": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(use_locking, name, {"m": 0, "v": 0}, global_step=global_step, **settings)

    def _get_beta_accumulators(self) -> tuple[Tensor, ...]:
        done, _, *betas, _ = (cast(value, dtypes.float32) for value in self._scalars().values())
        return tuple(beta ** (done + 1) for beta in betas)

    def _formula(self, *scalars: Tensor) -> Formula:
        done, lr, beta1, beta2, epsilon = scalars
        return formulas.adam(beta1 ** (done + 1), beta2 ** (done + 1), lr, beta1, beta2, epsilon)


@export("contrib.opt.LazyAdamGSOptimizer")
class LazyAdamGSOptimizer(AdamGSOptimizer):
    _moves_every_row = False


class _SignOptimizer(FormulaSteps, Optimizer):
    _moves_every_row = True
    _sign_decay_fn: Callable[[Any], Any] | None

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        self._sign_decay = 1.0 if self._sign_decay_fn is None else self._sign_decay_fn(global_step)
        return super().apply_gradients(grads_and_vars, global_step, name)


@export("contrib.opt.AddSignOptimizer")
class AddSignOptimizer(_SignOptimizer):
    def __init__(
        self,
        learning_rate: Any = 0.1,
        alpha: Any = 1.0,
        beta: Any = 0.9,
        sign_decay_fn: Callable[[Any], Any] | None = None,
        use_locking: bool = False,
        name: str = "AddSignOptimizer",
    ) -> None:
        super().__init__(
            use_locking, name, {"m": 0}, lr=learning_rate, alpha=alpha, sign_decay=1.0, beta=beta
        )
        self._sign_decay_fn = sign_decay_fn

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.add_sign(*scalars)


@export("contrib.opt.PowerSignOptimizer")
class PowerSignOptimizer(_SignOptimizer):
    def __init__(
        self,
        learning_rate: Any = 0.1,
        base: float = math.e,
        beta: Any = 0.9,
        sign_decay_fn: Callable[[Any], Any] | None = None,
        use_locking: bool = False,
        name: str = "PowerSignOptimizer",
    ) -> None:
        settings = {"lr": learning_rate, "logbase": math.log(base), "sign_decay": 1.0, "beta": beta}
        super().__init__(use_locking, name, {"m": 0}, **settings)
        self._sign_decay_fn = sign_decay_fn

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.power_sign(*scalars)


@export("contrib.opt.LARSOptimizer")
class LARSOptimizer(MomentumOptimizer):
    """Momentum with a rate per variable, from the norms of its value and of its dense gradient."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: float = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        if momentum < 0 or weight_decay < 0:
            raise ValueError(f"momentum and weight_decay must not be negative (at {user_line()})")
        super().__init__(learning_rate, momentum, name=name, use_nesterov=use_nesterov)
        self._weight_decay, self._eeta, self._epsilon = weight_decay, eeta, epsilon
        self._skip_list = skip_list or ()

    def _dense_step(self, grad: Tensor, var: Any) -> Any:
        rate, momentum = (cast(value, grad.dtype) for value in self._scalars().values())
        if not any(part in var.name for part in self._skip_list):
            size, grad_size = norm(var), norm(grad)
            trust = self._eeta * size / (grad_size + self._weight_decay * size + self._epsilon)
            rate *= raw.SelectV2((size > 0) & (grad_size > 0), trust, 1)
            grad += self._weight_decay * var
        formula = self._formula(raw.OnesLike(rate), momentum)
        return formulas.apply_dense(formula, grad * rate, var, *self._slots_of(var))


@export("contrib.opt.DecoupledWeightDecayExtension")
class DecoupledWeightDecayExtension(Optimizer):
    """Listed before an optimizer among a class's bases, it shrinks each variable before its update."""

    def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
        self._weight_decay = weight_decay
        self._decay_var_list: set[Any] = set()
        super().__init__(*args, **kwargs)

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Operation:
        if decay_var_list:
            logging.warning(
                "As in TensorFlow 1.15, minimize() decays every variable. "
                "For decay_var_list to count, pass it to apply_gradients()."
            )
        return super().minimize(*args, **kwargs)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
        decay_var_list: Any = None,
    ) -> Operation:
        self._decay_var_list = set(decay_var_list or ())
        return super().apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def _update(self, grad: Any, var: Any) -> Any:
        if self._decay_var_list and var not in self._decay_var_list:
            return super()._update(grad, var)
        decay = self._call_if_callable(self._weight_decay)
        if isinstance(grad, IndexedSlices):
            rows = var.sparse_read(grad.indices)
            shrunk = scatter_update(var, grad.indices, rows - decay * rows)
        else:
            shrunk = var.assign_sub(decay * var)
        with control_dependencies([shrunk]):
            return super()._update(grad, var)


@export("contrib.opt.extend_with_decoupled_weight_decay")
def extend_with_decoupled_weight_decay(base_optimizer: type[Optimizer]) -> type:
    return type("OptimizerWithDecoupledWeightDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


@export("contrib.opt.AdamWOptimizer")
class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(weight_decay, learning_rate, beta1, beta2, epsilon, use_locking, name)


@export("contrib.opt.MomentumWOptimizer")
class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(weight_decay, learning_rate, momentum, use_locking, name, use_nesterov)


class OptimizerWrapper(Optimizer):
    """Adds something to the step of another optimizer, which keeps the slots."""

    def __init__(self, opt: Optimizer, name: str) -> None:
        super().__init__(False, name)
        self._optimizer = opt

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self, *args: Any, **kwargs: Any) -> list[str]:
        return self._optimizer.get_slot_names(*args, **kwargs)

    def variables(self) -> list[Any]:
        return self._optimizer.variables()


@export("contrib.opt.MovingAverageOptimizer")
class MovingAverageOptimizer(OptimizerWrapper):
    def __init__(
        self,
        opt: Optimizer,
        average_decay: Any = 0.9999,
        num_updates: Any = None,
        sequential_update: bool = True,
    ) -> None:
        super().__init__(opt, "MovingAverage")
        self._ema = ExponentialMovingAverage(average_decay, num_updates)
        self._sequential_update = sequential_update
        self._partners: dict[Any, Any] = {}

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        step = self._optimizer.apply_gradients(pairs, global_step=global_step, name=name)
        trained = [variable for grad, variable in pairs if grad is not None]
        with control_dependencies([step] if self._sequential_update else []):
            averaging = self._ema.apply(trained)
        for variable in trained:
            average = self._ema.average(variable)
            self._partners.update({variable: average, average: variable})
        return control_flow.group(step, averaging, name="train_with_avg")

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any) -> Any:
        """A Saver that writes each average under its variable's name, and the other way round."""
        from graphkit.v1.saving.saveables import op_list_to_dict
        from graphkit.v1.saving.saver import Saver

        if not self._partners:
            raise RuntimeError(f"Call apply_gradients or minimize before swapping_saver (at {user_line()})")
        chosen = global_variables() if var_list is None else var_list
        named = {
            key: list(item) if isinstance(item, PartitionedVariable) else item
            for key, item in (chosen if isinstance(chosen, dict) else op_list_to_dict(chosen, False)).items()
        }
        swapped = nest.map_structure(lambda variable: self._partners.get(variable, variable), named)
        if missing := sorted(v.op.name for v in set(nest.flatten(swapped)) - set(nest.flatten(named))):
            raise ValueError(f"var_list must also hold {missing}, to swap them (at {user_line()})")
        return Saver(swapped, name=name, **kwargs)


@export("contrib.opt.VariableClippingOptimizer")
class VariableClippingOptimizer(OptimizerWrapper):
    """After each step, limits the norms of some variables along the given axes."""

    def __init__(
        self,
        opt: Optimizer,
        vars_to_clip_dims: Mapping[Any, Sequence[int]],
        max_norm: Any,
        use_locking: bool = False,
        colocate_clip_ops_with_vars: bool = False,
        name: str = "VariableClipping",
    ) -> None:
        super().__init__(opt, name)
        self._axes, self._max_norm = dict(vars_to_clip_dims), max_norm
        self._placed: Callable[[Any], Any] = beside if colocate_clip_ops_with_vars else contextlib.nullcontext

    def _clipped(self, grad: Any, var: Any) -> Tensor:
        axes = self._axes[var]
        with self._placed(var):
            if not isinstance(grad, IndexedSlices) or 0 in axes:
                return var.assign(clip.clip_by_norm(convert_to_tensor(var), self._max_norm, axes))
            rows = clip.clip_by_norm(var.sparse_read(grad.indices), self._max_norm, axes)
            return scatter_update(var, grad.indices, rows)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        with name_scope(name, self._name) as scope:
            step = self._optimizer.apply_gradients(pairs, global_step=global_step)
            with control_dependencies([step]):
                clips = [self._clipped(g, var) for g, var in pairs if g is not None and var in self._axes]
            return control_flow.group(step, *clips, name=scope)
