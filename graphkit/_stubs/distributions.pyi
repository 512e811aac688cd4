# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.distributions.base import (Distribution as Distribution, RegisterKL as RegisterKL,
    ReparameterizationType as ReparameterizationType, kl_divergence as kl_divergence)
from graphkit.v1.distributions.continuous import (Beta as Beta, Dirichlet as Dirichlet,
    Exponential as Exponential, Gamma as Gamma, Laplace as Laplace, Normal as Normal, StudentT as StudentT,
    Uniform as Uniform)
from graphkit.v1.distributions.discrete import (Bernoulli as Bernoulli, Categorical as Categorical,
    DirichletMultinomial as DirichletMultinomial, Multinomial as Multinomial)
__all__ = ['Bernoulli', 'Beta', 'Categorical', 'Dirichlet', 'DirichletMultinomial', 'Distribution',
    'Exponential', 'FULLY_REPARAMETERIZED', 'Gamma', 'Laplace', 'Multinomial', 'NOT_REPARAMETERIZED',
    'Normal', 'RegisterKL', 'ReparameterizationType', 'StudentT', 'Uniform', 'kl_divergence']
FULLY_REPARAMETERIZED: _Any
NOT_REPARAMETERIZED: _Any
