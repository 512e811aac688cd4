# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.nn.sampling import (all_candidate_sampler as all_candidate_sampler,
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler)
from graphkit.v1.tensors.random import (categorical as categorical, random_gamma as gamma,
    get_seed as get_seed, multinomial as multinomial, random_normal as normal, random_poisson as poisson,
    set_random_seed as set_random_seed, random_shuffle as shuffle,
    stateless_categorical as stateless_categorical, stateless_multinomial as stateless_multinomial,
    stateless_normal as stateless_normal, stateless_truncated_normal as stateless_truncated_normal,
    stateless_uniform as stateless_uniform, truncated_normal as truncated_normal, random_uniform as uniform)
__all__ = ['all_candidate_sampler', 'categorical', 'fixed_unigram_candidate_sampler', 'gamma', 'get_seed',
    'learned_unigram_candidate_sampler', 'log_uniform_candidate_sampler', 'multinomial', 'normal', 'poisson',
    'set_random_seed', 'shuffle', 'stateless_categorical', 'stateless_multinomial', 'stateless_normal',
    'stateless_truncated_normal', 'stateless_uniform', 'truncated_normal', 'uniform',
    'uniform_candidate_sampler']
def learned_unigram_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
def log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
def uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed=None, name=None) -> _Any: ...
