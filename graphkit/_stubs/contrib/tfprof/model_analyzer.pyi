# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
from graphkit.v1.tools.profiler.context import (ProfileContext as ProfileContext)
from graphkit.v1.tools.profiler.profiler import (Profiler as Profiler, older_advise as advise,
    print_model_analysis as print_model_analysis)
__all__ = ['ALL_ADVICE', 'FLOAT_OPS_OPTIONS', 'PRINT_ALL_TIMING_MEMORY', 'ProfileContext', 'Profiler',
    'TRAINABLE_VARS_PARAMS_STAT_OPTIONS', 'advise', 'deprecated', 'print_model_analysis']
ALL_ADVICE: _Any
FLOAT_OPS_OPTIONS: _Any
PRINT_ALL_TIMING_MEMORY: _Any
TRAINABLE_VARS_PARAMS_STAT_OPTIONS: _Any
