# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.platform.logging import (error as TaskLevelStatusMessage, debug as debug, error as error,
    fatal as fatal, flush as flush, get_verbosity as get_verbosity, info as info, log as log,
    log_every_n as log_every_n, log_first_n as log_first_n, log_if as log_if, set_verbosity as set_verbosity,
    log as vlog, warning as warn, warning as warning)
__all__ = ['DEBUG', 'ERROR', 'FATAL', 'INFO', 'TaskLevelStatusMessage', 'WARN', 'debug', 'error', 'fatal',
    'flush', 'get_verbosity', 'info', 'log', 'log_every_n', 'log_first_n', 'log_if', 'set_verbosity', 'vlog',
    'warn', 'warning']
DEBUG: _builtins.int
ERROR: _builtins.int
FATAL: _builtins.int
INFO: _builtins.int
WARN: _builtins.int
