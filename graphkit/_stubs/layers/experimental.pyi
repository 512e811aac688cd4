# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.scoped import (keras_style_scope as keras_style_scope,
    set_keras_style as set_keras_style)
__all__ = ['keras_style_scope', 'set_keras_style']
