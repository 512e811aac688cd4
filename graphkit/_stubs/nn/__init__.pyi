# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.tensor import Tensor as _Tensor
from . import (rnn_cell as rnn_cell)
from graphkit.v1.nn.activations import (bias_add as bias_add, crelu as crelu, leaky_relu as leaky_relu,
    relu_layer as relu_layer, swish as swish, xw_plus_b as xw_plus_b, zero_fraction as zero_fraction)
from graphkit.v1.nn.convolution import (atrous_conv2d as atrous_conv2d,
    atrous_conv2d_transpose as atrous_conv2d_transpose, conv1d as conv1d,
    conv1d_transpose as conv1d_transpose, conv2d as conv2d, conv2d_backprop_filter as conv2d_backprop_filter,
    conv2d_backprop_input as conv2d_backprop_input, conv2d_transpose as conv2d_transpose, conv3d as conv3d,
    conv3d_backprop_filter as conv3d_backprop_filter, conv3d_backprop_filter as conv3d_backprop_filter_v2,
    conv3d_transpose as conv3d_transpose, conv_transpose as conv_transpose, convolution as convolution,
    depthwise_conv2d as depthwise_conv2d,
    depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input,
    depthwise_conv2d_native as depthwise_conv2d_native,
    depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter,
    depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input,
    separable_conv2d as separable_conv2d)
from graphkit.v1.nn.cross_entropy import (log_poisson_loss as log_poisson_loss,
    scale_regularization_loss as scale_regularization_loss,
    sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits)
from graphkit.v1.nn.ctc import (collapse_repeated as collapse_repeated,
    ctc_beam_search_decoder as ctc_beam_search_decoder,
    ctc_beam_search_decoder_v2 as ctc_beam_search_decoder_v2, ctc_greedy_decoder as ctc_greedy_decoder,
    ctc_loss as ctc_loss, ctc_loss_v2 as ctc_loss_v2, ctc_unique_labels as ctc_unique_labels)
from graphkit.v1.nn.dilation import (with_space_to_batch as with_space_to_batch)
from graphkit.v1.nn.dropout import (dropout as dropout)
from graphkit.v1.nn.embedding import (embedding_lookup as embedding_lookup,
    embedding_lookup_sparse as embedding_lookup_sparse,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse)
from graphkit.v1.nn.losses import (compute_average_loss as compute_average_loss)
from graphkit.v1.nn.normalization import (batch_norm_with_global_normalization as batch_norm_with_global_normalization,
    batch_normalization as batch_normalization, fused_batch_norm as fused_batch_norm, l2_loss as l2_loss,
    l2_normalize as l2_normalize, lrn as local_response_normalization, lrn as lrn, moments as moments,
    normalize_moments as normalize_moments, sufficient_statistics as sufficient_statistics,
    weighted_moments as weighted_moments)
from graphkit.v1.nn.pooling import (dilation2d as dilation2d, erosion2d as erosion2d,
    max_pool_with_argmax as max_pool_with_argmax, pool as pool)
from graphkit.v1.nn.sampling import (all_candidate_sampler as all_candidate_sampler,
    compute_accidental_hits as compute_accidental_hits,
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler, nce_loss as nce_loss,
    sampled_softmax_loss as sampled_softmax_loss)
from graphkit.v1.rnn.runners import (bidirectional_dynamic_rnn as bidirectional_dynamic_rnn,
    dynamic_rnn as dynamic_rnn, raw_rnn as raw_rnn, static_bidirectional_rnn as static_bidirectional_rnn,
    static_rnn as static_rnn, static_state_saving_rnn as static_state_saving_rnn)
from graphkit.v1.tensors.rearranging import (depth_to_space as depth_to_space,
    space_to_batch as space_to_batch, space_to_depth as space_to_depth)
from graphkit.v1.tensors.sorting import (in_top_k as in_top_k, top_k as top_k)
__all__ = ['all_candidate_sampler', 'atrous_conv2d', 'atrous_conv2d_transpose', 'avg_pool', 'avg_pool1d',
    'avg_pool2d', 'avg_pool3d', 'avg_pool_v2', 'batch_norm_with_global_normalization', 'batch_normalization',
    'bias_add', 'bidirectional_dynamic_rnn', 'collapse_repeated', 'compute_accidental_hits',
    'compute_average_loss', 'conv1d', 'conv1d_transpose', 'conv2d', 'conv2d_backprop_filter',
    'conv2d_backprop_input', 'conv2d_transpose', 'conv3d', 'conv3d_backprop_filter',
    'conv3d_backprop_filter_v2', 'conv3d_transpose', 'conv_transpose', 'convolution', 'crelu',
    'ctc_beam_search_decoder', 'ctc_beam_search_decoder_v2', 'ctc_greedy_decoder', 'ctc_loss', 'ctc_loss_v2',
    'ctc_unique_labels', 'depth_to_space', 'depthwise_conv2d', 'depthwise_conv2d_backprop_filter',
    'depthwise_conv2d_backprop_input', 'depthwise_conv2d_native', 'depthwise_conv2d_native_backprop_filter',
    'depthwise_conv2d_native_backprop_input', 'dilation2d', 'dropout', 'dynamic_rnn', 'elu',
    'embedding_lookup', 'embedding_lookup_sparse', 'erosion2d', 'fixed_unigram_candidate_sampler',
    'fractional_avg_pool', 'fractional_max_pool', 'fused_batch_norm', 'in_top_k', 'l2_loss', 'l2_normalize',
    'leaky_relu', 'learned_unigram_candidate_sampler', 'local_response_normalization', 'log_poisson_loss',
    'log_softmax', 'log_uniform_candidate_sampler', 'lrn', 'max_pool', 'max_pool1d', 'max_pool2d',
    'max_pool3d', 'max_pool_v2', 'max_pool_with_argmax', 'moments', 'nce_loss', 'normalize_moments', 'pool',
    'raw_rnn', 'relu', 'relu6', 'relu_layer', 'rnn_cell', 'safe_embedding_lookup_sparse',
    'sampled_softmax_loss', 'scale_regularization_loss', 'selu', 'separable_conv2d', 'sigmoid',
    'sigmoid_cross_entropy_with_logits', 'softmax', 'softmax_cross_entropy_with_logits',
    'softmax_cross_entropy_with_logits_v2', 'softplus', 'softsign', 'space_to_batch', 'space_to_depth',
    'sparse_softmax_cross_entropy_with_logits', 'static_bidirectional_rnn', 'static_rnn',
    'static_state_saving_rnn', 'sufficient_statistics', 'swish', 'tanh', 'top_k', 'uniform_candidate_sampler',
    'weighted_cross_entropy_with_logits', 'weighted_moments', 'with_space_to_batch', 'xw_plus_b',
    'zero_fraction']
def avg_pool(value, ksize, strides, padding, data_format='NHWC', name=None, input=None) -> _Tensor:
    """The mean of each window of a batch of images. SAME padding does not count toward the mean."""
def avg_pool1d(input, ksize, strides, padding, data_format='NWC', name=None) -> _Tensor: ...
def avg_pool2d(value, ksize, strides, padding, data_format='NHWC', name=None, input=None) -> _Tensor:
    """The mean of each window of a batch of images. SAME padding does not count toward the mean."""
def avg_pool3d(input, ksize, strides, padding, data_format='NDHWC', name=None) -> _Tensor: ...
def avg_pool_v2(input, ksize, strides, padding, data_format=None, name=None) -> _Tensor: ...
def elu(features, name=None) -> _Tensor:
    """`x` where it is positive, and `exp(x) - 1` elsewhere."""
def fractional_avg_pool(value, pooling_ratio, pseudo_random=False, overlapping=False, deterministic=False, seed=0, seed2=0, name=None) -> _Any: ...
def fractional_max_pool(value, pooling_ratio, pseudo_random=False, overlapping=False, deterministic=False, seed=0, seed2=0, name=None) -> _Any: ...
def learned_unigram_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
def log_softmax(logits, axis=None, name=None, dim=None) -> _Tensor:
    """The log of the softmax along `axis`, the last by default, without underflow."""
def log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
def max_pool(value, ksize, strides, padding, data_format='NHWC', name=None, input=None) -> _Tensor:
    """The maximum of each window of a batch of images. `ksize` and `strides` are as in `[1, 2, 2, 1]`."""
def max_pool1d(input, ksize, strides, padding, data_format='NWC', name=None) -> _Tensor: ...
def max_pool2d(input, ksize, strides, padding, data_format='NHWC', name=None) -> _Tensor: ...
def max_pool3d(input, ksize, strides, padding, data_format='NDHWC', name=None) -> _Tensor: ...
def max_pool_v2(input, ksize, strides, padding, data_format=None, name=None) -> _Tensor: ...
def relu(features, name=None) -> _Tensor:
    """`max(features, 0)` for each element. The gradient at 0 is 0."""
def relu6(features, name=None) -> _Tensor:
    """Each element clipped to the range from 0 to 6."""
def selu(features, name=None) -> _Tensor:
    """ELU with the scales that keep a mean of 0 and a variance of 1."""
def sigmoid(x, name=None) -> _Any:
    """`1 / (1 + exp(-x))` for each element, from 0 to 1."""
def softmax(logits, axis=None, name=None, dim=None) -> _Tensor:
    """Turns logits into probabilities that sum to 1 along `axis`, the last by default."""
def softplus(features, name=None) -> _Tensor:
    """`log(1 + exp(x))` for each element: a smooth ReLU."""
def softsign(features, name=None) -> _Tensor:
    """`x / (1 + abs(x))` for each element."""
def tanh(x, name=None) -> _Any:
    """The hyperbolic tangent of each element, from -1 to 1."""
def uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
