# Written by scripts/write_stubs.py. Do not edit.
from . import (predictor as predictor)
from graphkit.v1.tools.predictors import (CoreEstimatorPredictor as CoreEstimatorPredictor)
__all__ = ['CoreEstimatorPredictor', 'predictor']
