# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.collectives import (CrossShardOptimizer as CrossShardOptimizer,
    cross_replica_sum as cross_replica_sum)
from graphkit.v1.estimator.tpu import (InputPipelineConfig as InputPipelineConfig, RunConfig as RunConfig,
    TPUConfig as TPUConfig, TPUEstimator as TPUEstimator, TPUEstimatorSpec as TPUEstimatorSpec)
__all__ = ['CrossShardOptimizer', 'InputPipelineConfig', 'RunConfig', 'TPUConfig', 'TPUEstimator',
    'TPUEstimatorSpec', 'cross_replica_sum']
