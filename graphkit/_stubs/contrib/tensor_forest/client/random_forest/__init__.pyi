# Written by scripts/write_stubs.py. Do not edit.
from . import (core_head_lib as core_head_lib, estimator as estimator, head_lib as head_lib, layers as layers,
    model_fn_lib as model_fn_lib)
from graphkit.v1.estimator.signatures import (PredictOutput as PredictOutput)
__all__ = ['PredictOutput', 'core_head_lib', 'estimator', 'head_lib', 'layers', 'model_fn_lib']
