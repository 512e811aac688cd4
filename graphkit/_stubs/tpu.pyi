# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.collectives import (CrossShardOptimizer as CrossShardOptimizer,
    cross_replica_sum as cross_replica_sum)
__all__ = ['CrossShardOptimizer', 'cross_replica_sum']
