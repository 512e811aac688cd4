# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.predictors import (from_estimator as from_estimator,
    from_saved_model as from_saved_model)
__all__ = ['from_estimator', 'from_saved_model']
