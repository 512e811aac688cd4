# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.framework.argument_scopes import (add_arg_scope as add_arg_scope)
from graphkit.v1.contrib.layers.normalizing import (group_norm as group_norm, instance_norm as instance_norm)
__all__ = ['add_arg_scope', 'group_norm', 'instance_norm']
