# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.column_makers import (bucketized_column as bucketized_column,
    crossed_column as crossed_column, embedding_column as embedding_column, one_hot_column as one_hot_column,
    real_valued_column as real_valued_column, scattered_embedding_column as scattered_embedding_column,
    shared_embedding_columns as shared_embedding_columns,
    sparse_column_with_hash_bucket as sparse_column_with_hash_bucket,
    sparse_column_with_integerized_feature as sparse_column_with_integerized_feature,
    sparse_column_with_keys as sparse_column_with_keys,
    sparse_column_with_vocabulary_file as sparse_column_with_vocabulary_file,
    weighted_sparse_column as weighted_sparse_column)
from graphkit.v1.contrib.layers.column_models import (create_feature_spec_for_parsing as create_feature_spec_for_parsing,
    make_place_holder_tensors_for_base_features as make_place_holder_tensors_for_base_features)
from graphkit.v1.layers.feature_columns.models import (InputLayer as InputLayer)
__all__ = ['InputLayer', 'bucketized_column', 'create_feature_spec_for_parsing', 'crossed_column',
    'embedding_column', 'make_place_holder_tensors_for_base_features', 'one_hot_column', 'real_valued_column',
    'scattered_embedding_column', 'shared_embedding_columns', 'sparse_column_with_hash_bucket',
    'sparse_column_with_integerized_feature', 'sparse_column_with_keys', 'sparse_column_with_vocabulary_file',
    'weighted_sparse_column']
