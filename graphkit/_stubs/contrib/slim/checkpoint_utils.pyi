# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.framework.restoring import (init_from_checkpoint as init_from_checkpoint,
    list_variables as list_variables, load_variable as load_variable)
__all__ = ['init_from_checkpoint', 'list_variables', 'load_checkpoint', 'load_variable']
def load_checkpoint(filepattern) -> _Any: ...
