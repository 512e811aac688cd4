# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
import builtins as _builtins
from graphkit.graph.dtypes import DType as _DType
from graphkit.graph.tensor import Tensor as _Tensor
from . import (app as app, audio as audio, autograph as autograph, bitwise as bitwise, compat as compat,
    config as config, contrib as contrib, data as data, debugging as debugging, distribute as distribute,
    distributions as distributions, dtypes as dtypes, errors as errors, estimator as estimator,
    feature_column as feature_column, flags as flags, gfile as gfile, graph_util as graph_util,
    image as image, initializers as initializers, io as io, keras as keras, layers as layers,
    linalg as linalg, lite as lite, logging as logging, lookup as lookup, losses as losses, manip as manip,
    math as math, metrics as metrics, nest as nest, nn as nn, profiler as profiler, python_io as python_io,
    quantization as quantization, queue as queue, ragged as ragged, random as random, raw_ops as raw_ops,
    resource_loader as resource_loader, saved_model as saved_model, sets as sets, signal as signal,
    sparse as sparse, spectral as spectral, strings as strings, summary as summary, test as test, tpu as tpu,
    train as train, version as version, xla as xla)
from graphkit.graph.composite import (IndexedSlices as IndexedSlices, SparseTensor as SparseTensor,
    SparseTensorValue as SparseTensorValue)
from graphkit.graph.convert import (constant as constant, convert_to_tensor as convert_to_tensor,
    register_tensor_conversion_function as register_tensor_conversion_function)
from graphkit.graph.devices import (DeviceSpec as DeviceSpec)
from graphkit.graph.dtypes import (DType as DType, as_dtype as as_dtype)
from graphkit.graph.errors import (OpError as OpError, UnsupportedError as UnsupportedError)
from graphkit.graph.graph import (Graph as Graph, control_dependencies as control_dependencies,
    executing_eagerly as executing_eagerly, get_users_graph as get_default_graph,
    reset_default_graph as reset_default_graph)
from graphkit.graph.keys import (GraphKeys as GraphKeys)
from graphkit.graph.shapes import (Dimension as Dimension, TensorShape as TensorShape)
from graphkit.graph.tensor import (Operation as Operation, Tensor as Tensor)
from graphkit.interop.exporting import (export as export)
from graphkit.interop.flax_layer import (from_flax as from_flax)
from graphkit.interop.flax_module import (to_flax as to_flax)
from graphkit.interop.optax_optimizer import (OptaxOptimizer as OptaxOptimizer)
from graphkit.interop.serving import (load as load)
from graphkit.porting.alias import (install as install)
from graphkit.runtime.lowering import (lower as lower)
from graphkit.runtime.process import (tune_process as tune_process)
from graphkit.runtime.session import (InteractiveSession as InteractiveSession, Session as Session)
from graphkit.v1.data.accumulators import (ConditionalAccumulator as ConditionalAccumulator,
    ConditionalAccumulatorBase as ConditionalAccumulatorBase,
    SparseConditionalAccumulator as SparseConditionalAccumulator)
from graphkit.v1.data.decoding import (decode_compressed as decode_compressed, decode_csv as decode_csv,
    decode_json_example as decode_json_example, decode_raw as decode_raw,
    deserialize_many_sparse as deserialize_many_sparse, matching_files as matching_files,
    parse_tensor as parse_tensor, read_file as read_file, serialize_many_sparse as serialize_many_sparse,
    serialize_sparse as serialize_sparse, serialize_tensor as serialize_tensor, write_file as write_file)
from graphkit.v1.data.iterators import (OptionalSpec as OptionalSpec)
from graphkit.v1.data.lookup import (tables_initializer as initialize_all_tables,
    tables_initializer as tables_initializer)
from graphkit.v1.data.parsing import (FixedLenFeature as FixedLenFeature,
    FixedLenSequenceFeature as FixedLenSequenceFeature, SparseFeature as SparseFeature,
    VarLenFeature as VarLenFeature, parse_example as parse_example,
    parse_single_example as parse_single_example,
    parse_single_sequence_example as parse_single_sequence_example)
from graphkit.v1.data.queues import (FIFOQueue as FIFOQueue,
    FixedLengthRecordReader as FixedLengthRecordReader, IdentityReader as IdentityReader,
    PaddingFIFOQueue as PaddingFIFOQueue, PriorityQueue as PriorityQueue, QueueBase as QueueBase,
    RandomShuffleQueue as RandomShuffleQueue, ReaderBase as ReaderBase, TFRecordReader as TFRecordReader,
    TextLineReader as TextLineReader, WholeFileReader as WholeFileReader)
from graphkit.v1.data.session_tensors import (delete_session_tensor as delete_session_tensor,
    get_session_handle as get_session_handle, get_session_tensor as get_session_tensor)
from graphkit.v1.internals.functions import (function as function, recompute_grad as recompute_grad)
from graphkit.v1.layers.module import (Module as Module)
from graphkit.v1.nn.activations import (log_sigmoid as log_sigmoid)
from graphkit.v1.platform.logging import (get_logger as get_logger)
from graphkit.v1.saving.graphs import (import_graph_def as import_graph_def)
from graphkit.v1.state.assignments import (assign as assign, assign_add as assign_add,
    assign_sub as assign_sub, batch_scatter_update as batch_scatter_update, count_up_to as count_up_to,
    is_variable_initialized as is_variable_initialized)
from graphkit.v1.state.collections import (all_variables as all_variables,
    assert_variables_initialized as assert_variables_initialized, global_variables as global_variables,
    global_variables_initializer as global_variables_initializer,
    global_variables_initializer as initialize_all_variables,
    local_variables_initializer as initialize_local_variables, variables_initializer as initialize_variables,
    local_variables as local_variables, local_variables_initializer as local_variables_initializer,
    model_variables as model_variables, moving_average_variables as moving_average_variables,
    report_uninitialized_variables as report_uninitialized_variables,
    trainable_variables as trainable_variables, variables_initializer as variables_initializer)
from graphkit.v1.state.initializers import (Constant as constant_initializer,
    GlorotNormal as glorot_normal_initializer, GlorotUniform as glorot_uniform_initializer,
    Ones as ones_initializer, Orthogonal as orthogonal_initializer, RandomNormal as random_normal_initializer,
    RandomUniform as random_uniform_initializer, TruncatedNormal as truncated_normal_initializer,
    UniformUnitScaling as uniform_unit_scaling_initializer, VarianceScaling as variance_scaling_initializer,
    Zeros as zeros_initializer)
from graphkit.v1.state.partitions import (fixed_size_partitioner as fixed_size_partitioner,
    min_max_variable_partitioner as min_max_variable_partitioner,
    variable_axis_size_partitioner as variable_axis_size_partitioner)
from graphkit.v1.state.scopes import (VariableScope as VariableScope,
    create_partitioned_variables as create_partitioned_variables, get_local_variable as get_local_variable,
    get_variable as get_variable, get_variable_scope as get_variable_scope, no_regularizer as no_regularizer,
    variable_op_scope as variable_op_scope, variable_scope as variable_scope)
from graphkit.v1.state.templates import (make_template as make_template)
from graphkit.v1.state.variables import (Variable as Variable, VariableAggregation as VariableAggregation,
    VariableSynchronization as VariableSynchronization,
    disable_resource_variables as disable_resource_variables,
    enable_resource_variables as enable_resource_variables,
    resource_variables_enabled as resource_variables_enabled,
    variable_creator_scope as variable_creator_scope)
from graphkit.v1.tensors.arithmetic import (div as div, div_no_nan as div_no_nan, divide as divide,
    floordiv as floordiv, logical_xor as logical_xor, truediv as truediv)
from graphkit.v1.tensors.arrays import (broadcast_static_shape as broadcast_static_shape,
    broadcast_to as broadcast_to, cast as cast, concat as concat, ensure_shape as ensure_shape,
    expand_dims as expand_dims, fill as fill, guarantee_const as guarantee_const, identity as identity,
    identity_n as identity_n, invert_permutation as invert_permutation, ones as ones, ones_like as ones_like,
    pad as pad, parallel_stack as parallel_stack, range as range, rank as rank, reshape as reshape,
    reverse as reverse, reverse as reverse_v2, saturate_cast as saturate_cast, shape as shape,
    shape_n as shape_n, size as size, split as split, squeeze as squeeze, stack as stack,
    stop_gradient as stop_gradient, tile as tile, transpose as transpose, unstack as unstack, zeros as zeros,
    zeros_like as zeros_like)
from graphkit.v1.tensors.bits import (bitcast as bitcast, dequantize as dequantize,
    fake_quant_with_min_max_args as fake_quant_with_min_max_args,
    fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient, quantize as quantize,
    quantize_v2 as quantize_v2)
from graphkit.v1.tensors.checks import (add_check_numerics_ops as add_check_numerics_ops,
    assert_integer as assert_integer, assert_near as assert_near,
    assert_proper_iterable as assert_proper_iterable, assert_rank as assert_rank,
    assert_rank_at_least as assert_rank_at_least, assert_rank_in as assert_rank_in,
    assert_same_float_dtype as assert_same_float_dtype, assert_scalar as assert_scalar,
    assert_type as assert_type, check_numerics as check_numerics, is_non_decreasing as is_non_decreasing,
    is_numeric_tensor as is_numeric_tensor, is_strictly_increasing as is_strictly_increasing,
    verify_tensor_all_finite as verify_tensor_all_finite)
from graphkit.v1.tensors.clip import (clip_by_average_norm as clip_by_average_norm,
    clip_by_global_norm as clip_by_global_norm, clip_by_norm as clip_by_norm, clip_by_value as clip_by_value,
    global_norm as global_norm)
from graphkit.v1.tensors.control_flow import (Assert as Assert, case as case, cond as cond, group as group,
    no_op as no_op, switch_case as switch_case, tuple_ as tuple, while_loop as while_loop)
from graphkit.v1.tensors.diagonals import (diag as diag, diag_part as diag_part, eye as eye,
    matrix_band_part as matrix_band_part, matrix_diag as matrix_diag, matrix_diag_part as matrix_diag_part,
    matrix_set_diag as matrix_set_diag)
from graphkit.v1.tensors.functional import (map_fn as map_fn, scan as scan, vectorized_map as vectorized_map)
from graphkit.v1.tensors.gradients import (AggregationMethod as AggregationMethod, no_gradient as NoGradient,
    no_gradient as NotDifferentiable, RegisterGradient as RegisterGradient,
    UnconnectedGradients as UnconnectedGradients, custom_gradient as custom_gradient,
    grad_pass_through as grad_pass_through, gradients as gradients, no_gradient as no_gradient)
from graphkit.v1.tensors.graphs import (add_to_collection as add_to_collection,
    add_to_collections as add_to_collections, colocate_with as colocate_with, container as container,
    convert_to_tensor_or_composite as convert_to_tensor_or_indexed_slices,
    convert_to_tensor_or_composite as convert_to_tensor_or_sparse_tensor, device as device,
    dimension_at_index as dimension_at_index, dimension_value as dimension_value,
    choose_control_flow as disable_control_flow_v2, choose_control_flow as enable_control_flow_v2,
    get_collection as get_collection, get_collection_ref as get_collection_ref,
    get_default_session as get_default_session, get_static_value as get_static_value, is_tensor as is_tensor,
    name_scope as name_scope, op_scope as op_scope, placeholder as placeholder,
    placeholder_with_default as placeholder_with_default)
from graphkit.v1.tensors.host import (Print as Print, numpy_function as numpy_function, print as print,
    py_func as py_func, timestamp as timestamp)
from graphkit.v1.tensors.indexing import (batch_gather as batch_gather, boolean_mask as boolean_mask,
    dynamic_partition as dynamic_partition, dynamic_stitch as dynamic_stitch, gather as gather,
    gather_nd as gather_nd, one_hot as one_hot, scatter_nd as scatter_nd, sequence_mask as sequence_mask,
    slice as slice, strided_slice as strided_slice, tensor_scatter_add as tensor_scatter_add,
    tensor_scatter_add as tensor_scatter_nd_add, tensor_scatter_sub as tensor_scatter_nd_sub,
    tensor_scatter_update as tensor_scatter_nd_update, tensor_scatter_sub as tensor_scatter_sub,
    tensor_scatter_update as tensor_scatter_update, unravel_index as unravel_index, where as where,
    where_v2 as where_v2)
from graphkit.v1.tensors.linalg import (cross as cross, einsum as einsum, matmul as matmul,
    matrix_transpose as matrix_transpose, sparse_matmul as sparse_matmul, tensordot as tensordot,
    trace as trace)
from graphkit.v1.tensors.linalg_solvers import (cholesky_solve as cholesky_solve, inv as matrix_inverse,
    solve as matrix_solve, lstsq as matrix_solve_ls, triangular_solve as matrix_triangular_solve,
    norm as norm, qr as qr, eigh as self_adjoint_eig, eigvalsh as self_adjoint_eigvals, svd as svd)
from graphkit.v1.tensors.math import (abs as abs, accumulate_n as accumulate_n, add_n as add_n,
    angle as angle, atan2 as atan2, betainc as betainc, complex as complex, conj as conj, igamma as igamma,
    igammac as igammac, imag as imag, lbeta as lbeta, linspace as lin_space, linspace as linspace,
    polygamma as polygamma, real as real, scalar_mul as scalar_mul, zeta as zeta)
from graphkit.v1.tensors.modes import (disable_eager_execution as disable_eager_execution,
    stay_with_version_1 as disable_tensor_equality, disable_eager_execution as disable_v2_behavior,
    stay_with_version_1 as disable_v2_tensorshape, enable_eager_execution as enable_eager_execution,
    init_scope as init_scope)
from graphkit.v1.tensors.protos import (make_ndarray as make_ndarray, make_tensor_proto as make_tensor_proto)
from graphkit.v1.tensors.py_functions import (py_function as py_function)
from graphkit.v1.tensors.ragged.factories import (RaggedTensorSpec as RaggedTensorSpec)
from graphkit.v1.tensors.ragged.tensor import (RaggedTensor as RaggedTensor)
from graphkit.v1.tensors.random import (get_seed as get_seed, multinomial as multinomial,
    random_crop as random_crop, random_gamma as random_gamma, random_normal as random_normal,
    random_poisson as random_poisson, random_shuffle as random_shuffle, random_uniform as random_uniform,
    set_random_seed as set_random_seed, truncated_normal as truncated_normal)
from graphkit.v1.tensors.rare_specs import (IndexedSlicesSpec as IndexedSlicesSpec,
    TensorArraySpec as TensorArraySpec)
from graphkit.v1.tensors.rearranging import (batch_to_space as batch_to_space,
    batch_to_space_nd as batch_to_space_nd, broadcast_dynamic_shape as broadcast_dynamic_shape,
    depth_to_space as depth_to_space, extract_image_patches as extract_image_patches,
    extract_volume_patches as extract_volume_patches, meshgrid as meshgrid, repeat as repeat,
    required_space_to_batch_paddings as required_space_to_batch_paddings,
    reverse_sequence as reverse_sequence, roll as roll, space_to_batch as space_to_batch,
    space_to_batch_nd as space_to_batch_nd, space_to_depth as space_to_depth)
from graphkit.v1.tensors.reductions import (count_nonzero as count_nonzero)
from graphkit.v1.tensors.segments import (bincount as bincount, confusion_matrix as confusion_matrix,
    histogram_fixed_width as histogram_fixed_width, histogram_fixed_width_bins as histogram_fixed_width_bins)
from graphkit.v1.tensors.sorting import (argsort as argsort, searchsorted as searchsorted,
    setdiff1d as setdiff1d, sort as sort, unique as unique, unique_with_counts as unique_with_counts)
from graphkit.v1.tensors.sparse import (sparse_concat as sparse_concat,
    sparse_fill_empty_rows as sparse_fill_empty_rows, sparse_mask as sparse_mask,
    sparse_merge as sparse_merge, sparse_placeholder as sparse_placeholder, sparse_reorder as sparse_reorder,
    sparse_reset_shape as sparse_reset_shape, sparse_reshape as sparse_reshape,
    sparse_retain as sparse_retain, sparse_slice as sparse_slice, sparse_split as sparse_split,
    sparse_tensor_to_dense as sparse_tensor_to_dense, sparse_to_dense as sparse_to_dense,
    sparse_to_indicator as sparse_to_indicator, sparse_transpose as sparse_transpose)
from graphkit.v1.tensors.sparse_math import (edit_distance as edit_distance, sparse_add as sparse_add,
    sparse_maximum as sparse_maximum, sparse_minimum as sparse_minimum, sparse_softmax as sparse_softmax,
    sparse_tensor_dense_matmul as sparse_tensor_dense_matmul)
from graphkit.v1.tensors.specs import (SparseTensorSpec as SparseTensorSpec, TensorSpec as TensorSpec,
    TypeSpec as TypeSpec)
from graphkit.v1.tensors.strings import (as_string as as_string, decode_base64 as decode_base64,
    encode_base64 as encode_base64, fingerprint as fingerprint, reduce_join as reduce_join,
    regex_replace as regex_replace, string_join as string_join, string_split as string_split,
    string_strip as string_strip, string_to_hash_bucket as string_to_hash_bucket,
    string_to_hash_bucket_fast as string_to_hash_bucket_fast,
    string_to_hash_bucket_strong as string_to_hash_bucket_strong, string_to_number as string_to_number,
    substr as substr)
from graphkit.v1.tensors.tensor_array import (TensorArray as TensorArray)
from graphkit.v1.tools.wrap_function import (wrap_function as wrap_function)
from graphkit.v1.train.critical_sections import (CriticalSection as CriticalSection)
from graphkit.v1.train.gradient_tape import (GradientTape as GradientTape, hessians as hessians)
__all__ = ['AUTO_REUSE', 'AggregationMethod', 'Assert', 'AttrValue', 'COMPILER_VERSION',
    'ConditionalAccumulator', 'ConditionalAccumulatorBase', 'ConfigProto', 'CriticalSection', 'DType',
    'DeviceSpec', 'Dimension', 'Event', 'FIFOQueue', 'FixedLenFeature', 'FixedLenSequenceFeature',
    'FixedLengthRecordReader', 'GIT_VERSION', 'GPUOptions', 'GRAPH_DEF_VERSION',
    'GRAPH_DEF_VERSION_MIN_CONSUMER', 'GRAPH_DEF_VERSION_MIN_PRODUCER', 'GradientTape', 'Graph', 'GraphDef',
    'GraphKeys', 'GraphOptions', 'HistogramProto', 'IdentityReader', 'IndexedSlices', 'IndexedSlicesSpec',
    'InteractiveSession', 'LogMessage', 'MetaGraphDef', 'Module', 'NameAttrList', 'NoGradient', 'NodeDef',
    'NotDifferentiable', 'OpError', 'Operation', 'OptaxOptimizer', 'OptimizerOptions', 'OptionalSpec',
    'PaddingFIFOQueue', 'Print', 'PriorityQueue', 'QUANTIZED_DTYPES', 'QueueBase', 'RaggedTensor',
    'RaggedTensorSpec', 'RandomShuffleQueue', 'ReaderBase', 'RegisterGradient', 'RunMetadata', 'RunOptions',
    'Session', 'SessionLog', 'SparseConditionalAccumulator', 'SparseFeature', 'SparseTensor',
    'SparseTensorSpec', 'SparseTensorValue', 'Summary', 'SummaryMetadata', 'TFRecordReader', 'Tensor',
    'TensorArray', 'TensorArraySpec', 'TensorInfo', 'TensorShape', 'TensorSpec', 'TextLineReader', 'TypeSpec',
    'UnconnectedGradients', 'UnsupportedError', 'VERSION', 'VarLenFeature', 'Variable', 'VariableAggregation',
    'VariableScope', 'VariableSynchronization', 'WholeFileReader', '__version__', 'abs', 'accumulate_n',
    'acos', 'acosh', 'add', 'add_check_numerics_ops', 'add_n', 'add_to_collection', 'add_to_collections',
    'all_variables', 'angle', 'app', 'arg_max', 'arg_min', 'argmax', 'argmin', 'argsort', 'as_dtype',
    'as_string', 'asin', 'asinh', 'assert_equal', 'assert_greater', 'assert_greater_equal', 'assert_integer',
    'assert_less', 'assert_less_equal', 'assert_near', 'assert_negative', 'assert_non_negative',
    'assert_non_positive', 'assert_none_equal', 'assert_positive', 'assert_proper_iterable', 'assert_rank',
    'assert_rank_at_least', 'assert_rank_in', 'assert_same_float_dtype', 'assert_scalar', 'assert_type',
    'assert_variables_initialized', 'assign', 'assign_add', 'assign_sub', 'atan', 'atan2', 'atanh', 'audio',
    'autograph', 'batch_gather', 'batch_scatter_update', 'batch_to_space', 'batch_to_space_nd', 'betainc',
    'bfloat16', 'bincount', 'bitcast', 'bitwise', 'bool', 'boolean_mask', 'broadcast_dynamic_shape',
    'broadcast_static_shape', 'broadcast_to', 'case', 'cast', 'ceil', 'check_numerics', 'cholesky',
    'cholesky_solve', 'clip_by_average_norm', 'clip_by_global_norm', 'clip_by_norm', 'clip_by_value',
    'colocate_with', 'compat', 'complex', 'complex128', 'complex64', 'concat', 'cond', 'config',
    'confusion_matrix', 'conj', 'constant', 'constant_initializer', 'container', 'contrib',
    'control_dependencies', 'control_flow_v2_enabled', 'convert_to_tensor',
    'convert_to_tensor_or_indexed_slices', 'convert_to_tensor_or_sparse_tensor', 'cos', 'cosh',
    'count_nonzero', 'count_up_to', 'create_partitioned_variables', 'cross', 'cumprod', 'cumsum',
    'custom_gradient', 'data', 'debugging', 'decode_base64', 'decode_compressed', 'decode_csv',
    'decode_json_example', 'decode_raw', 'delete_session_tensor', 'depth_to_space', 'dequantize',
    'deserialize_many_sparse', 'device', 'diag', 'diag_part', 'digamma', 'dimension_at_index',
    'dimension_value', 'disable_control_flow_v2', 'disable_eager_execution', 'disable_resource_variables',
    'disable_tensor_equality', 'disable_v2_behavior', 'disable_v2_tensorshape', 'distribute', 'distributions',
    'div', 'div_no_nan', 'divide', 'double', 'dtypes', 'dynamic_partition', 'dynamic_stitch', 'edit_distance',
    'einsum', 'enable_control_flow_v2', 'enable_eager_execution', 'enable_resource_variables',
    'encode_base64', 'ensure_shape', 'equal', 'erf', 'erfc', 'errors', 'estimator', 'executing_eagerly',
    'exp', 'expand_dims', 'expm1', 'export', 'extract_image_patches', 'extract_volume_patches', 'eye',
    'fake_quant_with_min_max_args', 'fake_quant_with_min_max_args_gradient', 'fake_quant_with_min_max_vars',
    'fake_quant_with_min_max_vars_gradient', 'fake_quant_with_min_max_vars_per_channel',
    'fake_quant_with_min_max_vars_per_channel_gradient', 'feature_column', 'fft', 'fft2d', 'fft3d', 'fill',
    'fingerprint', 'fixed_size_partitioner', 'flags', 'float16', 'float32', 'float64', 'floor', 'floor_div',
    'floordiv', 'floormod', 'foldl', 'foldr', 'from_flax', 'function', 'gather', 'gather_nd',
    'get_collection', 'get_collection_ref', 'get_default_graph', 'get_default_session', 'get_local_variable',
    'get_logger', 'get_seed', 'get_session_handle', 'get_session_tensor', 'get_static_value', 'get_variable',
    'get_variable_scope', 'gfile', 'global_norm', 'global_variables', 'global_variables_initializer',
    'glorot_normal_initializer', 'glorot_uniform_initializer', 'grad_pass_through', 'gradients', 'graph_util',
    'greater', 'greater_equal', 'group', 'guarantee_const', 'half', 'hessians', 'histogram_fixed_width',
    'histogram_fixed_width_bins', 'identity', 'identity_n', 'ifft', 'ifft2d', 'ifft3d', 'igamma', 'igammac',
    'imag', 'image', 'import_graph_def', 'init_scope', 'initialize_all_tables', 'initialize_all_variables',
    'initialize_local_variables', 'initialize_variables', 'initializers', 'install', 'int16', 'int32',
    'int64', 'int8', 'invert_permutation', 'io', 'is_finite', 'is_inf', 'is_nan', 'is_non_decreasing',
    'is_numeric_tensor', 'is_strictly_increasing', 'is_tensor', 'is_variable_initialized', 'keras', 'layers',
    'lbeta', 'less', 'less_equal', 'lgamma', 'lin_space', 'linalg', 'linspace', 'lite', 'load',
    'local_variables', 'local_variables_initializer', 'log', 'log1p', 'log_sigmoid', 'logging', 'logical_and',
    'logical_not', 'logical_or', 'logical_xor', 'lookup', 'losses', 'lower', 'make_ndarray', 'make_template',
    'make_tensor_proto', 'manip', 'map_fn', 'matching_files', 'math', 'matmul', 'matrix_band_part',
    'matrix_determinant', 'matrix_diag', 'matrix_diag_part', 'matrix_inverse', 'matrix_set_diag',
    'matrix_solve', 'matrix_solve_ls', 'matrix_square_root', 'matrix_transpose', 'matrix_triangular_solve',
    'maximum', 'meshgrid', 'metrics', 'min_max_variable_partitioner', 'minimum', 'mod', 'model_variables',
    'moving_average_variables', 'multinomial', 'multiply', 'name_scope', 'negative', 'nest', 'newaxis', 'nn',
    'no_gradient', 'no_op', 'no_regularizer', 'norm', 'not_equal', 'numpy_function', 'one_hot', 'ones',
    'ones_initializer', 'ones_like', 'op_scope', 'orthogonal_initializer', 'pad', 'parallel_stack',
    'parse_example', 'parse_single_example', 'parse_single_sequence_example', 'parse_tensor', 'placeholder',
    'placeholder_with_default', 'polygamma', 'pow', 'print', 'profiler', 'py_func', 'py_function',
    'python_io', 'qint16', 'qint32', 'qint8', 'qr', 'quantization', 'quantize', 'quantize_v2', 'queue',
    'quint16', 'quint8', 'ragged', 'random', 'random_crop', 'random_gamma', 'random_normal',
    'random_normal_initializer', 'random_poisson', 'random_shuffle', 'random_uniform',
    'random_uniform_initializer', 'range', 'rank', 'raw_ops', 'read_file', 'real', 'realdiv', 'reciprocal',
    'recompute_grad', 'reduce_all', 'reduce_any', 'reduce_join', 'reduce_logsumexp', 'reduce_max',
    'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_sum', 'regex_replace',
    'register_tensor_conversion_function', 'repeat', 'report_uninitialized_variables',
    'required_space_to_batch_paddings', 'reset_default_graph', 'reshape', 'resource', 'resource_loader',
    'resource_variables_enabled', 'reverse', 'reverse_sequence', 'reverse_v2', 'rint', 'roll', 'round',
    'rsqrt', 'saturate_cast', 'saved_model', 'scalar_mul', 'scan', 'scatter_add', 'scatter_div',
    'scatter_max', 'scatter_min', 'scatter_mul', 'scatter_nd', 'scatter_nd_add', 'scatter_nd_sub',
    'scatter_nd_update', 'scatter_sub', 'scatter_update', 'searchsorted', 'segment_max', 'segment_mean',
    'segment_min', 'segment_prod', 'segment_sum', 'self_adjoint_eig', 'self_adjoint_eigvals', 'sequence_mask',
    'serialize_many_sparse', 'serialize_sparse', 'serialize_tensor', 'set_random_seed', 'setdiff1d', 'sets',
    'shape', 'shape_n', 'sigmoid', 'sign', 'signal', 'sin', 'sinh', 'size', 'slice', 'sort', 'space_to_batch',
    'space_to_batch_nd', 'space_to_depth', 'sparse', 'sparse_add', 'sparse_concat', 'sparse_fill_empty_rows',
    'sparse_mask', 'sparse_matmul', 'sparse_maximum', 'sparse_merge', 'sparse_minimum', 'sparse_placeholder',
    'sparse_reduce_max', 'sparse_reduce_max_sparse', 'sparse_reduce_sum', 'sparse_reduce_sum_sparse',
    'sparse_reorder', 'sparse_reset_shape', 'sparse_reshape', 'sparse_retain', 'sparse_segment_mean',
    'sparse_segment_sqrt_n', 'sparse_segment_sum', 'sparse_slice', 'sparse_softmax', 'sparse_split',
    'sparse_tensor_dense_matmul', 'sparse_tensor_to_dense', 'sparse_to_dense', 'sparse_to_indicator',
    'sparse_transpose', 'spectral', 'split', 'sqrt', 'square', 'squared_difference', 'squeeze', 'stack',
    'stop_gradient', 'strided_slice', 'string', 'string_join', 'string_split', 'string_strip',
    'string_to_hash_bucket', 'string_to_hash_bucket_fast', 'string_to_hash_bucket_strong', 'string_to_number',
    'strings', 'substr', 'subtract', 'summary', 'svd', 'switch_case', 'tables_initializer', 'tan', 'tanh',
    'tensor_scatter_add', 'tensor_scatter_nd_add', 'tensor_scatter_nd_sub', 'tensor_scatter_nd_update',
    'tensor_scatter_sub', 'tensor_scatter_update', 'tensordot', 'test', 'tile', 'timestamp', 'to_bfloat16',
    'to_complex128', 'to_complex64', 'to_double', 'to_flax', 'to_float', 'to_int32', 'to_int64', 'tpu',
    'trace', 'train', 'trainable_variables', 'transpose', 'truediv', 'truncated_normal',
    'truncated_normal_initializer', 'truncatediv', 'truncatemod', 'tune_process', 'tuple', 'uint16', 'uint32',
    'uint64', 'uint8', 'uniform_unit_scaling_initializer', 'unique', 'unique_with_counts', 'unravel_index',
    'unsorted_segment_max', 'unsorted_segment_mean', 'unsorted_segment_min', 'unsorted_segment_prod',
    'unsorted_segment_sqrt_n', 'unsorted_segment_sum', 'unstack', 'variable_axis_size_partitioner',
    'variable_creator_scope', 'variable_op_scope', 'variable_scope', 'variables_initializer',
    'variance_scaling_initializer', 'variant', 'vectorized_map', 'verify_tensor_all_finite', 'version',
    'where', 'where_v2', 'while_loop', 'wrap_function', 'write_file', 'xla', 'zeros', 'zeros_initializer',
    'zeros_like', 'zeta']
AUTO_REUSE: _Any
class AttrValue(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
COMPILER_VERSION: _builtins.str
class ConfigProto(_Any):
    """A session's settings, such as `allow_soft_placement`. Thread counts change nothing."""
    def __init__(self, *, device_count=None, intra_op_parallelism_threads=None, inter_op_parallelism_threads=None, use_per_session_threads=None, session_inter_op_thread_pool=None, placement_period=None, device_filters=None, gpu_options=None, pluggable_device_options=None, allow_soft_placement=None, log_device_placement=None, graph_options=None, operation_timeout_in_ms=None, rpc_options=None, cluster_def=None, isolate_session_state=None, share_cluster_devices_in_session=None, experimental=None) -> None: ...
class Event(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
GIT_VERSION: _builtins.str
class GPUOptions(_Any):
    """The GPU settings in a `ConfigProto`, such as `allow_growth`."""
    def __init__(self, *, per_process_gpu_memory_fraction=None, allow_growth=None, allocator_type=None, deferred_deletion_bytes=None, visible_device_list=None, polling_active_delay_usecs=None, polling_inactive_delay_msecs=None, force_gpu_compatible=None, experimental=None) -> None: ...
GRAPH_DEF_VERSION: _builtins.int
GRAPH_DEF_VERSION_MIN_CONSUMER: _builtins.int
GRAPH_DEF_VERSION_MIN_PRODUCER: _builtins.int
class GraphDef(_Any):
    """A graph's nodes as a message. Fill it by `ParseFromString`, then call `import_graph_def`."""
    def __init__(self, *, node=None, versions=None, version=None, library=None, debug_info=None) -> None: ...
class GraphOptions(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class HistogramProto(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class LogMessage(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class MetaGraphDef(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class NameAttrList(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class NodeDef(_Any):
    """One node of a `GraphDef`: its name, op type, inputs, device and attributes."""
    def __init__(self, *, name=None, op=None, input=None, device=None, attr=None, experimental_debug_info=None, experimental_type=None) -> None: ...
class OptimizerOptions(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
QUANTIZED_DTYPES: _Any
class RunMetadata(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class RunOptions(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class SessionLog(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class Summary(_Any):
    """Tagged values for `FileWriter.add_summary`, such as `Summary.Value(tag=t, simple_value=x)`."""
    def __init__(self, *, value=None) -> None: ...
class SummaryMetadata(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class TensorInfo(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
VERSION: _builtins.str
def acos(x, name=None) -> _Any:
    """The arccosine of each element, in radians."""
def acosh(x, name=None) -> _Any:
    """The inverse hyperbolic cosine of each element."""
def add(x, y, name=None) -> _Tensor:
    """`x + y` for each element. Strings are joined. Operands broadcast."""
def arg_max(input, dimension, output_type=..., name=None) -> _Tensor: ...
def arg_min(input, dimension, output_type=..., name=None) -> _Tensor: ...
def argmax(input, axis=None, name=None, dimension=None, output_type=...) -> _Tensor:
    """The index of the largest value along `axis`, as int64. The default axis is 0, not the last."""
def argmin(input, axis=None, name=None, dimension=None, output_type=...) -> _Tensor:
    """The index of the smallest value along `axis`, as int64. The default axis is 0, not the last."""
def asin(x, name=None) -> _Any:
    """The arcsine of each element, in radians."""
def asinh(x, name=None) -> _Any:
    """The inverse hyperbolic sine of each element."""
def assert_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_greater(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_greater_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_less(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_less_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_negative(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_non_negative(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_non_positive(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_none_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_positive(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def atan(x, name=None) -> _Any:
    """The arctangent of each element, in radians."""
def atanh(x, name=None) -> _Any:
    """The inverse hyperbolic tangent of each element."""
bfloat16: _DType
bool: _DType
def ceil(x, name=None) -> _Any:
    """Each element rounded up. The result is still a float."""
def cholesky(input, name=None) -> _Any: ...
complex128: _DType
complex64: _DType
def control_flow_v2_enabled() -> _Any: ...
def cos(x, name=None) -> _Any:
    """The cosine of each element, an angle in radians."""
def cosh(x, name=None) -> _Any:
    """The hyperbolic cosine of each element."""
def cumprod(x, axis=0, exclusive=False, reverse=False, name=None) -> _Tensor: ...
def cumsum(x, axis=0, exclusive=False, reverse=False, name=None) -> _Tensor: ...
def digamma(x, name=None) -> _Any:
    """The derivative of `lgamma` at each element."""
double: _DType
def equal(x, y, name=None) -> _Tensor:
    """Whether elements are equal; `==` on tensors only compares identity. Operands broadcast."""
def erf(x, name=None) -> _Any:
    """The Gauss error function of each element."""
def erfc(x, name=None) -> _Any:
    """`1 - erf(x)` for each element, accurate for large `x`."""
def exp(x, name=None) -> _Any:
    """e to the power of each element."""
def expm1(x, name=None) -> _Any:
    """`exp(x) - 1` for each element, accurate near 0."""
def fake_quant_with_min_max_vars(inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Tensor: ...
def fake_quant_with_min_max_vars_gradient(gradients, inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Any: ...
def fake_quant_with_min_max_vars_per_channel(inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Tensor: ...
def fake_quant_with_min_max_vars_per_channel_gradient(gradients, inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Any: ...
def fft(input, name=None) -> _Tensor: ...
def fft2d(input, name=None) -> _Tensor: ...
def fft3d(input, name=None) -> _Tensor: ...
float16: _DType
float32: _DType
float64: _DType
def floor(x, name=None) -> _Any:
    """Each element rounded down. The result is still a float."""
def floor_div(x, y, name=None) -> _Tensor:
    """`x / y` rounded down, for each element. Operands broadcast."""
def floormod(x, y, name=None) -> _Tensor:
    """The remainder of `x / y`, with the sign of `y`. Operands broadcast."""
def foldl(fn, elems, initializer=None, parallel_iterations=10, back_prop=True, swap_memory=False, name=None) -> _Any: ...
def foldr(fn, elems, initializer=None, parallel_iterations=10, back_prop=True, swap_memory=False, name=None) -> _Any: ...
def greater(x, y, name=None) -> _Tensor:
    """`x > y` for each element. Operands broadcast."""
def greater_equal(x, y, name=None) -> _Tensor:
    """`x >= y` for each element. Operands broadcast."""
half: _DType
def ifft(input, name=None) -> _Tensor: ...
def ifft2d(input, name=None) -> _Tensor: ...
def ifft3d(input, name=None) -> _Tensor: ...
int16: _DType
int32: _DType
int64: _DType
int8: _DType
def is_finite(x, name=None) -> _Any:
    """Whether each element is neither NaN nor infinite."""
def is_inf(x, name=None) -> _Any:
    """Whether each element is infinite, of either sign."""
def is_nan(x, name=None) -> _Any:
    """Whether each element is NaN."""
def less(x, y, name=None) -> _Tensor:
    """`x < y` for each element. Operands broadcast."""
def less_equal(x, y, name=None) -> _Tensor:
    """`x <= y` for each element. Operands broadcast."""
def lgamma(x, name=None) -> _Any:
    """`log(abs(gamma(x)))` for each element."""
def log(x, name=None) -> _Any:
    """The natural logarithm of each element: -inf at 0, and NaN below it."""
def log1p(x, name=None) -> _Any:
    """`log(1 + x)` for each element, accurate near 0."""
def logical_and(x, y, name=None) -> _Tensor:
    """`x & y` for each pair of booleans. Operands broadcast."""
def logical_not(x, name=None) -> _Any:
    """The opposite of each boolean."""
def logical_or(x, y, name=None) -> _Tensor:
    """`x | y` for each pair of booleans. Operands broadcast."""
def matrix_determinant(input, name=None) -> _Any: ...
def matrix_square_root(input, name=None) -> _Any: ...
def maximum(x, y, name=None) -> _Tensor:
    """The larger of `x` and `y` for each element. Operands broadcast."""
def minimum(x, y, name=None) -> _Tensor:
    """The smaller of `x` and `y` for each element. Operands broadcast."""
def mod(x, y, name=None) -> _Tensor:
    """The remainder of `x / y`, with the sign of `y`. Operands broadcast."""
def multiply(x, y, name=None) -> _Tensor:
    """`x * y` for each element; `matmul` is the matrix product. Operands broadcast."""
def negative(x, name=None) -> _Any:
    """`-x` for each element."""
newaxis: _Any
def not_equal(x, y, name=None) -> _Tensor:
    """Whether elements differ; `!=` on tensors only compares identity. Operands broadcast."""
def pow(x, y, name=None) -> _Tensor:
    """`x ** y` for each element. Operands broadcast."""
qint16: _DType
qint32: _DType
qint8: _DType
quint16: _DType
quint8: _DType
def realdiv(x, y, name=None) -> _Tensor:
    """`x / y` for each element, with no cast of integers. Operands broadcast."""
def reciprocal(x, name=None) -> _Any:
    """`1 / x` for each element."""
def reduce_all(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """Whether all booleans are true over `axis`, or over all axes by default."""
def reduce_any(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """Whether any boolean is true over `axis`, or over all axes by default."""
def reduce_logsumexp(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """`log(sum(exp(x)))` without overflow, over `axis` or all axes."""
def reduce_max(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The largest value over `axis`, or over all axes by default. NaN is skipped."""
def reduce_mean(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The mean over `axis`, or over all axes by default. A mean of integers is truncated."""
def reduce_min(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The smallest value over `axis`, or over all axes by default. NaN is skipped."""
def reduce_prod(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The product over `axis`, or over all axes by default."""
def reduce_sum(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The sum over `axis`, or over all axes by default. `keepdims` keeps them with size 1."""
resource: _DType
def rint(x, name=None) -> _Any:
    """Each float rounded to a whole number, halves to the even one."""
def round(x, name=None) -> _Any:
    """Each element rounded to a whole number, halves to the even one."""
def rsqrt(x, name=None) -> _Any:
    """`1 / sqrt(x)` for each element."""
def scatter_add(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_div(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_max(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_min(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_mul(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_nd_add(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_nd_sub(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_nd_update(ref, indices, updates, use_locking=True, name=None) -> _Tensor: ...
def scatter_sub(ref, indices, updates, use_locking=False, name=None) -> _Tensor: ...
def scatter_update(ref, indices, updates, use_locking=True, name=None) -> _Tensor: ...
def segment_max(data, segment_ids, name=None) -> _Tensor: ...
def segment_mean(data, segment_ids, name=None) -> _Tensor: ...
def segment_min(data, segment_ids, name=None) -> _Tensor: ...
def segment_prod(data, segment_ids, name=None) -> _Tensor: ...
def segment_sum(data, segment_ids, name=None) -> _Tensor: ...
def sigmoid(x, name=None) -> _Any:
    """`1 / (1 + exp(-x))` for each element, from 0 to 1."""
def sign(x, name=None) -> _Any:
    """-1, 0 or 1 for each element, in the dtype of `x`."""
def sin(x, name=None) -> _Any:
    """The sine of each element, an angle in radians."""
def sinh(x, name=None) -> _Any:
    """The hyperbolic sine of each element."""
def sparse_reduce_max(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def sparse_reduce_max_sparse(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def sparse_reduce_sum(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def sparse_reduce_sum_sparse(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def sparse_segment_mean(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
def sparse_segment_sqrt_n(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
def sparse_segment_sum(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
def sqrt(x, name=None) -> _Any:
    """The square root of each element. Its gradient at 0 is infinite."""
def square(x, name=None) -> _Any:
    """`x * x` for each element."""
def squared_difference(x, y, name=None) -> _Tensor:
    """`(x - y) ** 2` for each element. Operands broadcast."""
string: _DType
def subtract(x, y, name=None) -> _Tensor:
    """`x - y` for each element. Operands broadcast."""
def tan(x, name=None) -> _Any:
    """The tangent of each element, an angle in radians."""
def tanh(x, name=None) -> _Any:
    """The hyperbolic tangent of each element, from -1 to 1."""
def to_bfloat16(x, name='ToBFloat16') -> _Tensor:
    """Casts `x` to bfloat16, as `tf.cast` does."""
def to_complex128(x, name='ToComplex128') -> _Tensor:
    """Casts `x` to complex128, as `tf.cast` does."""
def to_complex64(x, name='ToComplex64') -> _Tensor:
    """Casts `x` to complex64, as `tf.cast` does."""
def to_double(x, name='ToDouble') -> _Tensor:
    """Casts `x` to float64, as `tf.cast` does."""
def to_float(x, name='ToFloat') -> _Tensor:
    """Casts `x` to float32, as `tf.cast` does."""
def to_int32(x, name='ToInt32') -> _Tensor:
    """Casts `x` to int32, as `tf.cast` does."""
def to_int64(x, name='ToInt64') -> _Tensor:
    """Casts `x` to int64, as `tf.cast` does."""
def truncatediv(x, y, name=None) -> _Tensor:
    """Integer `x / y`, rounded toward 0. Operands broadcast."""
def truncatemod(x, y, name=None) -> _Tensor:
    """The remainder of `x / y`, with the sign of `x`. Operands broadcast."""
uint16: _DType
uint32: _DType
uint64: _DType
uint8: _DType
def unsorted_segment_max(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_mean(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_min(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_prod(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_sqrt_n(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_sum(data, segment_ids, num_segments, name=None) -> _Tensor: ...
variant: _DType
__version__: _builtins.str
