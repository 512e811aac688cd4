# Written by scripts/write_stubs.py. Do not edit.
from . import (activations as activations, applications as applications, backend as backend,
    callbacks as callbacks, config as config, constraints as constraints, datasets as datasets,
    estimator as estimator, experimental as experimental, initializers as initializers, layers as layers,
    losses as losses, metrics as metrics, mixed_precision as mixed_precision, models as models,
    optimizers as optimizers, preprocessing as preprocessing, regularizers as regularizers, utils as utils,
    wrappers as wrappers)
from graphkit.v1.keras.engine.model import (Model as Model)
from graphkit.v1.keras.engine.sequential import (Sequential as Sequential)
from graphkit.v1.layers.inputs import (Input as Input)
__all__ = ['Input', 'Model', 'Sequential', 'activations', 'applications', 'backend', 'callbacks', 'config',
    'constraints', 'datasets', 'estimator', 'experimental', 'initializers', 'layers', 'losses', 'metrics',
    'mixed_precision', 'models', 'optimizers', 'preprocessing', 'regularizers', 'utils', 'wrappers']
