# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.losses import (binary_crossentropy as binary_crossentropy,
    categorical_crossentropy as categorical_crossentropy, cosine_proximity as cosine_similarity,
    hinge as hinge, kullback_leibler_divergence as kullback_leibler_divergence,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error, poisson as poisson,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy, squared_hinge as squared_hinge)
from graphkit.v1.keras.metrics.means import (binary_accuracy as binary_accuracy,
    categorical_accuracy as categorical_accuracy, deserialize as deserialize, get as get,
    serialize as serialize, sparse_top_k_categorical_accuracy as sparse_top_k_categorical_accuracy,
    top_k_categorical_accuracy as top_k_categorical_accuracy)
__all__ = ['binary_accuracy', 'binary_crossentropy', 'categorical_accuracy', 'categorical_crossentropy',
    'cosine_similarity', 'deserialize', 'get', 'hinge', 'kullback_leibler_divergence', 'mean_absolute_error',
    'mean_absolute_percentage_error', 'mean_squared_error', 'mean_squared_logarithmic_error', 'poisson',
    'serialize', 'sparse_categorical_crossentropy', 'sparse_top_k_categorical_accuracy', 'squared_hinge',
    'top_k_categorical_accuracy']
