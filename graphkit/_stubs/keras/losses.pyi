# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.keras.losses import (BinaryCrossentropy as BinaryCrossentropy,
    CategoricalCrossentropy as CategoricalCrossentropy, CosineSimilarity as CosineSimilarity, Huber as Huber,
    kullback_leibler_divergence as KLD, Loss as Loss, mean_absolute_error as MAE,
    mean_absolute_percentage_error as MAPE, mean_squared_error as MSE, mean_squared_logarithmic_error as MSLE,
    SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
    binary_crossentropy as binary_crossentropy, categorical_crossentropy as categorical_crossentropy,
    categorical_hinge as categorical_hinge, cosine_proximity as cosine, cosine_proximity as cosine_proximity,
    cosine_proximity as cosine_similarity, deserialize as deserialize, get as get, hinge as hinge,
    kullback_leibler_divergence as kld, kullback_leibler_divergence as kullback_leibler_divergence,
    logcosh as logcosh, mean_absolute_error as mae, mean_absolute_percentage_error as mape,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error, mean_squared_error as mse,
    mean_squared_logarithmic_error as msle, poisson as poisson, serialize as serialize,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy, squared_hinge as squared_hinge)
__all__ = ['BinaryCrossentropy', 'CategoricalCrossentropy', 'CategoricalHinge', 'CosineSimilarity', 'Hinge',
    'Huber', 'KLD', 'KLDivergence', 'LogCosh', 'Loss', 'MAE', 'MAPE', 'MSE', 'MSLE', 'MeanAbsoluteError',
    'MeanAbsolutePercentageError', 'MeanSquaredError', 'MeanSquaredLogarithmicError', 'Poisson',
    'SparseCategoricalCrossentropy', 'SquaredHinge', 'binary_crossentropy', 'categorical_crossentropy',
    'categorical_hinge', 'cosine', 'cosine_proximity', 'cosine_similarity', 'deserialize', 'get', 'hinge',
    'kld', 'kullback_leibler_divergence', 'logcosh', 'mae', 'mape', 'mean_absolute_error',
    'mean_absolute_percentage_error', 'mean_squared_error', 'mean_squared_logarithmic_error', 'mse', 'msle',
    'poisson', 'serialize', 'sparse_categorical_crossentropy', 'squared_hinge']
class CategoricalHinge(_Any):
    def __init__(self, reduction='auto', name='categorical_hinge') -> None: ...
class Hinge(_Any):
    def __init__(self, reduction='auto', name='hinge') -> None: ...
class KLDivergence(_Any):
    def __init__(self, reduction='auto', name='kullback_leibler_divergence') -> None: ...
class LogCosh(_Any):
    def __init__(self, reduction='auto', name='logcosh') -> None: ...
class MeanAbsoluteError(_Any):
    def __init__(self, reduction='auto', name='mean_absolute_error') -> None: ...
class MeanAbsolutePercentageError(_Any):
    def __init__(self, reduction='auto', name='mean_absolute_percentage_error') -> None: ...
class MeanSquaredError(_Any):
    def __init__(self, reduction='auto', name='mean_squared_error') -> None: ...
class MeanSquaredLogarithmicError(_Any):
    def __init__(self, reduction='auto', name='mean_squared_logarithmic_error') -> None: ...
class Poisson(_Any):
    def __init__(self, reduction='auto', name='poisson') -> None: ...
class SquaredHinge(_Any):
    def __init__(self, reduction='auto', name='squared_hinge') -> None: ...
