"""What the built-in optimizers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.keras.optimizers.base import Optimizer
from graphkit.v1.layers import config
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, segments
from graphkit.v1.train import formulas, schedules
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.traced_updates import apply_traced


def _is_built_in(value: Any) -> bool:
    return type(value).__module__.startswith("graphkit.")


def _is_settled(hyper: Any) -> bool:
    """A number is yet to become a variable."""
    return isinstance(hyper, (Variable, Tensor)) or callable(hyper)


class ByFormula(Optimizer):
    """An optimizer that is some slots and a `Formula`."""

    _slot_order: tuple[str, ...] = ()  # As they are made, and so saved.
    _formula_slots: tuple[str, ...] = ()  # As the formula takes them, if that differs.
    _sparse_moves = "rows"
    """What a sparse gradient changes: its "rows" alone, those rows and whole "slots", or "all"."""

    def __init__(self, name: str, options: dict[str, Any], learning_rate: Any, **hypers: Any) -> None:
        super().__init__(name, **options)
        self._set_hyper("learning_rate", options.get("lr", learning_rate))
        for key, value in {"decay": self._initial_decay, **hypers}.items():
            self._set_hyper(key, value)
        self._setting_names: list[str] = []

    def _settings(self, **settings: Any) -> None:
        """Keep settings that are fixed when a step is built."""
        if "epsilon" in settings:
            settings["epsilon"] = settings["epsilon"] or config.epsilon()
        vars(self).update(settings)
        self._setting_names = list(settings)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **{key: self._serialize_hyperparameter(key) for key in self._hyper},
            **{key: getattr(self, key) for key in self._setting_names},
        }

    def _create_slots(self, var_list: list[Any]) -> None:
        for name in self._slot_order:
            for var in var_list:
                self.add_slot(var, name)

    def _apply_eagerly(self, pairs: list[tuple[Any, Any]]) -> None:
        """A subclass or a constraint may do anything in Python, so those are called in every step."""
        if not (pairs and _is_built_in(self)) or any(var.constraint for _, var in pairs):
            return super()._apply_eagerly(pairs)
        if self._iterations is None or not all(map(_is_settled, self._hyper.values())):
            self._make_weights([var for _, var in pairs])
        hypers, given = self._hyper, {}
        for key, value in hypers.items():
            if isinstance(value, schedules.LearningRateSchedule):
                if not _is_built_in(value):
                    given[key] = convert_to_tensor(value(arrays.cast(self.iterations, pairs[0][1].dtype)))
            elif not isinstance(value, Variable):
                given[key] = convert_to_tensor(value() if callable(value) else value)

        def build(pairs: list[tuple[Any, Any]], settings: list[Tensor]) -> Any:
            self._hyper = {**hypers, **dict(zip(given, settings))}
            try:
                return self._apply_all(pairs, None)
            finally:
                self._hyper = hypers

        fixed = [None if key in given else value for key, value in hypers.items()]
        rest = *fixed, *[getattr(self, key) for key in self._setting_names]
        return apply_traced(self, pairs, list(given.values()), rest, build)

    def _formula(self, rate: Tensor) -> Formula:
        raise NotImplementedError(f"{type(self).__name__} must define _formula")

    def _scalars(self, rate: Tensor, *names: str) -> list[Tensor]:
        """Hyperparameters and settings, in the rate's dtype."""
        return [
            self._get_hyper(name, rate.dtype)
            if name in self._hyper
            else convert_to_tensor(getattr(self, name), rate.dtype)
            for name in names
        ]

    def _step_number(self, rate: Tensor) -> Tensor:
        return arrays.cast(self.iterations + 1, rate.dtype)

    def _prepare_local(self, var_device: Any, var_dtype: Any, apply_state: Any) -> None:
        super()._prepare_local(var_device, var_dtype, apply_state)
        shared = apply_state[var_device, var_dtype]
        shared["formula"] = self._formula(shared["lr_t"])

    def _operands(self, var: Any, apply_state: Any) -> tuple[Formula, list[Any]]:
        key = var.device, var.dtype.base_dtype
        shared = (apply_state or {}).get(key) or self._fallback_apply_state(*key)
        return shared["formula"], [
            self.get_slot(var, name) for name in self._formula_slots or self._slot_order
        ]

    def _resource_apply_dense(self, grad: Any, var: Any, apply_state: Any = None) -> Any:
        formula, slots = self._operands(var, apply_state)
        return formulas.apply_dense(formula, grad, var, *slots)

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        formula, slots = self._operands(var, apply_state)
        if self._sparse_moves == "rows":
            return formulas.apply_sparse(formula, grad, indices, var, *slots)
        if self._sparse_moves == "slots":
            formula = _only_rows(formula, indices, var)
        return formulas.apply_dense(formula, formulas.densified(grad, indices, var), var, *slots)

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Any, handle: Any, indices: Any, **kwargs: Any
    ) -> Any:
        if type(self)._resource_apply_sparse is not ByFormula._resource_apply_sparse:
            return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices, **kwargs)
        return self._resource_apply_sparse(grad, handle, indices, **kwargs)  # It sums repeated rows itself.


def _only_rows(formula: Formula, indices: Any, var: Any) -> Formula:
    """A formula that moves the variable's rows at `indices` and no others."""
    rows, *rest = var.shape.as_list()
    uses = segments.unsorted_segment_sum(arrays.ones_like(indices), indices, rows)
    touched = arrays.reshape(arrays.cast(uses > 0, var.dtype.base_dtype), [rows] + [1] * len(rest))

    def step(*operands: Tensor) -> Sequence[Tensor]:
        change, *slots = formula.step(*operands)
        return change * touched, *slots

    return Formula(step)
