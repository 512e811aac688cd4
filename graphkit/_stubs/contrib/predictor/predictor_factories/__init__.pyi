# Written by scripts/write_stubs.py. Do not edit.
from . import (contrib_estimator as contrib_estimator,
    contrib_estimator_predictor as contrib_estimator_predictor,
    core_estimator_predictor as core_estimator_predictor, saved_model_predictor as saved_model_predictor)
from graphkit.v1.tools.predictors import (from_contrib_estimator as from_contrib_estimator,
    from_estimator as from_estimator, from_saved_model as from_saved_model)
__all__ = ['contrib_estimator', 'contrib_estimator_predictor', 'core_estimator_predictor',
    'from_contrib_estimator', 'from_estimator', 'from_saved_model', 'saved_model_predictor']
