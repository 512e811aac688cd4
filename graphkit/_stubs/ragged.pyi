# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tensors.ragged.arithmetic import (map_flat_values as map_flat_values)
from graphkit.v1.tensors.ragged.factories import (constant as constant, placeholder as placeholder,
    ragged_range as range)
from graphkit.v1.tensors.ragged.rows import (boolean_mask as boolean_mask, stack as stack,
    stack_dynamic_partitions as stack_dynamic_partitions)
from graphkit.v1.tensors.ragged.splits import (row_splits_to_segment_ids as row_splits_to_segment_ids,
    segment_ids_to_row_splits as segment_ids_to_row_splits)
from graphkit.v1.tensors.ragged.values import (RaggedTensorValue as RaggedTensorValue,
    constant_value as constant_value)
__all__ = ['RaggedTensorValue', 'boolean_mask', 'constant', 'constant_value', 'map_flat_values',
    'placeholder', 'range', 'row_splits_to_segment_ids', 'segment_ids_to_row_splits', 'stack',
    'stack_dynamic_partitions']
