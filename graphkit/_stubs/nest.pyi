# Written by scripts/write_stubs.py. Do not edit.
from graphkit.graph.nest import (is_nested as is_nested)
from graphkit.v1.tensors.structures import (assert_same_structure as assert_same_structure,
    flatten as flatten, map_structure as map_structure, pack_sequence_as as pack_sequence_as)
__all__ = ['assert_same_structure', 'flatten', 'is_nested', 'map_structure', 'pack_sequence_as']
