# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.layers.feature_columns.categorical import (categorical_column_with_hash_bucket as categorical_column_with_hash_bucket,
    categorical_column_with_identity as categorical_column_with_identity,
    categorical_column_with_vocabulary_file as categorical_column_with_vocabulary_file,
    categorical_column_with_vocabulary_list as categorical_column_with_vocabulary_list,
    crossed_column as crossed_column, weighted_categorical_column as weighted_categorical_column)
from graphkit.v1.layers.feature_columns.dense import (bucketized_column as bucketized_column,
    indicator_column as indicator_column, numeric_column as numeric_column,
    sequence_numeric_column as sequence_numeric_column)
from graphkit.v1.layers.feature_columns.embeddings import (embedding_column as embedding_column,
    shared_embedding_columns as shared_embedding_columns)
from graphkit.v1.layers.feature_columns.features import (make_parse_example_spec as make_parse_example_spec)
from graphkit.v1.layers.feature_columns.models import (input_layer as input_layer,
    linear_model as linear_model)
__all__ = ['bucketized_column', 'categorical_column_with_hash_bucket', 'categorical_column_with_identity',
    'categorical_column_with_vocabulary_file', 'categorical_column_with_vocabulary_list', 'crossed_column',
    'embedding_column', 'indicator_column', 'input_layer', 'linear_model', 'make_parse_example_spec',
    'numeric_column', 'sequence_categorical_column_with_hash_bucket',
    'sequence_categorical_column_with_identity', 'sequence_categorical_column_with_vocabulary_file',
    'sequence_categorical_column_with_vocabulary_list', 'sequence_numeric_column', 'shared_embedding_columns',
    'weighted_categorical_column']
def sequence_categorical_column_with_hash_bucket(key, hash_bucket_size, dtype=...) -> _Any: ...
def sequence_categorical_column_with_identity(key, num_buckets, default_value=None) -> _Any: ...
def sequence_categorical_column_with_vocabulary_file(key, vocabulary_file, vocabulary_size=None, num_oov_buckets=0, default_value=None, dtype=...) -> _Any: ...
def sequence_categorical_column_with_vocabulary_list(key, vocabulary_list, dtype=None, default_value=-1, num_oov_buckets=0) -> _Any: ...
