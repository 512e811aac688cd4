# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.autograph.options import (Feature as Feature)
from graphkit.v1.autograph.public import (AutoGraphError as AutoGraphError, convert as convert,
    set_loop_options as set_loop_options, to_code as to_code, to_graph as to_graph)
from graphkit.v1.autograph.status import (do_not_convert as do_not_convert)
__all__ = ['AutoGraphError', 'Feature', 'convert', 'do_not_convert', 'set_loop_options', 'to_code',
    'to_graph']
