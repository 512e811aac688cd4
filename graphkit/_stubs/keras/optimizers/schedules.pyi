# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.train.schedules import (LearningRateSchedule as LearningRateSchedule,
    deserialize as deserialize, serialize as serialize)
__all__ = ['ExponentialDecay', 'InverseTimeDecay', 'LearningRateSchedule', 'PiecewiseConstantDecay',
    'PolynomialDecay', 'deserialize', 'serialize']
class ExponentialDecay(_Any):
    """ExponentialDecay(initial_learning_rate: Any, decay_steps: Any, decay_rate: Any, staircase: Any = False, name: Any = None)"""
    def __init__(self, initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None) -> None: ...
class InverseTimeDecay(_Any):
    """InverseTimeDecay(initial_learning_rate: Any, decay_steps: Any, decay_rate: Any, staircase: Any = False, name: Any = None)"""
    def __init__(self, initial_learning_rate, decay_steps, decay_rate, staircase=False, name=None) -> None: ...
class PiecewiseConstantDecay(_Any):
    """PiecewiseConstantDecay(boundaries: Any, values: Any, name: Any = None)"""
    def __init__(self, boundaries, values, name=None) -> None: ...
class PolynomialDecay(_Any):
    """PolynomialDecay(initial_learning_rate: Any, decay_steps: Any, end_learning_rate: Any = 0.0001, power: Any = 1.0, cycle: Any = False, name: Any = None)"""
    def __init__(self, initial_learning_rate, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, name=None) -> None: ...
