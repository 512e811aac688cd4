# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.learning import (add_gradients_summaries as add_gradients_summaries,
    create_train_op as create_train_op, train as train, train_step as train_step)
from graphkit.v1.contrib.training.steps import (clip_gradient_norms as clip_gradient_norms,
    multiply_gradients as multiply_gradients)
__all__ = ['add_gradients_summaries', 'clip_gradient_norms', 'create_train_op', 'multiply_gradients', 'train',
    'train_step']
