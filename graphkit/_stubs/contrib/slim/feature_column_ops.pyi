# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.column_makers import (infer_real_valued_columns as infer_real_valued_columns)
from graphkit.v1.contrib.layers.column_models import (check_feature_columns as check_feature_columns,
    input_from_feature_columns as input_from_feature_columns,
    joint_weighted_sum_from_feature_columns as joint_weighted_sum_from_feature_columns,
    parse_feature_columns_from_examples as parse_feature_columns_from_examples,
    parse_feature_columns_from_sequence_examples as parse_feature_columns_from_sequence_examples,
    sequence_input_from_feature_columns as sequence_input_from_feature_columns,
    transform_features as transform_features,
    weighted_sum_from_feature_columns as weighted_sum_from_feature_columns)
__all__ = ['check_feature_columns', 'infer_real_valued_columns', 'input_from_feature_columns',
    'joint_weighted_sum_from_feature_columns', 'parse_feature_columns_from_examples',
    'parse_feature_columns_from_sequence_examples', 'sequence_input_from_feature_columns',
    'transform_features', 'weighted_sum_from_feature_columns']
