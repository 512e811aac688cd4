# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.keras.premade import (LinearModel as LinearModel, WideDeepModel as WideDeepModel)
from graphkit.v1.keras.utils import (terminate_keras_multiprocessing_pools as terminate_keras_multiprocessing_pools)
from graphkit.v1.layers.feature_columns.layers import (SequenceFeatures as SequenceFeatures)
from graphkit.v1.layers.recurrent.cells import (PeepholeLSTMCell as PeepholeLSTMCell)
from graphkit.v1.tools.keras_export import (export_saved_model as export_saved_model,
    load_from_saved_model as load_from_saved_model)
__all__ = ['CosineDecay', 'CosineDecayRestarts', 'LinearCosineDecay', 'LinearModel', 'NoisyLinearCosineDecay',
    'PeepholeLSTMCell', 'SequenceFeatures', 'WideDeepModel', 'export_saved_model', 'load_from_saved_model',
    'terminate_keras_multiprocessing_pools']
class CosineDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, alpha=0.0, name=None) -> None: ...
class CosineDecayRestarts(_Any):
    def __init__(self, initial_learning_rate, first_decay_steps, t_mul=2.0, m_mul=1.0, alpha=0.0, name=None) -> None: ...
class LinearCosineDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, num_periods=0.5, alpha=0.0, beta=0.001, name=None) -> None: ...
class NoisyLinearCosineDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, initial_variance=1.0, variance_decay=0.55, num_periods=0.5, alpha=0.0, beta=0.001, name=None) -> None: ...
