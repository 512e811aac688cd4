# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.predictors import (Predictor as Predictor)
__all__ = ['Predictor']
