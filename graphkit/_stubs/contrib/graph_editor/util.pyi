# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.graph_editor.elements import (ControlOutputs as ControlOutputs,
    check_graphs as check_graphs, concatenate_unique as concatenate_unique,
    find_corresponding as find_corresponding, find_corresponding_elem as find_corresponding_elem,
    flatten_tree as flatten_tree, get_consuming_ops as get_consuming_ops,
    get_generating_ops as get_generating_ops,
    get_predefined_collection_names as get_predefined_collection_names, get_tensors as get_tensors,
    get_unique_graph as get_unique_graph, is_iterable as is_iterable, make_list_of_op as make_list_of_op,
    make_list_of_t as make_list_of_t,
    make_placeholder_from_dtype_and_shape as make_placeholder_from_dtype_and_shape,
    make_placeholder_from_tensor as make_placeholder_from_tensor, placeholder_name as placeholder_name,
    scope_basename as scope_basename, scope_dirname as scope_dirname, scope_finalize as scope_finalize,
    transform_tree as transform_tree)
__all__ = ['ControlOutputs', 'check_graphs', 'concatenate_unique', 'find_corresponding',
    'find_corresponding_elem', 'flatten_tree', 'get_consuming_ops', 'get_generating_ops',
    'get_predefined_collection_names', 'get_tensors', 'get_unique_graph', 'is_iterable', 'make_list_of_op',
    'make_list_of_t', 'make_placeholder_from_dtype_and_shape', 'make_placeholder_from_tensor',
    'placeholder_name', 'scope_basename', 'scope_dirname', 'scope_finalize', 'transform_tree']
