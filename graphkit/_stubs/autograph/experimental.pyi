# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.autograph.options import (Feature as Feature)
from graphkit.v1.autograph.public import (set_loop_options as set_loop_options)
from graphkit.v1.autograph.status import (do_not_convert as do_not_convert)
__all__ = ['Feature', 'do_not_convert', 'set_loop_options']
