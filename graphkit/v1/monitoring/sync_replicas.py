"""`SyncReplicasOptimizer` with one worker, which then computes every gradient of an update in turn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, get_default_graph, init_scope, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.data.queue_runners import QueueRunner
from graphkit.v1.data.queues import FIFOQueue
from graphkit.v1.monitoring.protocol import SessionRunHook
from graphkit.v1.state import assignments
from graphkit.v1.state.collections import report_uninitialized_variables
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, control_flow, indexing, segments
from graphkit.v1.train.optimizer import Optimizer


def _zeroed(shape: Any, dtype: Any, name: str) -> Variable:
    with init_scope():
        return Variable(arrays.zeros(shape, dtype), False, [GraphKeys.LOCAL_VARIABLES], name=name)


class _Accumulator:
    """A running mean of gradients. A row of a sparse one counts only the gradients that had it."""

    def __init__(self, gradient: Any, variable: Any) -> None:
        self._is_sparse, dtype = isinstance(gradient, IndexedSlices), variable.dtype.base_dtype
        self._rows = variable.shape[0] if self._is_sparse else None
        total = _zeroed(variable.shape, dtype, "grad_accum")
        count = _zeroed(
            [self._rows, *[1] * (variable.shape.ndims - 1)] if self._is_sparse else [], dtype, "count"
        )
        self.variables = [total, count]
        seen: Tensor | int = 1
        if self._is_sparse:
            ones = arrays.ones_like(gradient.indices, dtype)
            present = segments.unsorted_segment_sum(ones, gradient.indices, self._rows) > 0
            seen = arrays.reshape(arrays.cast(present, dtype), count.shape)
        self._total, self._count = (
            assignments.assign_add(total, gradient),
            assignments.assign_add(count, seen),
        )

    @property
    def added(self) -> list[Tensor]:
        return [self._total, self._count]

    def mean(self) -> Any:
        if not self._is_sparse:
            return self._total / self._count
        rows = indexing.where(self._count > 0)[:, 0]
        values = indexing.gather(self._total, rows) / indexing.gather(self._count, rows)
        return IndexedSlices(values, rows, arrays.shape(self._total))


class _Initializer(SessionRunHook):
    def __init__(self, optimizer: SyncReplicasOptimizer) -> None:
        self._optimizer = optimizer

    def begin(self) -> None:
        self._initializer = self._optimizer.get_init_tokens_op()

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializer)


@export("train.SyncReplicasOptimizer")
class SyncReplicasOptimizer(Optimizer):
    """Every `replicas_to_aggregate` runs of the train op make one update, by the mean of their gradients."""

    def __init__(
        self,
        opt: Optimizer,
        replicas_to_aggregate: int,
        total_num_replicas: int | None = None,
        variable_averages: Any = None,
        variables_to_average: Any = None,
        use_locking: bool = False,
        name: str = "sync_replicas",
    ) -> None:
        super().__init__(use_locking, name)
        if replicas_to_aggregate < 1:
            raise ValueError(f"replicas_to_aggregate cannot be {replicas_to_aggregate} (at {user_line()})")
        self._opt, self._replicas_to_aggregate = opt, replicas_to_aggregate
        self._variable_averages, self._variables_to_average = variable_averages, variables_to_average
        self._gradients_applied = False

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return self._opt.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs, graph = [pair for pair in grads_and_vars if pair[0] is not None], get_default_graph()
        if not pairs or global_step is None:
            raise ValueError(f"SyncReplicasOptimizer needs gradients and a global step (at {user_line()})")
        with name_scope(name, self._name):
            kept: list[Variable] = []
            if self._replicas_to_aggregate == 1:
                step = self._apply(pairs, global_step)
            else:
                step, kept = self._accumulate(pairs, global_step)
            with graph.control_dependencies(None):
                self.chief_init_op = self.local_step_init_op = control_flow.group(
                    [v.initializer for v in kept]
                )
                self.ready_for_local_init_op = report_uninitialized_variables(
                    graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
                )
                # Scripts start this themselves. There are no tokens to hand out, so it has nothing to do.
                tokens = FIFOQueue(1, [dtypes.int32], [()], name="sync_token_q")
                self._chief_queue_runner = QueueRunner(tokens, [tokens.enqueue(0)])
        self._gradients_applied = True
        return step

    def _apply(self, pairs: list[tuple[Any, Any]], global_step: Any) -> Operation:
        step = self._opt.apply_gradients(pairs, global_step)
        if self._variable_averages is None:
            return step
        with get_default_graph().control_dependencies([step]):
            return control_flow.group(self._variable_averages.apply(self._variables_to_average))

    def _accumulate(self, pairs: list[tuple[Any, Any]], global_step: Any) -> tuple[Operation, list[Variable]]:
        accumulators = []
        for gradient, variable in pairs:
            with beside(variable):
                accumulators.append(_Accumulator(gradient, variable))
        runs = _zeroed([], dtypes.int32, "runs")
        kept = [runs, *(variable for accumulator in accumulators for variable in accumulator.variables)]

        def update() -> Operation:
            step = self._apply([(a.mean(), v) for a, (_, v) in zip(accumulators, pairs)], global_step)
            with get_default_graph().control_dependencies([step]):
                return control_flow.group([v.assign(arrays.zeros(v.shape, v.dtype.base_dtype)) for v in kept])

        with get_default_graph().control_dependencies([x for each in accumulators for x in each.added]):
            is_due = assignments.assign_add(runs, 1) >= self._replicas_to_aggregate
        return control_flow.group(control_flow.cond(is_due, update, control_flow.no_op)), kept

    def _require_gradients(self) -> None:
        if not self._gradients_applied:
            raise ValueError(f"Call apply_gradients or minimize first (at {user_line()})")

    def get_chief_queue_runner(self) -> QueueRunner:
        self._require_gradients()
        return self._chief_queue_runner

    def get_init_tokens_op(self, num_tokens: int = -1) -> Operation:
        self._require_gradients()
        return self.chief_init_op

    def make_session_run_hook(self, is_chief: bool, num_tokens: int = -1) -> SessionRunHook:
        return _Initializer(self)

    def get_slot(self, *args: Any, **kwargs: Any) -> Any:
        return self._opt.get_slot(*args, **kwargs)

    def get_slot_names(self, *args: Any, **kwargs: Any) -> list[str]:
        return self._opt.get_slot_names(*args, **kwargs)

    def variables(self) -> list[Variable]:
        return self._opt.variables()
