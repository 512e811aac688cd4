# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.framework.tensors import (get_graph_from_inputs as get_graph_from_inputs)
from graphkit.v1.contrib.learn.settings import (ModeKeys as ModeKeys)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['ModeKeys', 'deprecated', 'get_graph_from_inputs']
