"""`tf.distribute` in one process. A strategy builds one graph, which runs on the data-parallel path."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphkit.graph import nest, stacks
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.devices import DeviceSpec
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import beside, get_default_graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.runtime import devices as machine
from graphkit.v1.api import export, export_value
from graphkit.v1.data.dataset import Dataset
from graphkit.v1.monitoring.replica_inputs import (
    InputContext,
    InputReplicationMode,
    ReplicaDataset,
    ReplicaIterator,
    require_a_graph_for,
)
from graphkit.v1.tensors import arrays, control_flow, reductions, replicas


@export("distribute.ReduceOp")
class ReduceOp(enum.Enum):
    SUM = "SUM"
    MEAN = "MEAN"


def _reduce_op(value: Any) -> ReduceOp:
    return value if isinstance(value, ReduceOp) else ReduceOp(getattr(value, "name", value).upper())


@export("distribute.CrossDeviceOps")
class CrossDeviceOps:
    """Hints for how devices exchange gradients. XLA decides that by itself."""


@export("distribute.ReductionToOneDevice")
class ReductionToOneDevice(CrossDeviceOps):
    def __init__(self, reduce_to_device: Any = None, accumulation_fn: Any = None) -> None:
        if accumulation_fn is not None:
            raise UnsupportedError("XLA adds up the replicas' gradients, so accumulation_fn cannot be given")


@export("distribute.NcclAllReduce")
class NcclAllReduce(CrossDeviceOps):
    def __init__(self, num_packs: int = 1) -> None:
        if num_packs < 0:
            raise ValueError(f"num_packs cannot be {num_packs} (at {user_line()})")


@export("distribute.HierarchicalCopyAllReduce")
class HierarchicalCopyAllReduce(NcclAllReduce):
    pass


@export("contrib.distribute.AllReduceCrossDeviceOps")
class AllReduceCrossDeviceOps(NcclAllReduce):
    def __init__(
        self,
        all_reduce_alg: str = "nccl",
        num_packs: int = 1,
        agg_small_grads_max_bytes: int = 0,
        agg_small_grads_max_group: int = 10,
    ) -> None:
        super().__init__(num_packs)


class _Mode(NamedTuple):
    strategy: Strategy
    replica_context: ReplicaContext | None  # None across the replicas.


_modes = stacks.DefaultStack()


@export("distribute.ReplicaContext")
class ReplicaContext:
    def __init__(self, strategy: Strategy, replica_id_in_sync_group: int) -> None:
        self.strategy, self.num_replicas_in_sync = strategy, strategy.num_replicas_in_sync
        self._replica_id = replica_id_in_sync_group

    @property
    def replica_id_in_sync_group(self) -> Tensor:
        self.strategy._require_one_replica("replica_id_in_sync_group")
        return convert_to_tensor(self._replica_id)

    @property
    def devices(self) -> tuple[str, ...]:
        return self.strategy.extended.worker_devices[:1]

    def merge_call(self, merge_fn: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        with _modes.holding(_Mode(self.strategy, None)), replicas.building.holding(None):
            return merge_fn(self.strategy, *args, **(kwargs or {}))

    def all_reduce(self, reduce_op: Any, value: Any) -> Any:
        return self.strategy.reduce(reduce_op, value)


@export("distribute.StrategyExtended", "compat.v2.distribute.StrategyExtended")
class StrategyExtended:
    experimental_between_graph = experimental_require_static_shapes = False
    experimental_should_init = should_checkpoint = should_save_summary = True

    def __init__(self, container_strategy: Strategy) -> None:
        self._strategy = container_strategy
        self.worker_devices = self.parameter_devices = container_strategy._devices

    def call_for_each_replica(self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        return self._strategy.experimental_run_v2(fn, args, kwargs)

    def reduce_to(self, reduce_op: Any, value: Any, destinations: Any) -> Any:
        return self._strategy.reduce(reduce_op, value)

    def batch_reduce_to(self, reduce_op: Any, value_destination_pairs: Any) -> list[Any]:
        return [self._strategy.reduce(reduce_op, value) for value, _ in value_destination_pairs]

    def update(
        self, var: Any, fn: Callable[..., Any], args: Any = (), kwargs: Any = None, group: bool = True
    ) -> Any:
        result = fn(var, *args, **(kwargs or {}))
        return result if group else nest.map_structure(lambda x: (x,), result)

    def colocate_vars_with(self, colocate_with_variable: Any) -> contextlib.AbstractContextManager[None]:
        return beside(colocate_with_variable)

    def read_var(self, v: Any) -> Tensor:
        return arrays.identity(v)

    def value_container(self, value: Any) -> Any:
        return value


@export("distribute.Strategy", "compat.v2.distribute.Strategy")
class Strategy:
    """One replica for each device that it names, whether or not the machine has as many."""

    _batches_are_global = True  # For Keras and `make_dataset_iterator`.
    _device: str | None = None

    def __init__(self, extended: Any) -> None:
        raise UnsupportedError("A strategy of your own cannot run; use tf.distribute.MirroredStrategy")

    def _set_devices(self, devices: Sequence[str]) -> None:
        specs = [DeviceSpec.from_string(device) for device in devices]
        self._devices = tuple(
            f"/job:localhost/replica:0/task:0/device:{spec.device_type or 'CPU'}:{spec.device_index or 0}"
            for spec in specs
        )
        if any(spec.job not in (None, "localhost") for spec in specs):
            raise UnsupportedError("A strategy runs in one process; for several hosts see docs/devices.md")
        if not specs or len(set(self._devices)) < len(specs):
            raise ValueError(f"A strategy needs distinct devices, not {list(devices)} (at {user_line()})")
        self.num_replicas_in_sync, self.extended = len(specs), StrategyExtended(self)
        self._batches: set[Operation] = set()

    def _require_one_replica(self, what: str) -> None:
        if self.num_replicas_in_sync > 1:
            raise UnsupportedError(
                f"The replicas share one graph over their joined batch, so {what} has no value"
            )

    @contextlib.contextmanager
    def scope(self) -> Iterator[Strategy]:
        if get_strategy() not in (self, _default):
            raise RuntimeError(f"The scope of another strategy is still open (at {user_line()})")
        placed = get_default_graph().device(self._device) if self._device else contextlib.nullcontext()
        with _modes.holding(_Mode(self, None)), placed:
            yield self

    @contextlib.contextmanager
    def _replicas(self, is_estimator: bool = False) -> Iterator[replicas.Replicas]:
        every = replicas.Replicas(self.num_replicas_in_sync, self._batches, is_estimator)
        with self.scope(), _modes.holding(_Mode(self, ReplicaContext(self, 0))):
            with replicas.building.holding(every):
                yield every

    # Input

    def _distributed(self, dataset: Any, is_global: bool) -> ReplicaDataset:
        count = self.num_replicas_in_sync
        return ReplicaDataset(dataset, 1 if is_global else count, count, self._batches)

    def experimental_distribute_dataset(self, dataset: Any) -> ReplicaDataset:
        return self._distributed(dataset, is_global=True)

    def experimental_distribute_datasets_from_function(
        self, dataset_fn: Callable[..., Any]
    ) -> ReplicaDataset:
        return self._distributed(dataset_fn(InputContext(1, 0, self.num_replicas_in_sync)), is_global=False)

    def make_dataset_iterator(self, dataset: Any) -> ReplicaIterator:
        return self._distributed(dataset, self._batches_are_global).make_initializable_iterator()

    def make_input_fn_iterator(
        self, input_fn: Callable[..., Any], replication_mode: Any = InputReplicationMode.PER_WORKER
    ) -> ReplicaIterator:
        InputReplicationMode(replication_mode)
        return self.experimental_distribute_datasets_from_function(input_fn).make_initializable_iterator()

    def experimental_make_numpy_dataset(self, numpy_input: Any, session: Any = None) -> Any:
        return Dataset.from_tensor_slices(numpy_input)

    # Steps

    def experimental_run_v2(self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        require_a_graph_for(self.num_replicas_in_sync)
        with self._replicas():
            return fn(*args, **(kwargs or {}))

    def experimental_run(self, fn: Callable[..., Any], input_iterator: Any = None) -> Any:
        return self.experimental_run_v2(fn, () if input_iterator is None else (input_iterator.get_next(),))

    def _of_each(self, value: Any) -> list[Any]:
        """Each replica's part of a value. Of a scalar, each has an equal share of the total."""
        count = self.num_replicas_in_sync
        every = replicas.Replicas(count, self._batches)
        if count == 1 or not isinstance(value, Tensor) or not every.varies(value):
            return [value] * count
        if value.spec.shape == () and value.dtype.is_floating:
            return [every.total(value) / count] * count
        if not value.spec.shape or value.spec.shape[0] is not None:
            self._require_one_replica(f"one replica's {value.name}")
        size = -(-arrays.shape(value)[0] // count)
        return [value[i * size : (i + 1) * size] for i in range(count)]

    def reduce(self, reduce_op: Any, value: Any, axis: int | None = None) -> Any:
        is_mean, count = _reduce_op(reduce_op) is ReduceOp.MEAN, self.num_replicas_in_sync
        if nest.is_nested(value):
            return nest.map_structure(lambda part: self.reduce(reduce_op, part, axis), value)
        if axis is None and count == 1:
            return value
        value, every = convert_to_tensor(value), replicas.Replicas(count, self._batches)
        if axis is not None:
            result = (reductions.reduce_mean if is_mean else reductions.reduce_sum)(value, axis)
            if axis in (0, -(value.spec.rank or 0)) and every.varies(value):
                return result
            value = result
        total = every.total(value) if value.spec.shape == () else sum(self._of_each(value))
        return total / count if is_mean else total

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        parts = [self._of_each(leaf) for leaf in nest.flatten(value)]
        return tuple(nest.pack_sequence_as(value, list(leaves)) for leaves in zip(*parts))

    unwrap = experimental_local_results

    def group(self, value: Any, name: str | None = None) -> Operation:
        return control_flow.group(value, name=name)

    def colocate_vars_with(self, colocate_with_variable: Any) -> contextlib.AbstractContextManager[None]:
        return self.extended.colocate_vars_with(colocate_with_variable)

    def configure(
        self,
        session_config: Any = None,
        cluster_spec: Any = None,
        task_type: str | None = None,
        task_id: int | None = None,
    ) -> None:
        if cluster_spec:
            raise UnsupportedError("A strategy runs in one process; for several hosts see docs/devices.md")

    def update_config_proto(self, config_proto: Any) -> Any:
        return type(config_proto).FromString(config_proto.SerializeToString())

    def __deepcopy__(self, memo: Mapping[int, Any]) -> Strategy:
        return self


@export("distribute.OneDeviceStrategy", "compat.v2.distribute.OneDeviceStrategy")
class OneDeviceStrategy(Strategy):
    def __init__(self, device: str) -> None:
        self._set_devices([device])
        self._device = device


@export("distribute.MirroredStrategy", "compat.v2.distribute.MirroredStrategy")
class MirroredStrategy(Strategy):
    def __init__(self, devices: Sequence[str] | None = None, cross_device_ops: Any = None) -> None:
        self._set_devices(machine.replica_names() if devices is None else devices)
        if devices is not None and len(devices) == 1:
            self._device = devices[0]
        else:
            machine.share_batches([DeviceSpec.from_string(name) for name in self._devices])


@export("contrib.distribute.MirroredStrategy")
class ContribMirroredStrategy(MirroredStrategy):
    _batches_are_global = False

    def __init__(
        self,
        devices: Sequence[str] | None = None,
        num_gpus: int | None = None,
        num_gpus_per_worker: int | None = None,
        cross_device_ops: Any = None,
        auto_shard_dataset: bool = False,
        cross_tower_ops: Any = None,
    ) -> None:
        if sum(given is not None for given in (devices, num_gpus, num_gpus_per_worker)) > 1:
            raise ValueError(f"Give one of devices, num_gpus and num_gpus_per_worker (at {user_line()})")
        if (count := num_gpus_per_worker if num_gpus is None else num_gpus) is not None:
            devices = [f"/device:GPU:{i}" for i in range(count)] or ["/device:CPU:0"]
        super().__init__(devices)


@export("distribute.experimental.CentralStorageStrategy")
class CentralStorageStrategy(MirroredStrategy):
    """Where the variables are kept changes no result."""

    def __init__(self, compute_devices: Sequence[str] | None = None, parameter_device: Any = None) -> None:
        super().__init__(compute_devices)


_default = OneDeviceStrategy("")
_outside = _Mode(_default, ReplicaContext(_default, 0))


@export("distribute.get_strategy")
def get_strategy() -> Strategy:
    return (_modes.top() or _outside).strategy


@export("distribute.has_strategy")
def has_strategy() -> bool:
    return get_strategy() is not _default


@export("distribute.get_replica_context")
def get_replica_context() -> ReplicaContext | None:
    return (_modes.top() or _outside).replica_context


@export("distribute.in_cross_replica_context")
def in_cross_replica_context() -> bool:
    return get_replica_context() is None


@export("contrib.distribute.get_cross_replica_context")
def get_cross_replica_context() -> Strategy | None:
    return get_strategy() if in_cross_replica_context() else None


@export("distribute.experimental_set_strategy")
def experimental_set_strategy(strategy: Strategy | None) -> None:
    _modes.stack[:] = [] if strategy is None else [_Mode(strategy, None)]


@export("distribute.get_loss_reduction")
def get_loss_reduction() -> ReduceOp:
    every = replicas.current()
    return ReduceOp.MEAN if every and every.averages else ReduceOp.SUM


export_value("compat.v2.distribute.experimental.CentralStorageStrategy", CentralStorageStrategy)
