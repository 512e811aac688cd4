# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.scikit_learn import (KerasClassifier as KerasClassifier,
    KerasRegressor as KerasRegressor)
__all__ = ['KerasClassifier', 'KerasRegressor']
