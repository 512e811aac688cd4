# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.external_optimizer import (ExternalOptimizerInterface as ExternalOptimizerInterface,
    ScipyOptimizerInterface as ScipyOptimizerInterface)
from graphkit.v1.contrib.opt import (AdaMaxOptimizer as AdaMaxOptimizer, AdamGSOptimizer as AdamGSOptimizer,
    AdamWOptimizer as AdamWOptimizer, AddSignOptimizer as AddSignOptimizer,
    DecoupledWeightDecayExtension as DecoupledWeightDecayExtension, LARSOptimizer as LARSOptimizer,
    LazyAdamGSOptimizer as LazyAdamGSOptimizer, LazyAdamOptimizer as LazyAdamOptimizer,
    MomentumWOptimizer as MomentumWOptimizer, MovingAverageOptimizer as MovingAverageOptimizer,
    NadamOptimizer as NadamOptimizer, PowerSignOptimizer as PowerSignOptimizer,
    VariableClippingOptimizer as VariableClippingOptimizer,
    extend_with_decoupled_weight_decay as extend_with_decoupled_weight_decay)
from graphkit.v1.contrib.opt_extras import (GGTOptimizer as GGTOptimizer,
    MultitaskOptimizerWrapper as MultitaskOptimizerWrapper, RegAdagradOptimizer as RegAdagradOptimizer,
    clip_gradients_by_global_norm as clip_gradients_by_global_norm)
from graphkit.v1.contrib.shampoo import (ShampooOptimizer as ShampooOptimizer)
__all__ = ['AdaMaxOptimizer', 'AdamGSOptimizer', 'AdamWOptimizer', 'AddSignOptimizer',
    'DecoupledWeightDecayExtension', 'ExternalOptimizerInterface', 'GGTOptimizer', 'LARSOptimizer',
    'LazyAdamGSOptimizer', 'LazyAdamOptimizer', 'MomentumWOptimizer', 'MovingAverageOptimizer',
    'MultitaskOptimizerWrapper', 'NadamOptimizer', 'PowerSignOptimizer', 'RegAdagradOptimizer',
    'ScipyOptimizerInterface', 'ShampooOptimizer', 'VariableClippingOptimizer',
    'clip_gradients_by_global_norm', 'extend_with_decoupled_weight_decay']
