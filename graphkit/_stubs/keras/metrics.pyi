# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.keras.losses import (kullback_leibler_divergence as KLD, mean_absolute_error as MAE,
    mean_absolute_percentage_error as MAPE, mean_squared_error as MSE, mean_squared_logarithmic_error as MSLE,
    binary_crossentropy as binary_crossentropy, categorical_crossentropy as categorical_crossentropy,
    cosine_proximity as cosine, cosine_proximity as cosine_proximity, hinge as hinge,
    kullback_leibler_divergence as kld, kullback_leibler_divergence as kullback_leibler_divergence,
    mean_absolute_error as mae, mean_absolute_percentage_error as mape,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error, mean_squared_error as mse,
    mean_squared_logarithmic_error as msle, poisson as poisson,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy, squared_hinge as squared_hinge)
from graphkit.v1.keras.metrics.base import (Mean as Mean, MeanTensor as MeanTensor, Metric as Metric,
    RootMeanSquaredError as RootMeanSquaredError, Sum as Sum)
from graphkit.v1.keras.metrics.confusion import (AUC as AUC, FalseNegatives as FalseNegatives,
    FalsePositives as FalsePositives, MeanIoU as MeanIoU, Precision as Precision, Recall as Recall,
    SensitivityAtSpecificity as SensitivityAtSpecificity,
    SpecificityAtSensitivity as SpecificityAtSensitivity, TrueNegatives as TrueNegatives,
    TruePositives as TruePositives)
from graphkit.v1.keras.metrics.means import (MeanRelativeError as MeanRelativeError,
    binary_accuracy as binary_accuracy, categorical_accuracy as categorical_accuracy,
    deserialize as deserialize, get as get, serialize as serialize,
    sparse_categorical_accuracy as sparse_categorical_accuracy,
    sparse_top_k_categorical_accuracy as sparse_top_k_categorical_accuracy,
    top_k_categorical_accuracy as top_k_categorical_accuracy)
__all__ = ['AUC', 'Accuracy', 'BinaryAccuracy', 'BinaryCrossentropy', 'CategoricalAccuracy',
    'CategoricalCrossentropy', 'CategoricalHinge', 'CosineSimilarity', 'FalseNegatives', 'FalsePositives',
    'Hinge', 'KLD', 'KLDivergence', 'LogCoshError', 'MAE', 'MAPE', 'MSE', 'MSLE', 'Mean', 'MeanAbsoluteError',
    'MeanAbsolutePercentageError', 'MeanIoU', 'MeanRelativeError', 'MeanSquaredError',
    'MeanSquaredLogarithmicError', 'MeanTensor', 'Metric', 'Poisson', 'Precision', 'Recall',
    'RootMeanSquaredError', 'SensitivityAtSpecificity', 'SparseCategoricalAccuracy',
    'SparseCategoricalCrossentropy', 'SparseTopKCategoricalAccuracy', 'SpecificityAtSensitivity',
    'SquaredHinge', 'Sum', 'TopKCategoricalAccuracy', 'TrueNegatives', 'TruePositives', 'binary_accuracy',
    'binary_crossentropy', 'categorical_accuracy', 'categorical_crossentropy', 'cosine', 'cosine_proximity',
    'deserialize', 'get', 'hinge', 'kld', 'kullback_leibler_divergence', 'mae', 'mape', 'mean_absolute_error',
    'mean_absolute_percentage_error', 'mean_squared_error', 'mean_squared_logarithmic_error', 'mse', 'msle',
    'poisson', 'serialize', 'sparse_categorical_accuracy', 'sparse_categorical_crossentropy',
    'sparse_top_k_categorical_accuracy', 'squared_hinge', 'top_k_categorical_accuracy']
class Accuracy(_Any):
    def __init__(self, name='accuracy', dtype=None) -> None: ...
class BinaryAccuracy(_Any):
    def __init__(self, name='binary_accuracy', dtype=None, threshold=0.5) -> None: ...
class BinaryCrossentropy(_Any):
    def __init__(self, name='binary_crossentropy', dtype=None, from_logits=False, label_smoothing=0) -> None: ...
class CategoricalAccuracy(_Any):
    def __init__(self, name='categorical_accuracy', dtype=None) -> None: ...
class CategoricalCrossentropy(_Any):
    def __init__(self, name='categorical_crossentropy', dtype=None, from_logits=False, label_smoothing=0) -> None: ...
class CategoricalHinge(_Any):
    def __init__(self, name='categorical_hinge', dtype=None) -> None: ...
class CosineSimilarity(_Any):
    def __init__(self, name='cosine_similarity', dtype=None, axis=-1) -> None: ...
class Hinge(_Any):
    def __init__(self, name='hinge', dtype=None) -> None: ...
class KLDivergence(_Any):
    def __init__(self, name='kullback_leibler_divergence', dtype=None) -> None: ...
class LogCoshError(_Any):
    def __init__(self, name='logcosh', dtype=None) -> None: ...
class MeanAbsoluteError(_Any):
    def __init__(self, name='mean_absolute_error', dtype=None) -> None: ...
class MeanAbsolutePercentageError(_Any):
    def __init__(self, name='mean_absolute_percentage_error', dtype=None) -> None: ...
class MeanSquaredError(_Any):
    def __init__(self, name='mean_squared_error', dtype=None) -> None: ...
class MeanSquaredLogarithmicError(_Any):
    def __init__(self, name='mean_squared_logarithmic_error', dtype=None) -> None: ...
class Poisson(_Any):
    def __init__(self, name='poisson', dtype=None) -> None: ...
class SparseCategoricalAccuracy(_Any):
    def __init__(self, name='sparse_categorical_accuracy', dtype=None) -> None: ...
class SparseCategoricalCrossentropy(_Any):
    def __init__(self, name='sparse_categorical_crossentropy', dtype=None, from_logits=False, axis=-1) -> None: ...
class SparseTopKCategoricalAccuracy(_Any):
    def __init__(self, k=5, name='sparse_top_k_categorical_accuracy', dtype=None) -> None: ...
class SquaredHinge(_Any):
    def __init__(self, name='squared_hinge', dtype=None) -> None: ...
class TopKCategoricalAccuracy(_Any):
    def __init__(self, k=5, name='top_k_categorical_accuracy', dtype=None) -> None: ...
