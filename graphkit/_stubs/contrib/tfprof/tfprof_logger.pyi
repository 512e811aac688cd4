# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
from graphkit.v1.tools.profiler.profiler import (write_op_log as write_op_log)
__all__ = ['deprecated', 'write_op_log']
