# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.activations import (deserialize as deserialize, elu as elu,
    exponential as exponential, get as get, hard_sigmoid as hard_sigmoid, linear as linear, relu as relu,
    selu as selu, serialize as serialize, sigmoid as sigmoid, softmax as softmax, softplus as softplus,
    softsign as softsign, tanh as tanh)
__all__ = ['deserialize', 'elu', 'exponential', 'get', 'hard_sigmoid', 'linear', 'relu', 'selu', 'serialize',
    'sigmoid', 'softmax', 'softplus', 'softsign', 'tanh']
