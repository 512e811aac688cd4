# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.estimator.tpu import (InputPipelineConfig as InputPipelineConfig, RunConfig as RunConfig,
    TPUConfig as TPUConfig, TPUEstimator as TPUEstimator, TPUEstimatorSpec as TPUEstimatorSpec)
__all__ = ['InputPipelineConfig', 'RunConfig', 'TPUConfig', 'TPUEstimator', 'TPUEstimatorSpec']
