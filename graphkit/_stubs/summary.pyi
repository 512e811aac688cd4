# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.summary import (initialize as initialize)
from graphkit.v1.summary.values import (audio as audio, histogram as histogram, image as image,
    merge as merge, merge_all as merge_all, scalar as scalar, tensor_summary as tensor_summary, text as text)
from graphkit.v1.summary.writer import (FileWriter as FileWriter, FileWriterCache as FileWriterCache)
__all__ = ['Event', 'FileWriter', 'FileWriterCache', 'SessionLog', 'Summary', 'SummaryDescription',
    'TaggedRunMetadata', 'all_v2_summary_ops', 'audio', 'histogram', 'image', 'initialize', 'merge',
    'merge_all', 'scalar', 'tensor_summary', 'text']
class Event(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class SessionLog(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class Summary(_Any):
    """Tagged values for `FileWriter.add_summary`, such as `Summary.Value(tag=t, simple_value=x)`."""
    def __init__(self, *, value=None) -> None: ...
class SummaryDescription(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class TaggedRunMetadata(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
def all_v2_summary_ops() -> _Any: ...
