# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.summary import (SummaryWriter as SummaryWriter, audio as audio,
    create_file_writer as create_file_writer, create_file_writer as create_summary_file_writer,
    eval_dir as eval_dir, flush as flush, generic as generic, graph as graph, histogram as histogram,
    image as image, import_event as import_event, initialize as initialize,
    record_summaries_every_n_global_steps as record_summaries_every_n_global_steps, scalar as scalar,
    should_record_summaries as should_record_summaries)
__all__ = ['SummaryWriter', 'all_summary_ops', 'always_record_summaries', 'audio', 'create_file_writer',
    'create_summary_file_writer', 'eval_dir', 'flush', 'generic', 'graph', 'histogram', 'image',
    'import_event', 'initialize', 'never_record_summaries', 'record_summaries_every_n_global_steps', 'scalar',
    'should_record_summaries', 'summary_writer_initializer_op']
def all_summary_ops() -> _Any: ...
def always_record_summaries() -> _Any: ...
def never_record_summaries() -> _Any: ...
def summary_writer_initializer_op() -> _Any: ...
