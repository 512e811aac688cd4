# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.saving.graphs import (ops_used_by_graph_def as ops_used_by_graph_def,
    stripped_op_list_for_graph as stripped_op_list_for_graph)
from graphkit.v1.tensors.graphs import (get_static_value as constant_value)
from graphkit.v1.tensors.protos import (make_ndarray as make_ndarray, make_tensor_proto as make_tensor_proto)
__all__ = ['constant_value', 'make_ndarray', 'make_tensor_proto', 'ops_used_by_graph_def',
    'stripped_op_list_for_graph']
