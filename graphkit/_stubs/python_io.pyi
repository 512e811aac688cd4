# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.records import (TFRecordCompressionType as TFRecordCompressionType,
    TFRecordOptions as TFRecordOptions, TFRecordWriter as TFRecordWriter,
    tf_record_iterator as tf_record_iterator)
__all__ = ['TFRecordCompressionType', 'TFRecordOptions', 'TFRecordWriter', 'tf_record_iterator']
