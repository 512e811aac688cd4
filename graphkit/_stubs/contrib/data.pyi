# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.data.experimental import (Counter as Counter, RandomDataset as RandomDataset,
    Reducer as Reducer, assert_element_shape as assert_element_shape,
    batch_and_drop_remainder as batch_and_drop_remainder,
    bucket_by_sequence_length as bucket_by_sequence_length, choose_from_datasets as choose_from_datasets,
    copy_to_device as copy_to_device, dense_to_sparse_batch as dense_to_sparse_batch,
    enumerate_dataset as enumerate_dataset, get_single_element as get_single_element,
    group_by_reducer as group_by_reducer, group_by_window as group_by_window, ignore_errors as ignore_errors,
    map_and_batch as map_and_batch, padded_batch_and_drop_remainder as padded_batch_and_drop_remainder,
    parallel_interleave as parallel_interleave, parse_example_dataset as parse_example_dataset,
    prefetch_to_device as prefetch_to_device, reduce_dataset as reduce_dataset,
    sample_from_datasets as sample_from_datasets, scan as scan, shuffle_and_repeat as shuffle_and_repeat,
    sliding_window_batch as sliding_window_batch, sloppy_interleave as sloppy_interleave, unbatch as unbatch,
    unique as unique)
from graphkit.v1.data.file_datasets import (CsvDataset as CsvDataset, SqlDataset as SqlDataset,
    TFRecordWriter as TFRecordWriter, make_batched_features_dataset as make_batched_features_dataset,
    make_csv_dataset as make_csv_dataset, read_batch_features as read_batch_features)
from graphkit.v1.data.iterators import (Optional as Optional, get_next_as_optional as get_next_as_optional,
    make_saveable_from_iterator as make_saveable_from_iterator)
from graphkit.v1.estimator.input_hook import (_ContribHook as CheckpointInputPipelineHook)
__all__ = ['AUTOTUNE', 'CheckpointInputPipelineHook', 'Counter', 'CsvDataset', 'Optional', 'RandomDataset',
    'Reducer', 'SqlDataset', 'TFRecordWriter', 'assert_element_shape', 'batch_and_drop_remainder',
    'bucket_by_sequence_length', 'choose_from_datasets', 'copy_to_device', 'dense_to_sparse_batch',
    'enumerate_dataset', 'get_next_as_optional', 'get_single_element', 'group_by_reducer', 'group_by_window',
    'ignore_errors', 'make_batched_features_dataset', 'make_csv_dataset', 'make_saveable_from_iterator',
    'map_and_batch', 'padded_batch_and_drop_remainder', 'parallel_interleave', 'parse_example_dataset',
    'prefetch_to_device', 'read_batch_features', 'reduce_dataset', 'sample_from_datasets', 'scan',
    'shuffle_and_repeat', 'sliding_window_batch', 'sloppy_interleave', 'unbatch', 'unique']
AUTOTUNE: _builtins.int
