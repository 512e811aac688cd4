# Written by scripts/write_stubs.py. Do not edit.
from . import (schedules as schedules)
from graphkit.v1.keras.optimizers.base import (Optimizer as Optimizer)
from graphkit.v1.keras.optimizers.standard import (Adadelta as Adadelta, Adagrad as Adagrad, Adam as Adam,
    Adamax as Adamax, Ftrl as Ftrl, Nadam as Nadam, RMSprop as RMSprop, SGD as SGD,
    deserialize as deserialize, get as get, serialize as serialize)
__all__ = ['Adadelta', 'Adagrad', 'Adam', 'Adamax', 'Ftrl', 'Nadam', 'Optimizer', 'RMSprop', 'SGD',
    'deserialize', 'get', 'schedules', 'serialize']
