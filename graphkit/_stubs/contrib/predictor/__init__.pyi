# Written by scripts/write_stubs.py. Do not edit.
from . import (contrib_estimator_predictor as contrib_estimator_predictor,
    core_estimator_predictor as core_estimator_predictor, predictor as predictor,
    predictor_factories as predictor_factories, saved_model_predictor as saved_model_predictor)
from graphkit.v1.tools.predictors import (from_contrib_estimator as from_contrib_estimator,
    from_estimator as from_estimator, from_saved_model as from_saved_model)
__all__ = ['contrib_estimator_predictor', 'core_estimator_predictor', 'from_contrib_estimator',
    'from_estimator', 'from_saved_model', 'predictor', 'predictor_factories', 'saved_model_predictor']
