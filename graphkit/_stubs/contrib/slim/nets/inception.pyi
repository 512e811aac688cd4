# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.nets.inception import (inception_v1 as inception_v1,
    inception_v1_arg_scope as inception_v1_arg_scope, inception_v1_base as inception_v1_base,
    inception_v3 as inception_v3, inception_v3_arg_scope as inception_v3_arg_scope,
    inception_v3_base as inception_v3_base)
__all__ = ['inception_v1', 'inception_v1_arg_scope', 'inception_v1_base', 'inception_v3',
    'inception_v3_arg_scope', 'inception_v3_base']
