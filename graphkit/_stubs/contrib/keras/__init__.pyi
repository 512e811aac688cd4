# Written by scripts/write_stubs.py. Do not edit.
from . import (activations as activations, applications as applications, backend as backend,
    callbacks as callbacks, constraints as constraints, initializers as initializers, layers as layers,
    losses as losses, metrics as metrics, models as models, optimizers as optimizers,
    regularizers as regularizers, utils as utils)
__all__ = ['activations', 'applications', 'backend', 'callbacks', 'constraints', 'initializers', 'layers',
    'losses', 'metrics', 'models', 'optimizers', 'regularizers', 'utils']
