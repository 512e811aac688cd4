# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.summary import (initialize as initialize)
from graphkit.v1.summary.values import (audio as audio, histogram as histogram, image as image,
    merge as merge, merge_all as merge_all, scalar as scalar, tensor_summary as tensor_summary, text as text)
from graphkit.v1.summary.writer import (FileWriter as FileWriter, FileWriterCache as FileWriterCache)
from tensorboard.compat.proto.event_pb2 import (Event as Event, SessionLog as SessionLog,
    TaggedRunMetadata as TaggedRunMetadata)
from tensorboard.compat.proto.summary_pb2 import (Summary as Summary,
    SummaryDescription as SummaryDescription)
__all__ = ['Event', 'FileWriter', 'FileWriterCache', 'SessionLog', 'Summary', 'SummaryDescription',
    'TaggedRunMetadata', 'all_v2_summary_ops', 'audio', 'histogram', 'image', 'initialize', 'merge',
    'merge_all', 'scalar', 'tensor_summary', 'text']
def all_v2_summary_ops() -> _Any: ...
