# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
import builtins as _builtins
from graphkit.graph.tensor import Tensor as _Tensor
from . import (feature_column as feature_column, summaries as summaries)
from graphkit.v1.contrib.layers.column_makers import (bucketized_column as bucketized_column,
    crossed_column as crossed_column, embedding_column as embedding_column,
    infer_real_valued_columns as infer_real_valued_columns, one_hot_column as one_hot_column,
    real_valued_column as real_valued_column, scattered_embedding_column as scattered_embedding_column,
    shared_embedding_columns as shared_embedding_columns,
    sparse_column_with_hash_bucket as sparse_column_with_hash_bucket,
    sparse_column_with_integerized_feature as sparse_column_with_integerized_feature,
    sparse_column_with_keys as sparse_column_with_keys,
    sparse_column_with_vocabulary_file as sparse_column_with_vocabulary_file,
    weighted_sparse_column as weighted_sparse_column)
from graphkit.v1.contrib.layers.column_models import (check_feature_columns as check_feature_columns,
    create_feature_spec_for_parsing as create_feature_spec_for_parsing,
    input_from_feature_columns as input_from_feature_columns,
    joint_weighted_sum_from_feature_columns as joint_weighted_sum_from_feature_columns,
    make_place_holder_tensors_for_base_features as make_place_holder_tensors_for_base_features,
    parse_feature_columns_from_examples as parse_feature_columns_from_examples,
    parse_feature_columns_from_sequence_examples as parse_feature_columns_from_sequence_examples,
    sequence_input_from_feature_columns as sequence_input_from_feature_columns,
    transform_features as transform_features,
    weighted_sum_from_feature_columns as weighted_sum_from_feature_columns)
from graphkit.v1.contrib.layers.divisive import (GDN as GDN, gdn as gdn)
from graphkit.v1.contrib.layers.encoders import (bow_encoder as bow_encoder, embed_sequence as embed_sequence,
    embedding_lookup_unique as embedding_lookup_unique,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse)
from graphkit.v1.contrib.layers.initializing import (variance_scaling_initializer as variance_scaling_initializer,
    xavier_initializer as xavier_initializer, xavier_initializer as xavier_initializer_conv2d)
from graphkit.v1.contrib.layers.normalizing import (batch_norm as batch_norm, group_norm as group_norm,
    instance_norm as instance_norm, layer_norm as layer_norm, unit_norm as unit_norm)
from graphkit.v1.contrib.layers.plain import (dense_to_sparse as dense_to_sparse, dropout as dropout,
    flatten as flatten, images_to_sequence as images_to_sequence, maxout as maxout,
    one_hot_encoding as one_hot_encoding, repeat as repeat, scale_gradient as scale_gradient,
    sequence_to_images as sequence_to_images, softmax as softmax, spatial_softmax as spatial_softmax,
    stack as stack)
from graphkit.v1.contrib.layers.regularizing import (apply_regularization as apply_regularization,
    l1_l2_regularizer as l1_l2_regularizer, l1_regularizer as l1_regularizer,
    l2_regularizer as l2_regularizer, sum_regularizer as sum_regularizer)
from graphkit.v1.contrib.layers.reversible import (RevBlock as RevBlock, rev_block as rev_block)
from graphkit.v1.contrib.layers.summarizing import (summarize_activation as summarize_activation,
    summarize_activations as summarize_activations, summarize_collection as summarize_collection,
    summarize_tensor as summarize_tensor, summarize_tensors as summarize_tensors)
from graphkit.v1.contrib.layers.weighted import (bias_add as bias_add,
    convolution2d_in_plane as conv2d_in_plane, convolution as convolution,
    convolution2d_in_plane as convolution2d_in_plane, fully_connected as fully_connected,
    legacy_fully_connected as legacy_fully_connected, separable_convolution2d as separable_conv2d,
    separable_convolution2d as separable_convolution2d)
from graphkit.v1.contrib.training.optimizing import (optimize_loss as optimize_loss)
from graphkit.v1.internals.functions import (recompute_layer_grad as recompute_grad)
__all__ = ['GDN', 'OPTIMIZER_CLS_NAMES', 'OPTIMIZER_SUMMARIES', 'RevBlock',
    'SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY', 'apply_regularization', 'avg_pool2d', 'avg_pool3d', 'batch_norm',
    'bias_add', 'bow_encoder', 'bucketized_column', 'check_feature_columns', 'conv1d', 'conv2d',
    'conv2d_in_plane', 'conv2d_transpose', 'conv3d', 'conv3d_transpose', 'convolution', 'convolution1d',
    'convolution2d', 'convolution2d_in_plane', 'convolution2d_transpose', 'convolution3d',
    'convolution3d_transpose', 'create_feature_spec_for_parsing', 'crossed_column', 'dense_to_sparse',
    'dropout', 'elu', 'embed_sequence', 'embedding_column', 'embedding_lookup_unique', 'feature_column',
    'flatten', 'fully_connected', 'gdn', 'group_norm', 'images_to_sequence', 'infer_real_valued_columns',
    'input_from_feature_columns', 'instance_norm', 'joint_weighted_sum_from_feature_columns',
    'l1_l2_regularizer', 'l1_regularizer', 'l2_regularizer', 'layer_norm', 'legacy_fully_connected',
    'legacy_linear', 'legacy_relu', 'linear', 'make_place_holder_tensors_for_base_features', 'max_pool2d',
    'max_pool3d', 'maxout', 'one_hot_column', 'one_hot_encoding', 'optimize_loss',
    'parse_feature_columns_from_examples', 'parse_feature_columns_from_sequence_examples',
    'real_valued_column', 'recompute_grad', 'relu', 'relu6', 'repeat', 'rev_block',
    'safe_embedding_lookup_sparse', 'scale_gradient', 'scattered_embedding_column', 'separable_conv2d',
    'separable_convolution2d', 'sequence_input_from_feature_columns', 'sequence_to_images',
    'shared_embedding_columns', 'softmax', 'sparse_column_with_hash_bucket',
    'sparse_column_with_integerized_feature', 'sparse_column_with_keys', 'sparse_column_with_vocabulary_file',
    'spatial_softmax', 'stack', 'sum_regularizer', 'summaries', 'summarize_activation',
    'summarize_activations', 'summarize_collection', 'summarize_tensor', 'summarize_tensors',
    'transform_features', 'unit_norm', 'variance_scaling_initializer', 'weighted_sparse_column',
    'weighted_sum_from_feature_columns', 'xavier_initializer', 'xavier_initializer_conv2d']
OPTIMIZER_CLS_NAMES: _Any
OPTIMIZER_SUMMARIES: _Any
SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY: _builtins.int
def avg_pool2d(inputs, kernel_size, stride=2, padding='VALID', data_format='NHWC', outputs_collections=None, scope=None) -> _Tensor:
    """The mean of each window of a batch of images. The defaults are a stride of 2 and VALID padding."""
def avg_pool3d(inputs, kernel_size, stride=2, padding='VALID', data_format='NDHWC', outputs_collections=None, scope=None) -> _Tensor:
    """The mean of each window of a batch of volumes, at a stride of 2 by default."""
def conv1d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 1-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def conv2d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 2-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def conv2d_transpose(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format='NHWC', activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def conv3d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 3-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def conv3d_transpose(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format='NDHWC', activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def convolution1d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 1-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def convolution2d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 2-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def convolution2d_transpose(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format='NHWC', activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def convolution3d(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format=None, rate=1, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor:
    """A 3-D convolution with new variables, a bias or `normalizer_fn`, and an activation. The defaults are SAME padding and ReLU: pass `activation_fn=None` for logits."""
def convolution3d_transpose(inputs, num_outputs, kernel_size, stride=1, padding='SAME', data_format='NDHWC', activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def elu(inputs, num_outputs, *, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def legacy_linear(x, num_output_units, *, activation_fn=None, weight_init=..., bias_init=..., name=None, weight_collections=..., bias_collections=..., output_collections=..., trainable=True, weight_regularizer=None, bias_regularizer=None) -> _Tensor: ...
def legacy_relu(x, num_output_units, *, activation_fn=..., weight_init=..., bias_init=..., name=None, weight_collections=..., bias_collections=..., output_collections=..., trainable=True, weight_regularizer=None, bias_regularizer=None) -> _Tensor: ...
def linear(inputs, num_outputs, *, activation_fn=None, normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def max_pool2d(inputs, kernel_size, stride=2, padding='VALID', data_format='NHWC', outputs_collections=None, scope=None) -> _Tensor:
    """The maximum of each window of a batch of images. The defaults are a stride of 2 and VALID padding."""
def max_pool3d(inputs, kernel_size, stride=2, padding='VALID', data_format='NDHWC', outputs_collections=None, scope=None) -> _Tensor:
    """The maximum of each window of a batch of volumes, at a stride of 2 by default."""
def relu(inputs, num_outputs, *, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
def relu6(inputs, num_outputs, *, activation_fn=..., normalizer_fn=None, normalizer_params=None, weights_initializer=..., weights_regularizer=None, biases_initializer=..., biases_regularizer=None, reuse=None, variables_collections=None, outputs_collections=None, trainable=True, scope=None) -> _Tensor: ...
