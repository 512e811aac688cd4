# Written by scripts/write_stubs.py. Do not edit.
from . import (model_analyzer as model_analyzer, tfprof_logger as tfprof_logger)
from graphkit.v1.tools.profiler.context import (ProfileContext as ProfileContext)
__all__ = ['ProfileContext', 'model_analyzer', 'tfprof_logger']
