# Written by scripts/write_stubs.py. Do not edit.
from . import (core_estimator_predictor as core_estimator_predictor, predictor as predictor,
    predictor_factories as predictor_factories, saved_model_predictor as saved_model_predictor)
from graphkit.v1.tools.predictors import (from_estimator as from_estimator,
    from_saved_model as from_saved_model)
__all__ = ['core_estimator_predictor', 'from_estimator', 'from_saved_model', 'predictor',
    'predictor_factories', 'saved_model_predictor']
