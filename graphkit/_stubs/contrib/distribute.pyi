# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.monitoring.strategies import (AllReduceCrossDeviceOps as AllReduceCrossDeviceOps,
    CrossDeviceOps as CrossDeviceOps, Strategy as DistributionStrategy,
    ContribMirroredStrategy as MirroredStrategy, OneDeviceStrategy as OneDeviceStrategy,
    ReplicaContext as ReplicaContext, get_cross_replica_context as get_cross_replica_context,
    get_strategy as get_distribution_strategy, get_loss_reduction as get_loss_reduction,
    get_replica_context as get_replica_context, get_strategy as get_strategy,
    has_strategy as has_distribution_strategy, has_strategy as has_strategy,
    in_cross_replica_context as in_cross_replica_context)
__all__ = ['AllReduceCrossDeviceOps', 'CrossDeviceOps', 'DistributionStrategy', 'MirroredStrategy',
    'OneDeviceStrategy', 'ReplicaContext', 'get_cross_replica_context', 'get_distribution_strategy',
    'get_loss_reduction', 'get_replica_context', 'get_strategy', 'has_distribution_strategy', 'has_strategy',
    'in_cross_replica_context']
