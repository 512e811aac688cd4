# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (bijectors as bijectors)
from graphkit.v1.contrib.distributions.adapted import (Autoregressive as Autoregressive,
    BatchReshape as BatchReshape, ConditionalTransformedDistribution as ConditionalTransformedDistribution,
    Kumaraswamy as Kumaraswamy, QuantizedDistribution as QuantizedDistribution, SinhArcsinh as SinhArcsinh,
    VectorSinhArcsinhDiag as VectorSinhArcsinhDiag)
from graphkit.v1.contrib.distributions.classes import (ExpRelaxedOneHotCategorical as ExpRelaxedOneHotCategorical,
    OneHotCategorical as OneHotCategorical, RelaxedBernoulli as RelaxedBernoulli,
    RelaxedOneHotCategorical as RelaxedOneHotCategorical)
from graphkit.v1.contrib.distributions.compound import (ConditionalDistribution as ConditionalDistribution,
    Independent as Independent, Mixture as Mixture, MixtureSameFamily as MixtureSameFamily,
    TransformedDistribution as TransformedDistribution)
from graphkit.v1.contrib.distributions.counts import (Geometric as Geometric,
    PoissonLogNormalQuadratureCompound as PoissonLogNormalQuadratureCompound,
    gauss_hermite_grid as quadrature_scheme_lognormal_gauss_hermite,
    quantile_grid as quadrature_scheme_lognormal_quantiles)
from graphkit.v1.contrib.distributions.estimates import (SeedStream as SeedStream,
    assign_log_moving_mean_exp as assign_log_moving_mean_exp,
    assign_moving_mean_variance as assign_moving_mean_variance, auto_correlation as auto_correlation,
    moving_mean_variance as moving_mean_variance, posterior as normal_conjugates_known_scale_posterior,
    predictive as normal_conjugates_known_scale_predictive)
from graphkit.v1.contrib.distributions.families import (Binomial as Binomial, Cauchy as Cauchy, Chi2 as Chi2,
    Deterministic as Deterministic, HalfNormal as HalfNormal, InverseGamma as InverseGamma,
    Logistic as Logistic, NegativeBinomial as NegativeBinomial, Poisson as Poisson,
    VectorDeterministic as VectorDeterministic)
from graphkit.v1.contrib.distributions.multivariate import (MultivariateNormalDiag as MultivariateNormalDiag,
    MultivariateNormalDiagPlusLowRank as MultivariateNormalDiagPlusLowRank,
    MultivariateNormalDiagWithSoftplusScale as MultivariateNormalDiagWithSoftplusScale,
    MultivariateNormalFullCovariance as MultivariateNormalFullCovariance,
    MultivariateNormalTriL as MultivariateNormalTriL, VectorExponentialDiag as VectorExponentialDiag,
    VectorLaplaceDiag as VectorLaplaceDiag)
from graphkit.v1.contrib.distributions.utilities import (fill_triangular as fill_triangular,
    fill_triangular_inverse as fill_triangular_inverse, matrix_diag_transform as matrix_diag_transform,
    percentile as percentile, reduce_weighted_logsumexp as reduce_weighted_logsumexp,
    softplus_inverse as softplus_inverse, tridiag as tridiag)
from graphkit.v1.contrib.distributions.wishart import (WishartCholesky as WishartCholesky,
    WishartFull as WishartFull)
from graphkit.v1.distributions.base import (Distribution as Distribution, RegisterKL as RegisterKL,
    ReparameterizationType as ReparameterizationType, kl_divergence as kl_divergence)
from graphkit.v1.distributions.continuous import (Beta as Beta, Dirichlet as Dirichlet,
    Exponential as Exponential, Gamma as Gamma, Laplace as Laplace, Normal as Normal, StudentT as StudentT,
    Uniform as Uniform)
from graphkit.v1.distributions.discrete import (Bernoulli as Bernoulli, Categorical as Categorical,
    DirichletMultinomial as DirichletMultinomial, Multinomial as Multinomial)
__all__ = ['Autoregressive', 'BatchReshape', 'Bernoulli', 'Beta', 'BetaWithSoftplusConcentration', 'Binomial',
    'Categorical', 'Cauchy', 'Chi2', 'Chi2WithAbsDf', 'ConditionalDistribution',
    'ConditionalTransformedDistribution', 'Deterministic', 'Dirichlet', 'DirichletMultinomial',
    'Distribution', 'ExpRelaxedOneHotCategorical', 'Exponential', 'ExponentialWithSoftplusRate',
    'FULLY_REPARAMETERIZED', 'Gamma', 'GammaWithSoftplusConcentrationRate', 'Geometric', 'HalfNormal',
    'Independent', 'InverseGamma', 'InverseGammaWithSoftplusConcentrationRate', 'Kumaraswamy', 'Laplace',
    'LaplaceWithSoftplusScale', 'Logistic', 'Mixture', 'MixtureSameFamily', 'Multinomial',
    'MultivariateNormalDiag', 'MultivariateNormalDiagPlusLowRank', 'MultivariateNormalDiagWithSoftplusScale',
    'MultivariateNormalFullCovariance', 'MultivariateNormalTriL', 'NOT_REPARAMETERIZED', 'NegativeBinomial',
    'Normal', 'NormalWithSoftplusScale', 'OneHotCategorical', 'Poisson', 'PoissonLogNormalQuadratureCompound',
    'QuantizedDistribution', 'RegisterKL', 'RelaxedBernoulli', 'RelaxedOneHotCategorical',
    'ReparameterizationType', 'SeedStream', 'SinhArcsinh', 'StudentT', 'StudentTWithAbsDfSoftplusScale',
    'TransformedDistribution', 'Uniform', 'VectorDeterministic', 'VectorExponentialDiag', 'VectorLaplaceDiag',
    'VectorSinhArcsinhDiag', 'WishartCholesky', 'WishartFull', 'assign_log_moving_mean_exp',
    'assign_moving_mean_variance', 'auto_correlation', 'bijectors', 'fill_triangular',
    'fill_triangular_inverse', 'kl_divergence', 'matrix_diag_transform', 'moving_mean_variance',
    'normal_conjugates_known_scale_posterior', 'normal_conjugates_known_scale_predictive', 'percentile',
    'quadrature_scheme_lognormal_gauss_hermite', 'quadrature_scheme_lognormal_quantiles',
    'reduce_weighted_logsumexp', 'softplus_inverse', 'tridiag']
class BetaWithSoftplusConcentration(_Any):
    def __init__(self, concentration1, concentration0, validate_args=False, allow_nan_stats=True, name='BetaWithSoftplusConcentration') -> None: ...
class Chi2WithAbsDf(_Any):
    def __init__(self, df, validate_args=False, allow_nan_stats=True, name='Chi2WithAbsDf') -> None: ...
class ExponentialWithSoftplusRate(_Any):
    def __init__(self, rate, validate_args=False, allow_nan_stats=True, name='ExponentialWithSoftplusRate') -> None: ...
FULLY_REPARAMETERIZED: _Any
class GammaWithSoftplusConcentrationRate(_Any):
    def __init__(self, concentration, rate, validate_args=False, allow_nan_stats=True, name='GammaWithSoftplusConcentrationRate') -> None: ...
class InverseGammaWithSoftplusConcentrationRate(_Any):
    def __init__(self, concentration, rate, validate_args=False, allow_nan_stats=True, name='InverseGammaWithSoftplusConcentrationRate') -> None: ...
class LaplaceWithSoftplusScale(_Any):
    def __init__(self, loc, scale, validate_args=False, allow_nan_stats=True, name='LaplaceWithSoftplusScale') -> None: ...
NOT_REPARAMETERIZED: _Any
class NormalWithSoftplusScale(_Any):
    def __init__(self, loc, scale, validate_args=False, allow_nan_stats=True, name='NormalWithSoftplusScale') -> None: ...
class StudentTWithAbsDfSoftplusScale(_Any):
    def __init__(self, df, loc, scale, validate_args=False, allow_nan_stats=True, name='StudentTWithAbsDfSoftplusScale') -> None: ...
