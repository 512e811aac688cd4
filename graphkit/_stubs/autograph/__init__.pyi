# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental)
from graphkit.v1.autograph.public import (to_code_v1 as to_code, to_graph_v1 as to_graph, trace as trace)
from graphkit.v1.autograph.status import (set_verbosity as set_verbosity)
__all__ = ['experimental', 'set_verbosity', 'to_code', 'to_graph', 'trace']
