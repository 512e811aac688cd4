# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.framework.argument_scopes import (add_arg_scope as contrib_add_arg_scope)
from graphkit.v1.contrib.framework.restoring import (assign_from_checkpoint as assign_from_checkpoint,
    assign_from_checkpoint_fn as assign_from_checkpoint_fn, assign_from_values as assign_from_values,
    assign_from_values_fn as assign_from_values_fn)
from graphkit.v1.contrib.framework.variables import (VariableDeviceChooser as VariableDeviceChooser,
    add_model_variable as add_model_variable, assert_or_get_global_step as assert_or_get_global_step,
    filter_variables as filter_variables, get_local_variables as get_local_variables,
    get_model_variables as get_model_variables, get_trainable_variables as get_trainable_variables,
    get_unique_variable as get_unique_variable, get_variable_full_name as get_variable_full_name,
    get_variables as get_variables, get_variables_by_name as get_variables_by_name,
    get_variables_by_suffix as get_variables_by_suffix, get_variables_to_restore as get_variables_to_restore,
    model_variable as model_variable, variable as variable)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
from graphkit.v1.train.global_step import (assert_global_step as assert_global_step,
    create_global_step as create_global_step, get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step)
__all__ = ['VariableDeviceChooser', 'add_model_variable', 'assert_global_step', 'assert_or_get_global_step',
    'assign_from_checkpoint', 'assign_from_checkpoint_fn', 'assign_from_values', 'assign_from_values_fn',
    'contrib_add_arg_scope', 'create_global_step', 'deprecated', 'filter_variables', 'get_global_step',
    'get_local_variables', 'get_model_variables', 'get_or_create_global_step', 'get_trainable_variables',
    'get_unique_variable', 'get_variable_full_name', 'get_variables', 'get_variables_by_name',
    'get_variables_by_suffix', 'get_variables_to_restore', 'global_variable', 'local_variable',
    'model_variable', 'variable']
def global_variable(initial_value, validate_shape=True, name=None, use_resource=None) -> _Any: ...
def local_variable(initial_value, validate_shape=True, name=None, use_resource=None) -> _Any: ...
