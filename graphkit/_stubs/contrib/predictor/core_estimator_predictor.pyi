# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.predictors import (CoreEstimatorPredictor as CoreEstimatorPredictor)
__all__ = ['CoreEstimatorPredictor']
