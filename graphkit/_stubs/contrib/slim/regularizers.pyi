# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.regularizing import (apply_regularization as apply_regularization,
    l1_l2_regularizer as l1_l2_regularizer, l1_regularizer as l1_regularizer,
    l2_regularizer as l2_regularizer, sum_regularizer as sum_regularizer)
__all__ = ['apply_regularization', 'l1_l2_regularizer', 'l1_regularizer', 'l2_regularizer', 'sum_regularizer']
