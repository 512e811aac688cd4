# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.tools.graph_editor.select import (can_be_regex as can_be_regex, check_cios as check_cios,
    compute_boundary_ts as compute_boundary_ts, filter_ops as filter_ops,
    filter_ops_from_regex as filter_ops_from_regex, filter_ts as filter_ts,
    filter_ts_from_regex as filter_ts_from_regex, get_backward_walk_ops as get_backward_walk_ops,
    get_forward_walk_ops as get_forward_walk_ops, get_name_scope_ops as get_name_scope_ops,
    get_ops_ios as get_ops_ios, get_within_boundary_ops as get_within_boundary_ops, make_regex as make_regex,
    select_ops as select_ops, select_ops_and_ts as select_ops_and_ts, select_ts as select_ts)
__all__ = ['can_be_regex', 'check_cios', 'compute_boundary_ts', 'filter_ops', 'filter_ops_from_regex',
    'filter_ts', 'filter_ts_from_regex', 'get_backward_walk_ops', 'get_forward_walk_ops',
    'get_name_scope_ops', 'get_ops_ios', 'get_walks_intersection_ops', 'get_walks_union_ops',
    'get_within_boundary_ops', 'make_regex', 'select_ops', 'select_ops_and_ts', 'select_ts']
def get_walks_intersection_ops(forward_seed_ops, backward_seed_ops, forward_inclusive=True, backward_inclusive=True, within_ops=None, within_ops_fn=None, control_inputs=False, control_outputs=None, control_ios=None) -> _Any: ...
def get_walks_union_ops(forward_seed_ops, backward_seed_ops, forward_inclusive=True, backward_inclusive=True, within_ops=None, within_ops_fn=None, control_inputs=False, control_outputs=None, control_ios=None) -> _Any: ...
