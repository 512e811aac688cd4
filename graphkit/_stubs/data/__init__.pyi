# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental)
from graphkit.v1.data.dataset import (Dataset as Dataset, DatasetSpec as DatasetSpec)
from graphkit.v1.data.file_datasets import (FixedLengthRecordDataset as FixedLengthRecordDataset,
    TFRecordDataset as TFRecordDataset, TextLineDataset as TextLineDataset)
from graphkit.v1.data.iterators import (Iterator as Iterator, get_output_classes as get_output_classes,
    get_output_shapes as get_output_shapes, get_output_types as get_output_types,
    make_initializable_iterator as make_initializable_iterator,
    make_one_shot_iterator as make_one_shot_iterator)
from graphkit.v1.data.options import (Options as Options)
__all__ = ['Dataset', 'DatasetSpec', 'FixedLengthRecordDataset', 'Iterator', 'Options', 'TFRecordDataset',
    'TextLineDataset', 'experimental', 'get_output_classes', 'get_output_shapes', 'get_output_types',
    'make_initializable_iterator', 'make_one_shot_iterator']
