# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (select as select, subgraph as subgraph, transform as transform, util as util)
from graphkit.v1.tools.graph_editor.copies import (Transformer as Transformer,
    TransformerInfo as TransformerInfo,
    assign_renamed_collections_handler as assign_renamed_collections_handler, copy as copy,
    copy_op_handler as copy_op_handler, copy_with_input_replacements as copy_with_input_replacements,
    graph_replace as graph_replace, keep_t_if_possible_handler as keep_t_if_possible_handler,
    replace_t_with_placeholder_handler as replace_t_with_placeholder_handler,
    transform_op_if_inside_handler as transform_op_if_inside_handler)
from graphkit.v1.tools.graph_editor.elements import (ControlOutputs as ControlOutputs,
    get_consuming_ops as get_consuming_ops, get_generating_ops as get_generating_ops,
    get_tensors as get_tensors, make_list_of_op as make_list_of_op, make_list_of_t as make_list_of_t,
    make_placeholder_from_dtype_and_shape as make_placeholder_from_dtype_and_shape,
    make_placeholder_from_tensor as make_placeholder_from_tensor, make_placeholder_from_dtype_and_shape as ph,
    placeholder_name as placeholder_name)
from graphkit.v1.tools.graph_editor.select import (can_be_regex as can_be_regex, check_cios as check_cios,
    compute_boundary_ts as compute_boundary_ts, filter_ops as filter_ops,
    filter_ops_from_regex as filter_ops_from_regex, filter_ts as filter_ts,
    filter_ts_from_regex as filter_ts_from_regex, get_backward_walk_ops as get_backward_walk_ops,
    get_forward_walk_ops as get_forward_walk_ops, get_name_scope_ops as get_name_scope_ops,
    get_ops_ios as get_ops_ios, get_within_boundary_ops as get_within_boundary_ops, make_regex as make_regex,
    select_ops as select_ops, select_ops_and_ts as select_ops_and_ts, select_ts as select_ts)
from graphkit.v1.tools.graph_editor.views import (SubGraphView as SubGraphView, make_view as make_view,
    make_view_from_scope as make_view_from_scope, make_view as sgv, make_view_from_scope as sgv_scope)
__all__ = ['ControlOutputs', 'SubGraphView', 'Transformer', 'TransformerInfo',
    'assign_renamed_collections_handler', 'can_be_regex', 'check_cios', 'compute_boundary_ts', 'copy',
    'copy_op_handler', 'copy_with_input_replacements', 'filter_ops', 'filter_ops_from_regex', 'filter_ts',
    'filter_ts_from_regex', 'get_backward_walk_ops', 'get_consuming_ops', 'get_forward_walk_ops',
    'get_generating_ops', 'get_name_scope_ops', 'get_ops_ios', 'get_tensors', 'get_walks_intersection_ops',
    'get_walks_union_ops', 'get_within_boundary_ops', 'graph_replace', 'keep_t_if_possible_handler',
    'make_list_of_op', 'make_list_of_t', 'make_placeholder_from_dtype_and_shape',
    'make_placeholder_from_tensor', 'make_regex', 'make_view', 'make_view_from_scope', 'ph',
    'placeholder_name', 'replace_t_with_placeholder_handler', 'select', 'select_ops', 'select_ops_and_ts',
    'select_ts', 'sgv', 'sgv_scope', 'subgraph', 'transform', 'transform_op_if_inside_handler', 'util']
def get_walks_intersection_ops(forward_seed_ops, backward_seed_ops, forward_inclusive=True, backward_inclusive=True, within_ops=None, within_ops_fn=None, control_inputs=False, control_outputs=None, control_ios=None) -> _Any: ...
def get_walks_union_ops(forward_seed_ops, backward_seed_ops, forward_inclusive=True, backward_inclusive=True, within_ops=None, within_ops_fn=None, control_inputs=False, control_outputs=None, control_ios=None) -> _Any: ...
