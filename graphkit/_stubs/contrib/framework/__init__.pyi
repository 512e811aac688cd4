# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (nest as nest)
from graphkit.v1.contrib.framework.argument_scopes import (add_arg_scope as add_arg_scope,
    arg_scope as arg_scope, arg_scoped_arguments as arg_scoped_arguments,
    current_arg_scope as current_arg_scope, has_arg_scope as has_arg_scope)
from graphkit.v1.contrib.framework.remapping import (load_and_remap_matrix_initializer as load_and_remap_matrix_initializer,
    load_embedding_initializer as load_embedding_initializer,
    load_linear_multiclass_bias_initializer as load_linear_multiclass_bias_initializer,
    load_variable_slot_initializer as load_variable_slot_initializer)
from graphkit.v1.contrib.framework.restoring import (assign_from_checkpoint as assign_from_checkpoint,
    assign_from_checkpoint_fn as assign_from_checkpoint_fn, assign_from_values as assign_from_values,
    assign_from_values_fn as assign_from_values_fn, init_from_checkpoint as init_from_checkpoint,
    list_variables as list_variables, load_variable as load_variable)
from graphkit.v1.contrib.framework.tensors import (assert_scalar_int as assert_scalar_int,
    get_graph_from_inputs as get_graph_from_inputs, get_name_scope as get_name_scope,
    get_placeholders as get_placeholders, py_func as py_func, reduce_sum_n as reduce_sum_n,
    remove_squeezable_dimensions as remove_squeezable_dimensions, with_same_shape as with_same_shape,
    with_shape as with_shape)
from graphkit.v1.contrib.framework.variables import (VariableDeviceChooser as VariableDeviceChooser,
    add_model_variable as add_model_variable, assert_or_get_global_step as assert_or_get_global_step,
    filter_variables as filter_variables, get_local_variables as get_local_variables,
    get_model_variables as get_model_variables, get_trainable_variables as get_trainable_variables,
    get_unique_variable as get_unique_variable, get_variable_full_name as get_variable_full_name,
    get_variables as get_variables, get_variables_by_name as get_variables_by_name,
    get_variables_by_suffix as get_variables_by_suffix, get_variables_to_restore as get_variables_to_restore,
    model_variable as model_variable, variable as variable)
from graphkit.v1.internals.framework import (prepend_name_scope as prepend_name_scope,
    smart_case as smart_case, strip_name_scope as strip_name_scope)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated,
    deprecated_arg_values as deprecated_arg_values, deprecated_args as deprecated_args)
from graphkit.v1.state.orthogonal_kernels import (ConvolutionDeltaOrthogonal as convolutional_delta_orthogonal,
    ConvolutionOrthogonal1D as convolutional_orthogonal_1d,
    ConvolutionOrthogonal2D as convolutional_orthogonal_2d,
    ConvolutionOrthogonal3D as convolutional_orthogonal_3d)
from graphkit.v1.tensors.checks import (assert_same_float_dtype as assert_same_float_dtype,
    assert_scalar as assert_scalar)
from graphkit.v1.tensors.control_flow import (smart_cond as smart_cond,
    smart_constant_value as smart_constant_value)
from graphkit.v1.tensors.graphs import (convert_to_tensor_or_composite as convert_to_tensor_or_sparse_tensor,
    is_tensor as is_tensor)
from graphkit.v1.tensors.rare_specs import (BoundedTensorSpec as BoundedTensorSpec)
from graphkit.v1.tensors.sorting import (argsort as argsort, sort as sort)
from graphkit.v1.tensors.specs import (TensorSpec as TensorSpec)
from graphkit.v1.train.global_step import (assert_global_step as assert_global_step,
    create_global_step as create_global_step, get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step)
__all__ = ['BoundedTensorSpec', 'TensorSpec', 'VariableDeviceChooser', 'add_arg_scope', 'add_model_variable',
    'arg_scope', 'arg_scoped_arguments', 'argsort', 'assert_global_step', 'assert_or_get_global_step',
    'assert_same_float_dtype', 'assert_scalar', 'assert_scalar_int', 'assign_from_checkpoint',
    'assign_from_checkpoint_fn', 'assign_from_values', 'assign_from_values_fn',
    'convert_to_tensor_or_sparse_tensor', 'convolutional_delta_orthogonal', 'convolutional_orthogonal_1d',
    'convolutional_orthogonal_2d', 'convolutional_orthogonal_3d', 'create_global_step', 'current_arg_scope',
    'deprecated', 'deprecated_arg_values', 'deprecated_args', 'filter_variables', 'get_global_step',
    'get_graph_from_inputs', 'get_local_variables', 'get_model_variables', 'get_name_scope',
    'get_or_create_global_step', 'get_placeholders', 'get_trainable_variables', 'get_unique_variable',
    'get_variable_full_name', 'get_variables', 'get_variables_by_name', 'get_variables_by_suffix',
    'get_variables_to_restore', 'global_variable', 'has_arg_scope', 'init_from_checkpoint', 'is_tensor',
    'list_variables', 'load_and_remap_matrix_initializer', 'load_checkpoint', 'load_embedding_initializer',
    'load_linear_multiclass_bias_initializer', 'load_variable', 'load_variable_slot_initializer',
    'local_variable', 'model_variable', 'nest', 'prepend_name_scope', 'py_func', 'reduce_sum_n',
    'remove_squeezable_dimensions', 'smart_case', 'smart_cond', 'smart_constant_value', 'sort',
    'strip_name_scope', 'variable', 'with_same_shape', 'with_shape']
def global_variable(initial_value, validate_shape=True, name=None, use_resource=None) -> _Any: ...
def load_checkpoint(filepattern) -> _Any: ...
def local_variable(initial_value, validate_shape=True, name=None, use_resource=None) -> _Any: ...
