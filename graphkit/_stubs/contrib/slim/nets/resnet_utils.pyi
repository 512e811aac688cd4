# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.framework.argument_scopes import (add_arg_scope as add_arg_scope,
    arg_scope as arg_scope)
from graphkit.v1.contrib.slim.nets.resnet import (Block as Block, conv2d_same as conv2d_same,
    resnet_arg_scope as resnet_arg_scope, stack_blocks_dense as stack_blocks_dense, subsample as subsample)
__all__ = ['Block', 'add_arg_scope', 'arg_scope', 'conv2d_same', 'resnet_arg_scope', 'stack_blocks_dense',
    'subsample']
