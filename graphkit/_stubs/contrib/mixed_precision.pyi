# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.mixed_precision import (ExponentialUpdateLossScaleManager as ExponentialUpdateLossScaleManager,
    FixedLossScaleManager as FixedLossScaleManager, LossScaleManager as LossScaleManager,
    LossScaleOptimizer as LossScaleOptimizer)
__all__ = ['ExponentialUpdateLossScaleManager', 'FixedLossScaleManager', 'LossScaleManager',
    'LossScaleOptimizer']
