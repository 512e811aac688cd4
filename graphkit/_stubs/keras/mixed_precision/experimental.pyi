# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.optimizers.loss_scaling import (LossScaleOptimizer as LossScaleOptimizer)
from graphkit.v1.layers.policies import (Policy as Policy, global_policy as global_policy,
    set_policy as set_policy)
__all__ = ['LossScaleOptimizer', 'Policy', 'global_policy', 'set_policy']
