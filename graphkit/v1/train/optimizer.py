"""The base class of optimizers, with the methods that users' subclasses define and call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphkit.autodiff import backward
from graphkit.eager.graph import EAGER
from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices, convert_to_tensor_or_composite
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import beside, graph_of, init_scope, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import assign_add
from graphkit.v1.state.variables import ResourceVariable, Variable
from graphkit.v1.tensors import control_flow, replicas
from graphkit.v1.tensors.gradients import gradients
from graphkit.v1.train import slots
from graphkit.v1.train.gradient_tape import GradientTape


@export("python.training.optimizer._var_key")
def _var_key(var: Any) -> tuple[Any, str]:
    return var.op.graph, var.op.cell or var.op.name


@export("python.training.optimizer._deduplicate_indexed_slices")
def _deduplicate(values: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    distinct, places = raw.Unique(indices)
    return raw.UnsortedSegmentSum(values, places, raw.Size(distinct)), distinct


def _home(graph: Any) -> Any:
    """Where the variables that are made in a graph live. TensorFlow's code passes None in eager mode."""
    return EAGER if graph is None else graph.eager or graph


def _no_gradients(variables: Sequence[Any], why: str = "") -> ValueError:
    names = [variable.name for variable in variables]
    return ValueError(f"No gradients provided for any variable of {names}. {why} (at {user_line()})")


@export("train.Optimizer")
class Optimizer:
    """The base of the optimizers, whose `minimize` builds a training step.

    A subclass defines `_apply_dense` and `_apply_sparse`, and the other hooks as it needs them.

    Every gradient is computed before any variable changes, so `gate_gradients` changes nothing.
    """

    # A slot makes this class, and not a mix-in before it, the `__base__` of its subclasses.
    __slots__ = ("_layout", "__dict__", "__weakref__")

    GATE_NONE = 0
    GATE_OP = 1
    GATE_GRAPH = 2

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError(f"An optimizer needs a name (at {user_line()})")
        self._use_locking = use_locking
        self._name = name
        self._slots: dict[str, dict[Any, Variable]] = {}
        self._non_slot_dict: dict[Any, Variable] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation:
        """An op that takes one step down `loss`, and adds 1 to `global_step` if that is given.

        It updates all trainable variables by default, and does not run `UPDATE_OPS`.
        """
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        if all(grad is None for grad, _ in pairs):
            variables = [variable for _, variable in pairs]
            raise _no_gradients(
                variables, "" if callable(loss) else backward.explain_missing([loss], variables)
            )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Any]]:
        """A list of `(gradient, variable)`, to change before `apply_gradients`.

        The gradient is None for a variable that `loss` does not depend on.
        """
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"gate_gradients must be GATE_NONE, GATE_OP or GATE_GRAPH (at {user_line()})")
        if callable(loss):
            with GradientTape() as tape:
                if graph_of(()).is_eager:
                    tape.watch(var_list or [])
                loss = loss()
            var_list = tape.watched_variables() if var_list is None else var_list
            if graph_of([loss]).is_eager:
                variables = nest.flatten(var_list)
                return list(zip(tape.gradient(loss, variables, grad_loss), variables))
        elif graph_of([loss]).is_eager:
            raise RuntimeError(f"Under eager execution, `loss` must be a function (at {user_line()})")
        self._assert_valid_dtypes([loss] if grad_loss is None else [loss, grad_loss])
        if var_list is None:
            keys = (GraphKeys.TRAINABLE_VARIABLES, GraphKeys.TRAINABLE_RESOURCE_VARIABLES)
            var_list = [variable for key in keys for variable in loss.graph.get_collection(key)]
        variables = nest.flatten(var_list)
        if not variables:
            raise ValueError(f"No variables to optimize (at {user_line()})")
        pairs = list(zip(gradients(replicas.share_of(loss), variables, grad_loss), variables))
        self._assert_valid_dtypes([variable for grad, variable in pairs if grad is not None])
        return pairs

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        """An op that updates the variables from `(gradient, variable)` pairs, and adds 1 to `global_step` if
        given.

        Pairs whose gradient is None are skipped.
        """
        given = list(grads_and_vars)
        if not given:
            raise ValueError(f"No variables provided (at {user_line()})")
        pairs = [(grad, variable) for grad, variable in given if grad is not None]
        if not pairs:
            raise _no_gradients([variable for _, variable in given])
        variables = [variable for _, variable in pairs]
        for variable in variables:
            if not isinstance(variable, Variable):
                raise UnsupportedError(f"An optimizer updates variables, and {variable!r} is none")
        graph = graph_of([*variables, pairs[0][0]])
        if graph.is_eager:
            self._apply_eagerly(pairs, global_step)
            return None  # type: ignore[return-value]
        with graph.as_default():
            return self._apply_all(pairs, global_step, name)

    def _apply_eagerly(self, pairs: list[tuple[Any, Any]], global_step: Any) -> None:
        self._apply_all(pairs, global_step, None)
        EAGER.calls.end_step()

    def _apply_all(self, pairs: list[tuple[Any, Any]], global_step: Any, name: str | None) -> Operation:
        graph, variables = graph_of(()), [variable for _, variable in pairs]
        with init_scope():
            self._create_slots(variables)
        with name_scope(name, self._name) as scope:
            self._prepare()
            updates = []
            for grad, variable in pairs:
                with beside(variable):
                    updates.append(self._update(grad, variable))
            if global_step is None:
                step = self._finish(updates, scope)
            else:
                with graph.control_dependencies([self._finish(updates, "update")]), beside(global_step):
                    step = assign_add(global_step, 1, name=scope)
        step = step.op if isinstance(step, Tensor) else step
        graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def _update(self, grad: Any, var: Variable) -> Any:
        with name_scope(f"update_{var.op.name}"):
            grad = convert_to_tensor_or_composite(grad)
            resource = isinstance(var, ResourceVariable)
            if isinstance(grad, IndexedSlices):
                if var.constraint is not None:
                    raise RuntimeError(
                        f"'{var.op.name}' has a constraint, so needs a dense gradient (at {user_line()})"
                    )
                if resource:
                    return self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
                return self._apply_sparse_duplicate_indices(grad, var)
            update = (self._resource_apply_dense if resource else self._apply_dense)(grad, var)
            if var.constraint is None:
                return update
            with var.graph.control_dependencies([update]):
                return var.assign(var.constraint(var))

    def get_slot(self, var: Any, name: str) -> Any:
        """The optimizer's state of that name for a variable, such as Adam's "m"; None if there is none."""
        return self._slots.get(name, {}).get(_var_key(var))

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """The optimizer's own variables in the default graph."""
        owned = [
            variable for held in (self._non_slot_dict, *self._slots.values()) for variable in held.values()
        ]
        return sorted(
            (v for v in owned if v.op.graph is _home(graph_of(()))), key=lambda variable: variable.name
        )

    # What subclasses define

    def _create_slots(self, var_list: list[Any]) -> None:
        pass

    def _prepare(self) -> None:
        pass

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _apply_dense")

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _apply_sparse")

    def _resource_apply_dense(self, grad: Tensor, handle: Any) -> Any:
        return self._apply_dense(grad, handle)

    def _resource_apply_sparse(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        return self._apply_sparse(IndexedSlices(grad, indices, raw.Shape(handle)), handle)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        return self._apply_sparse(
            IndexedSlices(*_deduplicate(grad.values, grad.indices), grad.dense_shape), var
        )

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        summed, distinct = _deduplicate(grad, indices)
        return self._resource_apply_sparse(summed, handle, distinct)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return control_flow.group(*update_ops, name=name_scope)

    def _valid_dtypes(self) -> set[dtypes.DType]:
        return {dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64}

    # What subclasses call

    def _assert_valid_dtypes(self, tensors: Iterable[Any]) -> None:
        for tensor in tensors:
            if tensor.dtype.base_dtype not in self._valid_dtypes():
                raise ValueError(
                    f"An optimizer needs floating point values, but '{tensor.name}' is "
                    f"{tensor.dtype.base_dtype.name} (at {user_line()})"
                )

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _slot_dict(self, slot_name: str) -> dict[Any, Variable]:
        return self._slots.setdefault(slot_name, {})

    def _kept_slot(self, var: Any, slot_name: str, make: Callable[..., Variable], *args: Any) -> Variable:
        held, key = self._slot_dict(slot_name), _var_key(var)
        if key not in held:
            held[key] = make(var, *args)
        return held[key]

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> Variable:
        return self._kept_slot(var, slot_name, slots.create_slot, val, op_name)

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Variable:
        return self._kept_slot(
            var, slot_name, slots.create_slot_with_initializer, initializer, shape, dtype, op_name
        )

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Variable:
        return self._kept_slot(var, slot_name, slots.create_zeros_slot, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Variable:
        key = (name, _home(colocate_with.graph))
        if key not in self._non_slot_dict:
            resource = isinstance(colocate_with, ResourceVariable)
            with beside(colocate_with):
                self._non_slot_dict[key] = Variable(initial_value, False, name=name, use_resource=resource)
        return self._non_slot_dict[key]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._non_slot_dict.get((name, _home(graph)))

    def _non_slot_variables(self) -> Iterable[Variable]:
        return self._non_slot_dict.values()
