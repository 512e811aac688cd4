# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.optimizers.mixed_precision import (disable_mixed_precision_graph_rewrite as disable_mixed_precision_graph_rewrite,
    enable_mixed_precision_graph_rewrite as enable_mixed_precision_graph_rewrite)
from graphkit.v1.state.trackable import (PythonState as PythonState)
from graphkit.v1.train.loss_scales import (DynamicLossScale as DynamicLossScale,
    FixedLossScale as FixedLossScale, LossScale as LossScale)
from graphkit.v1.train.loss_scaling import (MixedPrecisionLossScaleOptimizer as MixedPrecisionLossScaleOptimizer)
__all__ = ['DynamicLossScale', 'FixedLossScale', 'LossScale', 'MixedPrecisionLossScaleOptimizer',
    'PythonState', 'disable_mixed_precision_graph_rewrite', 'enable_mixed_precision_graph_rewrite']
