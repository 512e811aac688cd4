"""The optimizers of tf.train. Their private attributes have TensorFlow's names, as subclasses use them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, get_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import scatter_sub
from graphkit.v1.train import formulas, slots
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.optimizer import Optimizer
from graphkit.v1.train.traced_updates import apply_traced
from graphkit.v1.train.training_ops import scalar


def _require(ok: bool, requirement: str, value: Any) -> None:
    if not ok:
        raise ValueError(f"{requirement}, but is {value} (at {user_line()})")


if TYPE_CHECKING:
    _MixedInto = Optimizer
else:
    _MixedInto = object


class FormulaSteps(_MixedInto):
    """The methods of an optimizer that a formula and the first values of its slots describe.

    It is a mix-in because libraries check that the `__base__` of each optimizer is `Optimizer`.
    """

    _suffix = "_tensor"  # `_prepare` keeps the tensor of the setting `_x` as `_x_tensor`.
    _moves_every_row = False  # A sparse gradient is treated as a dense one.

    def __init__(self, use_locking: bool, name: str, first_values: dict[str, Any], **settings: Any) -> None:
        super().__init__(use_locking, name)
        self._first_values = first_values
        self._settings = list(settings)
        self._slot_op_names: dict[str, str | None] = {}
        self._formulas: dict[Any, Formula] = {}
        for key, value in settings.items():
            setattr(self, f"_{key}", value)
            setattr(self, f"_{key}{self._suffix}", None)

    def _formula(self, *scalars: Tensor) -> Formula:
        """The formula, given `_scalars()` in the variable's dtype."""
        raise NotImplementedError

    def _scalars(self) -> dict[str, Any]:
        return {key: getattr(self, f"_{key}{self._suffix}") for key in self._settings}

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            for slot, value in self._first_values.items():
                self._kept_slot(
                    var, slot, slots.create_filled_slot, value, self._slot_op_names.get(slot) or self._name
                )

    def _prepare(self) -> None:
        self._formulas.clear()
        for key in self._settings:
            value = self._call_if_callable(getattr(self, f"_{key}"))
            tensor = convert_to_tensor(value, name="learning_rate" if key == "lr" else key)
            setattr(self, f"_{key}{self._suffix}", tensor)

    def _apply_eagerly(self, pairs: list[tuple[Any, Any]], global_step: Any) -> None:
        """A subclass or a constraint may do anything in Python, so those are called in every step."""
        if type(self).__module__ != __name__ or any(var.constraint for _, var in pairs):
            return super()._apply_eagerly(pairs, global_step)
        given = {f"_{key}": getattr(self, f"_{key}") for key in self._settings}

        def build(pairs: list[tuple[Any, Any]], settings: list[Tensor]) -> Any:
            vars(self).update(zip(given, settings))
            try:
                return self._apply_all(pairs, global_step, None)
            finally:
                vars(self).update(given)

        settings = [convert_to_tensor(self._call_if_callable(value)) for value in given.values()]
        return apply_traced(self, pairs, settings, global_step, build)

    def _shared_formula(self, var: Any) -> Formula:
        """One formula serves all variables of a dtype, unless a subclass changes something between them."""
        scalars, blocks = self._scalars(), var.graph.blocks
        key = (var.dtype, blocks.region, blocks.controls, *scalars.values())
        if key not in self._formulas:
            self._formulas[key] = self._formula(
                *(scalar(value, var, label) for label, value in scalars.items())
            )
        return self._formulas[key]

    def _slots_of(self, var: Any) -> list[Any]:
        return [self.get_slot(var, slot) for slot in self._first_values]

    def _dense_step(self, grad: Tensor, var: Any) -> Any:
        return formulas.apply_dense(self._shared_formula(var), grad, var, *self._slots_of(var))

    def _sparse_step(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        if self._moves_every_row:
            return self._dense_step(formulas.densified(grad, indices, var), var)
        return formulas.apply_sparse(self._shared_formula(var), grad, indices, var, *self._slots_of(var))

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._dense_step(grad, var)

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        return self._sparse_step(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        return self._sparse_step(grad, handle, indices)

    # `_sparse_step` copes with repeated rows. Only a subclass's own method needs them made distinct.

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        if type(self)._apply_sparse is FormulaSteps._apply_sparse:
            return self._apply_sparse(grad, var)
        return super()._apply_sparse_duplicate_indices(grad, var)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        if type(self)._resource_apply_sparse is FormulaSteps._resource_apply_sparse:
            return self._resource_apply_sparse(grad, handle, indices)
        return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices)


@export("train.GradientDescentOptimizer")
class GradientDescentOptimizer(FormulaSteps, Optimizer):
    """Plain gradient descent: subtracts `learning_rate` times the gradient from each variable."""

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name, {}, learning_rate=learning_rate)

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.gradient_descent(*scalars)

    def _sparse_step(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        """The step is linear, so repeated rows need no summing."""
        formula = self._shared_formula(var)
        with var.graph.unit("update"):
            return scatter_sub(var, indices, *formula.step(convert_to_tensor(grad), None))


@export("train.MomentumOptimizer")
class MomentumOptimizer(FormulaSteps, Optimizer):
    """Gradient descent along `accumulator = momentum * accumulator + gradient`, or by Nesterov's rule."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name, {"momentum": 0}, learning_rate=learning_rate, momentum=momentum)
        self._use_nesterov = use_nesterov

    def _formula(self, *scalars: Tensor) -> Formula:
        lr, momentum = scalars
        return formulas.momentum(lr, momentum, self._use_nesterov)


@export("train.AdagradOptimizer")
class AdagradOptimizer(FormulaSteps, Optimizer):
    """Adagrad: divides each gradient by the root of the sum of its squares so far, so that its rate falls."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        start = self._initial_accumulator_value = initial_accumulator_value
        _require(start > 0, "initial_accumulator_value must be positive", start)
        super().__init__(use_locking, name, {"accumulator": start}, learning_rate=learning_rate)

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.adagrad(scalars[0])


@export("train.AdadeltaOptimizer")
class AdadeltaOptimizer(FormulaSteps, Optimizer):
    """Adadelta: scales steps by running averages of squared gradients and updates.

    The default rate is 0.001, where the paper's is 1.
    """

    _suffix = "_t"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(
            use_locking, name, {"accum": 0, "accum_update": 0}, lr=learning_rate, rho=rho, epsilon=epsilon
        )

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.adadelta(*scalars)


@export("train.RMSPropOptimizer")
class RMSPropOptimizer(FormulaSteps, Optimizer):
    """RMSProp: divides each gradient by the root of a running average of its square.

    That average starts at 1.
    """

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        first_values = {"rms": 1, "mg": 0, "momentum": 0} if centered else {"rms": 1, "momentum": 0}
        settings = {"learning_rate": learning_rate, "decay": decay, "momentum": momentum, "epsilon": epsilon}
        super().__init__(use_locking, name, first_values, **settings)
        self._centered = centered

    def _slots_of(self, var: Any) -> list[Any]:
        square, *mean, velocity = super()._slots_of(var)
        return [*mean, square, velocity]

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.rms_prop(*scalars)


@export("train.AdamOptimizer")
class AdamOptimizer(FormulaSteps, Optimizer):
    """Adam: steps by running averages of the gradients and of their squares.

    The averages are variables, which must be initialized after `minimize`.
    """

    _suffix = "_t"
    _moves_every_row = True
    _powers: tuple[str, ...] = ("beta1", "beta2")  # The settings whose running powers are variables.

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(
            use_locking, name, {"m": 0, "v": 0}, lr=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon
        )

    def _beta_powers(self) -> tuple[Any, ...]:
        return tuple(self._get_non_slot_variable(f"{key}_power", get_default_graph()) for key in self._powers)

    def _get_beta_accumulators(self) -> Any:
        return self._beta_powers()

    def _create_slots(self, var_list: list[Any]) -> None:
        first = min(var_list, key=lambda var: var.name)
        for key in self._powers:
            self._create_non_slot_variable(getattr(self, f"_{key}"), f"{key}_power", first)
        super()._create_slots(var_list)

    def _scalars(self) -> dict[str, Any]:
        powers = {f"{key}_power": power for key, power in zip(self._powers, self._beta_powers())}
        return {**powers, **super()._scalars()}

    def _formula(self, *scalars: Any) -> Formula:
        return formulas.adam(*scalars)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        with get_default_graph().control_dependencies(update_ops), beside(self._beta_powers()[0]):
            advanced = [
                power.assign(power * getattr(self, f"_{key}_t"))
                for key, power in zip(self._powers, self._beta_powers())
            ]
        return super()._finish(advanced, name_scope)


def _strengths(l1: Any, l2: Any) -> dict[str, Any]:
    return {"l1_regularization_strength": l1, "l2_regularization_strength": l2}


@export("train.FtrlOptimizer")
class FtrlOptimizer(FormulaSteps, Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        strengths = _strengths(l1_regularization_strength, l2_regularization_strength)
        shrinkage = {"l2_shrinkage_regularization_strength": l2_shrinkage_regularization_strength}
        for key, value in {
            "initial_accumulator_value": initial_accumulator_value,
            **strengths,
            **shrinkage,
        }.items():
            _require(value >= 0, f"{key} must not be negative", value)
        _require(learning_rate_power <= 0, "learning_rate_power must not be positive", learning_rate_power)
        super().__init__(
            use_locking,
            name,
            {"accum": initial_accumulator_value, "linear": 0},
            learning_rate=learning_rate,
            **strengths,
            learning_rate_power=learning_rate_power,
            **(shrinkage if l2_shrinkage_regularization_strength else {}),
        )
        self._slot_op_names = {"accum": accum_name, "linear": linear_name}

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.ftrl(*scalars)


@export("train.ProximalGradientDescentOptimizer")
class ProximalGradientDescentOptimizer(FormulaSteps, Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        strengths = _strengths(l1_regularization_strength, l2_regularization_strength)
        super().__init__(use_locking, name, {}, learning_rate=learning_rate, **strengths)

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.proximal_gradient_descent(*scalars)


@export("train.ProximalAdagradOptimizer")
class ProximalAdagradOptimizer(FormulaSteps, Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        start = initial_accumulator_value
        _require(start > 0, "initial_accumulator_value must be positive", start)
        strengths = _strengths(l1_regularization_strength, l2_regularization_strength)
        super().__init__(use_locking, name, {"accumulator": start}, learning_rate=learning_rate, **strengths)

    def _formula(self, *scalars: Tensor) -> Formula:
        return formulas.proximal_adagrad(*scalars)


@export("train.AdagradDAOptimizer")
class AdagradDAOptimizer(FormulaSteps, Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        start = initial_gradient_squared_accumulator_value
        _require(start > 0, "initial_gradient_squared_accumulator_value must be positive", start)
        first_values = {"gradient_accumulator": 0, "gradient_squared_accumulator": start}
        strengths = _strengths(l1_regularization_strength, l2_regularization_strength)
        super().__init__(
            use_locking, name, first_values, learning_rate=learning_rate, **strengths, global_step=global_step
        )

    def _formula(self, *scalars: Tensor) -> Formula:
        lr, l1, l2, steps_done = scalars
        return formulas.adagrad_da(lr, l1, l2, steps_done + 1)
