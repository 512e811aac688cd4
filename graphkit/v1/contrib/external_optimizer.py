"""tf.contrib.opt's bridge to optimizers that run outside the graph, such as SciPy's L-BFGS."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import stacks
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.platform import logging
from graphkit.v1.state.collections import trainable_variables
from graphkit.v1.tensors.gradients import gradients


@export("contrib.opt.ExternalOptimizerInterface")
class ExternalOptimizerInterface:
    """Shows the variables to an outside optimizer as one vector. A subclass defines `_minimize`."""

    def __init__(
        self,
        loss: Tensor,
        var_list: Sequence[Any] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Any, Any] | None = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self._loss, self.optimizer_kwargs = loss, optimizer_kwargs
        self._vars = trainable_variables() if var_list is None else list(var_list)
        self._equalities, self._inequalities = list(equalities or ()), list(inequalities or ())
        self._shapes = [variable.shape.as_list() for variable in self._vars]
        ends = itertools.accumulate((variable.shape.num_elements() for variable in self._vars), initial=0)
        self._packing_slices = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)
        self._packed_var = self._pack(self._vars)
        self._packed_loss_grad = self._packed_gradient(loss)
        self._packed_equality_grads = list(map(self._packed_gradient, self._equalities))
        self._packed_inequality_grads = list(map(self._packed_gradient, self._inequalities))
        self._update_placeholders = [
            raw.Placeholder(dtype=variable.dtype.base_dtype, shape=variable.shape.plain)
            for variable in self._vars
        ]
        self._var_updates = [v.assign(new) for v, new in zip(self._vars, self._update_placeholders)]

    def _bounds(self, by_variable: Mapping[Any, Any]) -> list[tuple[float, float]]:
        bounds: list[Any] = []
        for variable, shape in zip(self._vars, self._shapes):
            limits = by_variable.get(variable, (-np.inf, np.inf))
            bounds += zip(*(np.broadcast_to(limit, shape).flat for limit in limits))
        return bounds

    @classmethod
    def _pack(cls, tensors: Sequence[Any]) -> Tensor:
        flat = [raw.Reshape(tensor, [-1]) for tensor in tensors]
        return flat[0] if len(flat) == 1 else raw.ConcatV2(*flat, 0)

    def _packed_gradient(self, y: Tensor) -> Tensor:
        pairs = zip(gradients(y, self._vars), self._vars)
        return self._pack([zeros_like(convert_to_tensor(x)) if grad is None else grad for grad, x in pairs])

    def _unpack(self, packed: np.ndarray) -> list[np.ndarray]:
        return [packed[where].reshape(shape) for where, shape in zip(self._packing_slices, self._shapes)]

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[..., Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Optimize now, into the variables. `loss_callback` gets the values of `fetches` at each trial."""
        session = session or stacks.session_for(self._loss.graph, None)

        def run(tensors: Any, packed: np.ndarray) -> Any:
            return session.run(tensors, {**dict(zip(self._vars, self._unpack(packed))), **(feed_dict or {})})

        def loss_and_gradient(packed: np.ndarray) -> list[Any]:
            *found, extras = run([self._loss, self._packed_loss_grad, list(fetches or ())], packed)
            if loss_callback is not None:
                loss_callback(*extras)
            return found

        def functions(tensors: Sequence[Tensor]) -> list[Callable[..., Any]]:
            return [lambda packed, tensor=tensor: run([tensor], packed) for tensor in tensors]

        best = self._minimize(
            initial_val=session.run(self._packed_var),
            loss_grad_func=loss_and_gradient,
            equality_funcs=functions(self._equalities),
            equality_grad_funcs=functions(self._packed_equality_grads),
            inequality_funcs=functions(self._inequalities),
            inequality_grad_funcs=functions(self._packed_inequality_grads),
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda packed: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        session.run(self._var_updates, dict(zip(self._update_placeholders, self._unpack(best))), **run_kwargs)

    def _minimize(self, **problem: Any) -> np.ndarray:
        raise NotImplementedError(f"{type(self).__name__} must define _minimize")


@export("contrib.opt.ScipyOptimizerInterface")
class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Further keywords, such as `method` and `options`, go to `scipy.optimize.minimize`."""

    _DEFAULT_METHOD = "L-BFGS-B"

    def _minimize(self, **problem: Any) -> np.ndarray:
        import scipy.optimize

        def objective(packed: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = problem["loss_grad_func"](packed)
            return np.asarray(loss).item(), gradient.astype(np.float64)

        def in_doubles(function: Callable[..., Any]) -> Callable[..., np.ndarray]:
            return lambda packed: np.asarray(function(packed)[0], np.float64)

        constraints = [
            {"type": kind, "fun": in_doubles(value), "jac": in_doubles(grad)}
            for kind, key in (("eq", "equality"), ("ineq", "inequality"))
            for value, grad in zip(problem[f"{key}_funcs"], problem[f"{key}_grad_funcs"])
        ]
        own = {
            "jac": True,
            "callback": problem["step_callback"],
            "constraints": constraints,
            "bounds": problem["packed_bounds"],
        }
        if clashes := sorted(own.keys() & problem["optimizer_kwargs"].keys()):
            raise ValueError(
                f"{clashes} cannot be passed on to SciPy: use var_to_bounds, equalities, inequalities "
                f"and step_callback (at {user_line()})"
            )
        options = {"method": self._DEFAULT_METHOD, **own, **problem["optimizer_kwargs"]}
        result = scipy.optimize.minimize(objective, problem["initial_val"].astype(np.float64), **options)
        logging.info("Optimization ended at a loss of %f: %s", result.fun, result.message)
        return result.x
