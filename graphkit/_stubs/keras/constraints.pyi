# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.constraints import (Constraint as Constraint, MaxNorm as MaxNorm,
    MinMaxNorm as MinMaxNorm, NonNeg as NonNeg, RadialConstraint as RadialConstraint, UnitNorm as UnitNorm,
    deserialize as deserialize, get as get, MaxNorm as max_norm, MinMaxNorm as min_max_norm,
    NonNeg as non_neg, RadialConstraint as radial_constraint, serialize as serialize, UnitNorm as unit_norm)
__all__ = ['Constraint', 'MaxNorm', 'MinMaxNorm', 'NonNeg', 'RadialConstraint', 'UnitNorm', 'deserialize',
    'get', 'max_norm', 'min_max_norm', 'non_neg', 'radial_constraint', 'serialize', 'unit_norm']
