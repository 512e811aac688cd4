# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.keras.backend.algebra import (all as all, any as any, argmax as argmax, argmin as argmin,
    batch_dot as batch_dot, clip as clip, cumprod as cumprod, cumsum as cumsum, dot as dot, elu as elu,
    l2_normalize as l2_normalize, mean as mean, pow as pow, relu as relu, softmax as softmax, sqrt as sqrt,
    std as std, var as var)
from graphkit.v1.keras.backend.entropy import (binary_crossentropy as binary_crossentropy,
    categorical_crossentropy as categorical_crossentropy,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy)
from graphkit.v1.keras.backend.layout import (arange as arange, batch_flatten as batch_flatten,
    concatenate as concatenate, expand_dims as expand_dims, flatten as flatten, gather as gather,
    one_hot as one_hot, permute_dimensions as permute_dimensions, repeat as repeat,
    repeat_elements as repeat_elements, reshape as reshape, resize_images as resize_images,
    resize_volumes as resize_volumes, reverse as reverse, spatial_2d_padding as spatial_2d_padding,
    spatial_3d_padding as spatial_3d_padding, squeeze as squeeze, stack as stack,
    temporal_padding as temporal_padding, tile as tile, transpose as transpose)
from graphkit.v1.keras.backend.nets import (batch_normalization as batch_normalization, bias_add as bias_add,
    conv1d as conv1d, conv2d as conv2d, conv2d_transpose as conv2d_transpose, conv3d as conv3d,
    ctc_batch_cost as ctc_batch_cost, ctc_decode as ctc_decode,
    ctc_label_dense_to_sparse as ctc_label_dense_to_sparse, depthwise_conv2d as depthwise_conv2d,
    dropout as dropout, in_top_k as in_top_k, local_conv1d as local_conv1d, local_conv2d as local_conv2d,
    normalize_batch_in_training as normalize_batch_in_training, pool2d as pool2d, pool3d as pool3d,
    separable_conv2d as separable_conv2d)
from graphkit.v1.keras.backend.running import (foldl as foldl, foldr as foldr, function as function,
    gradients as gradients, in_test_phase as in_test_phase, map_fn as map_fn, print_tensor as print_tensor,
    stop_gradient as stop_gradient, switch as switch)
from graphkit.v1.keras.backend.values import (backend as backend, cast as cast,
    cast_to_floatx as cast_to_floatx, constant as constant, count_params as count_params, dtype as dtype,
    eval as eval, eye as eye, int_shape as int_shape, is_keras_tensor as is_keras_tensor,
    is_sparse as is_sparse, moving_average_update as moving_average_update, ndim as ndim, ones as ones,
    ones_like as ones_like, placeholder as placeholder, random_binomial as random_binomial,
    random_normal as random_normal, random_normal_variable as random_normal_variable,
    random_uniform as random_uniform, random_uniform_variable as random_uniform_variable, shape as shape,
    to_dense as to_dense, truncated_normal as truncated_normal, update as update, update_add as update_add,
    update_sub as update_sub, variable as variable, zeros as zeros, zeros_like as zeros_like)
from graphkit.v1.layers.backend import (batch_get_value as batch_get_value,
    batch_set_value as batch_set_value, clear_session as clear_session, get_session as get_session,
    get_uid as get_uid, get_value as get_value, in_train_phase as in_train_phase,
    learning_phase as learning_phase, learning_phase_scope as learning_phase_scope,
    manual_variable_initialization as manual_variable_initialization, reset_uids as reset_uids,
    set_learning_phase as set_learning_phase, set_session as set_session, set_value as set_value)
from graphkit.v1.layers.config import (epsilon as epsilon, floatx as floatx,
    image_data_format as image_data_format, set_epsilon as set_epsilon, set_floatx as set_floatx,
    set_image_data_format as set_image_data_format)
from graphkit.v1.layers.time_steps import (rnn as rnn)
from graphkit.v1.tensors.graphs import (name_scope as name_scope)
__all__ = ['abs', 'all', 'any', 'arange', 'argmax', 'argmin', 'backend', 'batch_dot', 'batch_flatten',
    'batch_get_value', 'batch_normalization', 'batch_set_value', 'bias_add', 'binary_crossentropy', 'cast',
    'cast_to_floatx', 'categorical_crossentropy', 'clear_session', 'clip', 'concatenate', 'constant',
    'conv1d', 'conv2d', 'conv2d_transpose', 'conv3d', 'cos', 'count_params', 'ctc_batch_cost', 'ctc_decode',
    'ctc_label_dense_to_sparse', 'cumprod', 'cumsum', 'depthwise_conv2d', 'dot', 'dropout', 'dtype', 'elu',
    'epsilon', 'equal', 'eval', 'exp', 'expand_dims', 'eye', 'flatten', 'floatx', 'foldl', 'foldr',
    'function', 'gather', 'get_session', 'get_uid', 'get_value', 'gradients', 'greater', 'greater_equal',
    'hard_sigmoid', 'image_data_format', 'in_test_phase', 'in_top_k', 'in_train_phase', 'int_shape',
    'is_keras_tensor', 'is_sparse', 'l2_normalize', 'learning_phase', 'learning_phase_scope', 'less',
    'less_equal', 'local_conv1d', 'local_conv2d', 'log', 'manual_variable_initialization', 'map_fn', 'max',
    'maximum', 'mean', 'min', 'minimum', 'moving_average_update', 'name_scope', 'ndim',
    'normalize_batch_in_training', 'not_equal', 'one_hot', 'ones', 'ones_like', 'permute_dimensions',
    'placeholder', 'pool2d', 'pool3d', 'pow', 'print_tensor', 'prod', 'random_binomial', 'random_normal',
    'random_normal_variable', 'random_uniform', 'random_uniform_variable', 'relu', 'repeat',
    'repeat_elements', 'reset_uids', 'reshape', 'resize_images', 'resize_volumes', 'reverse', 'rnn', 'round',
    'separable_conv2d', 'set_epsilon', 'set_floatx', 'set_image_data_format', 'set_learning_phase',
    'set_session', 'set_value', 'shape', 'sigmoid', 'sign', 'sin', 'softmax', 'softplus', 'softsign',
    'sparse_categorical_crossentropy', 'spatial_2d_padding', 'spatial_3d_padding', 'sqrt', 'square',
    'squeeze', 'stack', 'std', 'stop_gradient', 'sum', 'switch', 'tanh', 'temporal_padding', 'tile',
    'to_dense', 'transpose', 'truncated_normal', 'update', 'update_add', 'update_sub', 'var', 'variable',
    'zeros', 'zeros_like']
def abs(x) -> _Any: ...
def cos(x) -> _Any: ...
def equal(x, y) -> _Any: ...
def exp(x) -> _Any: ...
def greater(x, y) -> _Any: ...
def greater_equal(x, y) -> _Any: ...
def hard_sigmoid(x) -> _Any: ...
def less(x, y) -> _Any: ...
def less_equal(x, y) -> _Any: ...
def log(x) -> _Any: ...
def max(x, axis=None, keepdims=False) -> _Any: ...
def maximum(x, y) -> _Any: ...
def min(x, axis=None, keepdims=False) -> _Any: ...
def minimum(x, y) -> _Any: ...
def not_equal(x, y) -> _Any: ...
def prod(x, axis=None, keepdims=False) -> _Any: ...
def round(x) -> _Any: ...
def sigmoid(x) -> _Any: ...
def sign(x) -> _Any: ...
def sin(x) -> _Any: ...
def softplus(x) -> _Any: ...
def softsign(x) -> _Any: ...
def square(x) -> _Any: ...
def sum(x, axis=None, keepdims=False) -> _Any: ...
def tanh(x) -> _Any: ...
