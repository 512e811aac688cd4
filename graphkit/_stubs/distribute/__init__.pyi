# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental)
from graphkit.v1.monitoring.replica_inputs import (InputContext as InputContext,
    InputReplicationMode as InputReplicationMode)
from graphkit.v1.monitoring.strategies import (CrossDeviceOps as CrossDeviceOps,
    HierarchicalCopyAllReduce as HierarchicalCopyAllReduce, MirroredStrategy as MirroredStrategy,
    NcclAllReduce as NcclAllReduce, OneDeviceStrategy as OneDeviceStrategy, ReduceOp as ReduceOp,
    ReductionToOneDevice as ReductionToOneDevice, ReplicaContext as ReplicaContext, Strategy as Strategy,
    StrategyExtended as StrategyExtended, experimental_set_strategy as experimental_set_strategy,
    get_loss_reduction as get_loss_reduction, get_replica_context as get_replica_context,
    get_strategy as get_strategy, has_strategy as has_strategy,
    in_cross_replica_context as in_cross_replica_context)
__all__ = ['CrossDeviceOps', 'HierarchicalCopyAllReduce', 'InputContext', 'InputReplicationMode',
    'MirroredStrategy', 'NcclAllReduce', 'OneDeviceStrategy', 'ReduceOp', 'ReductionToOneDevice',
    'ReplicaContext', 'Strategy', 'StrategyExtended', 'experimental', 'experimental_set_strategy',
    'get_loss_reduction', 'get_replica_context', 'get_strategy', 'has_strategy', 'in_cross_replica_context']
