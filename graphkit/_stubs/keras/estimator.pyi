# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.estimator.keras_models import (model_to_estimator as model_to_estimator)
__all__ = ['model_to_estimator']
