# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.train.schedules import (LearningRateSchedule as LearningRateSchedule,
    deserialize as deserialize, serialize as serialize)
__all__ = ['ExponentialDecay', 'InverseTimeDecay', 'LearningRateSchedule', 'PiecewiseConstantDecay',
    'PolynomialDecay', 'deserialize', 'serialize']
class ExponentialDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None) -> None: ...
class InverseTimeDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None) -> None: ...
class PiecewiseConstantDecay(_Any):
    def __init__(self, boundaries, values, name=None) -> None: ...
class PolynomialDecay(_Any):
    def __init__(self, initial_learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, name=None) -> None: ...
