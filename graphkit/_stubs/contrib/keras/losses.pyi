# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.losses import (binary_crossentropy as binary_crossentropy,
    categorical_crossentropy as categorical_crossentropy, categorical_hinge as categorical_hinge,
    cosine_proximity as cosine_similarity, deserialize as deserialize, get as get, hinge as hinge,
    kullback_leibler_divergence as kullback_leibler_divergence, logcosh as logcosh,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error, poisson as poisson,
    serialize as serialize, sparse_categorical_crossentropy as sparse_categorical_crossentropy,
    squared_hinge as squared_hinge)
__all__ = ['binary_crossentropy', 'categorical_crossentropy', 'categorical_hinge', 'cosine_similarity',
    'deserialize', 'get', 'hinge', 'kullback_leibler_divergence', 'logcosh', 'mean_absolute_error',
    'mean_absolute_percentage_error', 'mean_squared_error', 'mean_squared_logarithmic_error', 'poisson',
    'serialize', 'sparse_categorical_crossentropy', 'squared_hinge']
