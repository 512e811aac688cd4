"""Every method of each distribution, with seeded samples; bijectors; linear operators."""

import numpy as np
import tensorflow as tf

D = tf.contrib.distributions
B = D.bijectors
L = tf.linalg
ATOL = 1e-4

A, C = np.float32([0.6, 3.0]), np.float32([[1.5], [2.5]])
LOGITS = np.float32([[0.2, -1, 2], [1, 0.5, 0]])
TRIL = np.float32([[1, 0, 0], [0.5, 2, 0], [-1, 0.3, 0.7]])
POINT = np.float32([0.2, 0.3, 0.5])
MOMENTS = "mean variance stddev"
TAILS = "cdf log_cdf survival_function log_survival_function"
ALL = " ".join([MOMENTS, TAILS, "mode entropy"])


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def describe(d, x, methods="", other=None, sample=True):
    found = {"log_prob": d.log_prob(x), "prob": d.prob(x)}
    for name in methods.split():
        takes_value = name in TAILS.split() or name == "quantile"
        found[name] = getattr(d, name)(*[x] * takes_value)
    if other is not None:
        found["kl"] = D.kl_divergence(d, other)
    if sample:
        found["sample"] = d.sample([2, 1], seed=3)
    found["sizes"] = [d.batch_shape_tensor(), d.event_shape_tensor()]
    return [run(found), str(d.batch_shape), str(d.event_shape), d.dtype.name]


def case_location_scale():
    return [
        describe(D.Normal(A, C), 0.3, ALL + " quantile", D.Normal(1.0, 2.0)),
        describe(D.Laplace(A, C), 0.7, ALL),
        describe(D.StudentT(A, 1.0, A), 0.3, ALL),
        describe(D.Logistic(A, C), 0.3, ALL),
        describe(D.Cauchy(A, C), 0.3, ALL + " quantile"),
        describe(D.Uniform(A, C + 2), 1.0, MOMENTS + " cdf entropy"),
        describe(D.HalfNormal(A), 0.3, ALL + " quantile"),
    ]


def case_normal_tails():
    x = tf.constant([-40.0, -11, -5, 0, 6])
    y = D.Normal(0.0, 1.0).log_cdf(x)
    return run([y, tf.gradients(y, x)])


def case_gamma_and_relatives():
    return [
        describe(D.Gamma(A, C), 0.3, ALL, D.Gamma(2.0, 1.0)),
        describe(D.Exponential(A), 0.3, ALL),
        run(D.Dirichlet(POINT + 1).mode()),
        describe(D.Chi2(A), 0.3, ALL),
        describe(D.InverseGamma(A, C), 0.8, ALL),
        describe(D.Beta(A, A + 1), 0.3, ALL, D.Beta(2.0, 1.0)),
        describe(D.Dirichlet(LOGITS + 1.5), POINT, MOMENTS + " covariance entropy", D.Dirichlet(POINT)),
    ]


def case_classes():
    return [
        describe(D.Bernoulli(LOGITS), [0, 1, 1], MOMENTS + " mode entropy", D.Bernoulli(probs=POINT)),
        describe(D.Categorical(LOGITS), [[2], [1]], "mode entropy cdf", D.Categorical(probs=POINT)),
        describe(D.OneHotCategorical(LOGITS), [0, 1, 0], "mode entropy", D.OneHotCategorical(probs=POINT)),
        describe(D.RelaxedOneHotCategorical(0.5, LOGITS), POINT),
        describe(D.RelaxedBernoulli(0.5, LOGITS), POINT),
    ]


def case_counts():
    counts = [1.0, 0, 3]
    return [
        describe(D.Multinomial(4.0, LOGITS), counts, MOMENTS + " covariance", sample=False),
        describe(D.DirichletMultinomial(4.0, LOGITS + 2), counts, MOMENTS + " covariance", sample=False),
        describe(D.Poisson(A), 2.0, MOMENTS + " cdf mode"),
        describe(D.Binomial(4.0, LOGITS), counts, MOMENTS + " cdf mode", sample=False),
        describe(D.NegativeBinomial(4.0, POINT), counts, MOMENTS + " cdf mode"),
        describe(D.Deterministic(A, atol=0.5), 1.0, MOMENTS + " cdf mode entropy"),
        run(tf.reduce_sum(D.Multinomial([4.0, 9.0], LOGITS).sample(3), -1)),
        run(tf.reduce_sum(D.DirichletMultinomial(5.0, LOGITS + 2).sample(3), -1)),
    ]


def case_multivariate_normals():
    methods = MOMENTS + " covariance entropy mode"
    diagonal, full = D.MultivariateNormalDiag(LOGITS, POINT), D.MultivariateNormalTriL(POINT, TRIL)
    low_rank = D.MultivariateNormalDiagPlusLowRank(LOGITS, POINT, scale_perturb_factor=LOGITS.T)
    return [
        describe(diagonal, POINT, methods, D.MultivariateNormalDiag(POINT, scale_identity_multiplier=2.0)),
        describe(full, LOGITS, methods, diagonal),
        describe(D.MultivariateNormalFullCovariance(LOGITS, TRIL @ TRIL.T), POINT, methods, full),
        describe(low_rank, POINT, methods),
    ]


def case_compounds():
    normal, chooser = D.Normal(LOGITS, POINT), D.Categorical(LOGITS)
    parts = [D.Normal(A, A), D.Laplace(A, A), D.Normal(-A, A)]
    shifted = B.Affine(POINT, scale_tril=TRIL)
    return [
        describe(
            D.Independent(normal, 1), POINT, MOMENTS + " entropy", D.Independent(D.Normal(POINT, 1.0), 1)
        ),
        describe(D.Mixture(chooser, parts), A, "mean stddev log_cdf entropy_lower_bound", sample=False),
        describe(D.MixtureSameFamily(chooser, normal), A, MOMENTS + " log_cdf", sample=False),
        describe(D.TransformedDistribution(normal, B.Exp()), POINT, TAILS + " quantile"),
        describe(D.TransformedDistribution(D.Normal(0.0, 1.0), shifted, [2], [3]), LOGITS, "entropy"),
        describe(D.TransformedDistribution(D.Normal(A, 1.0), B.Softplus(), event_shape=[3]), LOGITS + 2),
    ]


def case_a_mixture_samples_the_chosen_component():
    chooser = D.Categorical(probs=[[1.0, 0], [0, 1.0]])
    points = np.float32([[1, 2], [3, 4]])
    mixtures = [
        D.Mixture(chooser, [D.Deterministic(x) for x in points]),
        D.MixtureSameFamily(chooser, D.Deterministic(points)),
    ]
    return run([mixture.sample(2) for mixture in mixtures])


def case_unknown_batch_size():
    x = tf.placeholder(tf.float32, [None, 3])
    families = [D.Normal(x, 1.0), D.Categorical(x), D.MultivariateNormalDiag(x, tf.exp(x)), D.Bernoulli(x)]
    samples = [d.sample(seed=1) for d in families]
    densities = [d.log_prob(sample) for d, sample in zip(families, samples)]
    grads = tf.gradients(densities + [d.entropy() for d in families], x)
    return [[str(t.shape) for t in samples + densities], run([samples, densities, grads], {x: LOGITS})]


def case_copy_and_names():
    d = D.Normal(0.0, 1.0).copy(scale=3.0)
    return [run(d.stddev()), sorted(d.parameters), D.Gamma(1.0, 1.0, name="g").name]


def case_a_subclass_gets_the_derived_methods():
    class Ramp(D.Distribution):
        def __init__(self):
            super().__init__(tf.float32, D.NOT_REPARAMETERIZED, False, True)

        def _cdf(self, x):
            return x * x

        def _variance(self):
            return tf.constant(1 / 18)

    return run([Ramp().log_survival_function(0.5), Ramp().log_cdf(0.5), Ramp().stddev()])


def case_bijectors():
    chain = B.Chain([B.Sigmoid(), B.Permute([2, 0, 1]), B.AffineScalar(1.0, -2.0)])
    found = []
    for b in [
        chain,
        B.Invert(chain),
        B.Softplus(2.0),
        B.Softsign(),
        B.Identity(),
        B.SoftmaxCentered(),
        B.Affine(None, 2.0),
    ]:
        x = tf.constant(POINT)
        y = b.forward(x) + 0
        found.append([y, b.inverse(y), b.forward_log_det_jacobian(x, 1), b.inverse_log_det_jacobian(y, 1)])
    return run(found)


def case_utilities():
    x = np.arange(12, dtype=np.float32).reshape(2, 6)
    triangles = [D.fill_triangular(x), D.fill_triangular(x, upper=True), D.fill_triangular_inverse(TRIL)]
    percentiles = [
        D.percentile(x, 50.0),
        D.percentile(x, 30, 1, "higher", True),
        D.percentile(x, 30, [0], "lower"),
    ]
    return run([triangles, percentiles, D.softplus_inverse(A), D.matrix_diag_transform(TRIL, tf.exp)])


def case_linear_operators():
    diagonal, lower = L.LinearOperatorDiag(LOGITS + 2), L.LinearOperatorLowerTriangular(TRIL + 1)
    full, unit = L.LinearOperatorFullMatrix(TRIL.T), L.LinearOperatorIdentity(1)
    operators = [
        diagonal,
        lower,
        lower.adjoint(),
        full.inverse(),
        L.LinearOperatorScaledIdentity(3, A),
        L.LinearOperatorComposition([lower, full]),
        L.LinearOperatorKronecker([unit, diagonal]),
        L.LinearOperatorBlockDiag([unit, L.LinearOperatorDiag(A)]),
        L.LinearOperatorLowRankUpdate(lower, LOGITS.T, A),
    ]
    x = tf.constant(LOGITS)
    return [
        run(
            [
                op.to_dense(),
                op.matvec(x, True),
                op.solve(x, adjoint_arg=True),
                op.log_abs_determinant(),
                op.trace(),
            ]
        )
        for op in operators
    ]


def refuse_logits_and_probs_together():
    D.Bernoulli(0.0, 0.5)


def refuse_a_negative_scale_when_validating():
    run(D.Normal(0.0, tf.placeholder_with_default(-1.0, []), validate_args=True).sample())


def refuse_a_class_out_of_range():
    run(D.Categorical(POINT).log_prob(3))


def refuse_an_undefined_mode():
    run(D.Gamma(tf.placeholder_with_default(0.5, []), 1.0, allow_nan_stats=False).mode())


def refuse_a_cross_entropy_of_nan_when_told_to():
    from tensorflow.python.ops.distributions import kullback_leibler

    p, q = tf.distributions.Normal(0.0, 1.0), tf.distributions.Normal(float("nan"), 1.0)
    with tf.Session() as session:
        session.run(kullback_leibler.cross_entropy(p, q, allow_nan_stats=False))
