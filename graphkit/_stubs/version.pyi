# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
__all__ = ['COMPILER_VERSION', 'GIT_VERSION', 'GRAPH_DEF_VERSION', 'GRAPH_DEF_VERSION_MIN_CONSUMER',
    'GRAPH_DEF_VERSION_MIN_PRODUCER', 'VERSION']
COMPILER_VERSION: _builtins.str
GIT_VERSION: _builtins.str
GRAPH_DEF_VERSION: _builtins.int
GRAPH_DEF_VERSION_MIN_CONSUMER: _builtins.int
GRAPH_DEF_VERSION_MIN_PRODUCER: _builtins.int
VERSION: _builtins.str
