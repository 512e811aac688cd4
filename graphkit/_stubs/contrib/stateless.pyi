# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tensors.random import (stateless_multinomial as stateless_multinomial,
    stateless_normal as stateless_random_normal, stateless_uniform as stateless_random_uniform,
    stateless_truncated_normal as stateless_truncated_normal)
__all__ = ['stateless_multinomial', 'stateless_random_normal', 'stateless_random_uniform',
    'stateless_truncated_normal']
