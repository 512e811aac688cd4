# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.data.dataset import (DatasetSpec as DatasetStructure, from_variant as from_variant,
    to_variant as to_variant)
from graphkit.v1.data.experimental import (Counter as Counter, RandomDataset as RandomDataset,
    Reducer as Reducer, _sparse_structure as SparseTensorStructure, _tensor_structure as TensorStructure,
    bucket_by_sequence_length as bucket_by_sequence_length, cardinality as cardinality,
    choose_from_datasets as choose_from_datasets, copy_to_device as copy_to_device,
    dense_to_sparse_batch as dense_to_sparse_batch, enumerate_dataset as enumerate_dataset,
    get_single_element as get_single_element, group_by_reducer as group_by_reducer,
    group_by_window as group_by_window, ignore_errors as ignore_errors, map_and_batch as map_and_batch,
    map_and_batch as map_and_batch_with_legacy_function, parallel_interleave as parallel_interleave,
    parse_example_dataset as parse_example_dataset, prefetch_to_device as prefetch_to_device,
    sample_from_datasets as sample_from_datasets, scan as scan, shuffle_and_repeat as shuffle_and_repeat,
    take_while as take_while, unbatch as unbatch, unique as unique)
from graphkit.v1.data.file_datasets import (CsvDataset as CsvDataset, SqlDataset as SqlDataset,
    TFRecordWriter as TFRecordWriter, make_batched_features_dataset as make_batched_features_dataset,
    make_csv_dataset as make_csv_dataset)
from graphkit.v1.data.iterators import (Optional as Optional, OptionalSpec as OptionalStructure,
    get_next_as_optional as get_next_as_optional, get_structure as get_structure,
    make_saveable_from_iterator as make_saveable_from_iterator)
from graphkit.v1.data.options import (DistributeOptions as DistributeOptions,
    MapVectorizationOptions as MapVectorizationOptions, OptimizationOptions as OptimizationOptions,
    StatsOptions as StatsOptions, ThreadingOptions as ThreadingOptions)
from graphkit.v1.estimator.input_hook import (CheckpointInputPipelineHook as CheckpointInputPipelineHook)
from graphkit.v1.tensors.specs import (TypeSpec as Structure)
__all__ = ['AUTOTUNE', 'CheckpointInputPipelineHook', 'Counter', 'CsvDataset', 'DatasetStructure',
    'DistributeOptions', 'INFINITE_CARDINALITY', 'MapVectorizationOptions', 'OptimizationOptions', 'Optional',
    'OptionalStructure', 'RandomDataset', 'Reducer', 'SparseTensorStructure', 'SqlDataset', 'StatsOptions',
    'Structure', 'TFRecordWriter', 'TensorStructure', 'ThreadingOptions', 'UNKNOWN_CARDINALITY',
    'bucket_by_sequence_length', 'cardinality', 'choose_from_datasets', 'copy_to_device',
    'dense_to_sparse_batch', 'enumerate_dataset', 'from_variant', 'get_next_as_optional',
    'get_single_element', 'get_structure', 'group_by_reducer', 'group_by_window', 'ignore_errors',
    'make_batched_features_dataset', 'make_csv_dataset', 'make_saveable_from_iterator', 'map_and_batch',
    'map_and_batch_with_legacy_function', 'parallel_interleave', 'parse_example_dataset',
    'prefetch_to_device', 'sample_from_datasets', 'scan', 'shuffle_and_repeat', 'take_while', 'to_variant',
    'unbatch', 'unique']
AUTOTUNE: _builtins.int
INFINITE_CARDINALITY: _builtins.int
UNKNOWN_CARDINALITY: _builtins.int
