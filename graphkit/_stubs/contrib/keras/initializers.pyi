# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.state.initializers import (Constant as Constant, Identity as Identity,
    Initializer as Initializer, Ones as Ones, Orthogonal as Orthogonal, VarianceScaling as VarianceScaling,
    Zeros as Zeros, GlorotNormal as glorot_normal, GlorotUniform as glorot_uniform, he_normal as he_normal,
    he_uniform as he_uniform, lecun_normal as lecun_normal, lecun_uniform as lecun_uniform)
from graphkit.v1.state.keras_initializers import (RandomNormal as RandomNormal,
    RandomUniform as RandomUniform, TruncatedNormal as TruncatedNormal, deserialize as deserialize,
    get as get, serialize as serialize)
__all__ = ['Constant', 'Identity', 'Initializer', 'Ones', 'Orthogonal', 'RandomNormal', 'RandomUniform',
    'TruncatedNormal', 'VarianceScaling', 'Zeros', 'deserialize', 'get', 'glorot_normal', 'glorot_uniform',
    'he_normal', 'he_uniform', 'lecun_normal', 'lecun_uniform', 'serialize']
