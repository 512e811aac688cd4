# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.framework.restoring import (list_variables as list_variables,
    load_variable as load_variable)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated,
    deprecated_args as deprecated_args)
__all__ = ['deprecated', 'deprecated_args', 'list_variables', 'load_variable']
