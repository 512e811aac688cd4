# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.tools.profiler.options import (ProfileOptionBuilder as ProfileOptionBuilder)
from graphkit.v1.tools.profiler.profiler import (Profiler as Profiler, advise as advise, profile as profile,
    write_op_log as write_op_log)
__all__ = ['AdviceProto', 'GraphNodeProto', 'MultiGraphNodeProto', 'OpLogProto', 'ProfileOptionBuilder',
    'Profiler', 'advise', 'profile', 'write_op_log']
class AdviceProto(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class GraphNodeProto(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class MultiGraphNodeProto(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class OpLogProto(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
