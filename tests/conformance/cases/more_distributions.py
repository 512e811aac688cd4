"""The rarer families and bijectors of `tf.contrib.distributions`, and seeded draws of counts and mixtures."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.distributions.python.ops.bijectors.weibull import Weibull

tfd = tf.contrib.distributions
tfb = tfd.bijectors
PAIR = np.float32([1.5, 3])
SCALE = np.float32([[2, 0.5], [0.5, 1]])


def run(fetches):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches)


def described(distribution, statistics="mean variance"):
    sample = distribution.sample(3, seed=1)
    return [
        sample,
        distribution.log_prob(sample),
        *(getattr(distribution, key)() for key in statistics.split()),
    ]


def case_families():
    normal = tfd.Normal(PAIR, 2.0)
    return run(
        {
            "geometric": described(tfd.Geometric(probs=PAIR / 4), "mean variance entropy mode"),
            "kumaraswamy": described(tfd.Kumaraswamy(PAIR, 2.0), "mean variance entropy mode"),
            "quantized": described(tfd.QuantizedDistribution(normal, 0.0, 3.0), ""),
            "sinh": described(tfd.SinhArcsinh(PAIR, 2.0, 0.3, 1.2), ""),
            "vector_sinh": described(tfd.VectorSinhArcsinhDiag(PAIR, PAIR, None, 0.3, 1.2), ""),
            "exponential": described(tfd.VectorExponentialDiag(PAIR, PAIR), "mean covariance mode"),
            "laplace": described(tfd.VectorLaplaceDiag(PAIR, PAIR), "mean covariance stddev"),
            "wishart": described(tfd.WishartFull(4.0, SCALE), "mean variance entropy mode mean_log_det"),
            "factors": described(tfd.WishartCholesky(4.0, np.tril(SCALE), True), "mean"),
            "compound": described(tfd.PoissonLogNormalQuadratureCompound(PAIR / 4, 0.1)),
            "reshaped": described(tfd.BatchReshape(normal, [2, 1]), "mean entropy"),
            "point": described(tfd.VectorDeterministic(PAIR)),
            "softplus": described(tfd.GammaWithSoftplusConcentrationRate(PAIR, -1.0)),
            "chained": described(
                tfd.Autoregressive(lambda x: tfd.MultivariateNormalDiag(x[..., ::-1] / 2), PAIR), ""
            ),
        }
    )


def case_seeded_counts_and_mixtures():
    parts = [tfd.Normal(PAIR, 1.0), tfd.Laplace(-PAIR, 1.0)]
    mixtures = [
        tfd.Mixture(tfd.Categorical(np.stack([PAIR, -PAIR])), parts, use_static_graph=on)
        for on in (False, True)
    ]
    counts = [tfd.Multinomial(5.0, PAIR), tfd.DirichletMultinomial(5.0, np.stack([PAIR, PAIR]))]
    return run([each.sample(6, seed=1) for each in mixtures + counts])


def case_bijectors():
    x = tf.constant([[0.1, 0.3, 0.7], [0.2, 0.5, 0.6]])
    matrices = [tfb.CholeskyOuterProduct(), tfb.MatrixInverseTriL(), tfb.ScaleTriL()]
    found = {}
    for bijector in [
        tfb.Gumbel(1.0, 2.0),
        tfb.Kumaraswamy(2.0, 3.0),
        tfb.Ordered(),
        tfb.PowerTransform(0.5),
        tfb.Reshape([3, 1], [3]),
        tfb.SinhArcsinh(0.3, 1.2),
        tfb.Square(),
        Weibull(2.0, 1.5),
        tfb.BatchNormalization(training=False),
        tfb.Chain(matrices),
    ]:
        y = bijector.forward(x) + 0
        log_dets = [
            bijector.forward_log_det_jacobian(x, 1),
            bijector.inverse_log_det_jacobian(y, len(y.shape) - 1),
        ]
        found[type(bijector).__name__] = [y, bijector.inverse(y), [item + tf.zeros(2) for item in log_dets]]
    return run([found, tfb.AbsoluteValue().inverse(x)])


def case_statistics():
    x = tf.constant(np.random.randn(6, 2).astype("float32"))
    prior = tfd.Normal(0.0, 2.0)
    later = tfd.normal_conjugates_known_scale_predictive(prior, 1.0, tf.reduce_sum(x), 12)
    return run(
        [
            tfd.auto_correlation(x, 0, 3),
            tfd.tridiag(x[0], x[:3, 0], x[1]),
            tfd.reduce_weighted_logsumexp(x, x, 0, return_sign=True),
            tfd.moving_mean_variance(x[0], 0.5),
            tfd.assign_log_moving_mean_exp(tf.Variable(0.0), 2.0, 0.9),
            [later.loc, later.scale],
            tf.random.normal([2], seed=tfd.SeedStream(1, "salt")()),
        ]
    )


def refuse_too_few_degrees_of_freedom():
    tfd.WishartFull(1.0, SCALE)


def refuse_a_vector_that_is_not_ordered():
    run(tfb.Ordered(validate_args=True).forward(tf.placeholder_with_default([2.0, 1.0], [2])))


def case_conditions_reach_the_bijector():
    class Shift(tfb.ConditionalBijector):
        def __init__(self):
            super().__init__(forward_min_event_ndims=0)

        def _forward(self, x, by):
            return x + by

        def _inverse(self, y, by):
            return y - by

        def _inverse_log_det_jacobian(self, y, by):
            return tf.zeros_like(y)

    shifted = tfd.ConditionalTransformedDistribution(tfd.Normal(0.0, 1.0), Shift())
    given = {"bijector_kwargs": {"by": 2.0}}
    return run(
        [shifted.sample(2, seed=1, **given), shifted.log_prob(PAIR, **given), shifted.cdf(PAIR, **given)]
    )


def case_ranks_that_are_not_known():
    unknown = lambda value: tf.placeholder_with_default(value, [None] * np.ndim(value))
    grouped = tfd.Independent(tfd.Normal(SCALE, 1.0), unknown(1))
    repeated = tfd.TransformedDistribution(tfd.Normal(PAIR, 1.0), tfb.Exp(), event_shape=unknown([3]))
    triangle = tfd.fill_triangular(unknown(np.arange(6.0)), upper=True)
    shapes = [grouped.batch_shape_tensor(), repeated.event_shape_tensor()]
    densities = [grouped.log_prob(SCALE), repeated.log_prob(tf.ones([2, 3]))]
    return run([shapes, densities, triangle, tfd.fill_triangular_inverse(triangle, upper=True)])


def case_a_folded_normal():
    return run(tfd.TransformedDistribution(tfd.Normal(1.0, 2.0), tfb.AbsoluteValue()).log_prob(PAIR))


def case_names_and_shapes_of_parameters():
    kinds = (tfd.Normal, tfd.Bernoulli, tfd.Exponential, tfd.StudentT)
    shapes = [{key: str(shape) for key, shape in kind.param_static_shapes([2, 3]).items()} for kind in kinds]
    return [shapes, str(tfd.Normal(PAIR, 1.0)), tfb.Chain([tfb.Exp(), tfb.Softplus()]).name]


def case_special_functions():
    from tensorflow.python.ops.distributions import special_math, util

    x = tf.constant([-30.0, -0.5, 0.3], tf.float64)
    turned = util.rotate_transpose(tf.reshape(tf.range(6), [1, 2, 3]), 1)
    return run(
        [special_math.log_ndtr(x, 5), special_math.erfinv(x[1:]), special_math.log_cdf_laplace(x), turned]
    )


def refuse_a_bad_scale_even_for_the_mean():
    run(tfd.Normal(0.0, tf.placeholder_with_default(-1.0, []), validate_args=True).mean())


def refuse_a_singular_scale():
    run(tfb.Affine(scale_diag=tf.placeholder_with_default([1.0, 0.0], [2]), validate_args=True).forward(PAIR))


def case_the_spread_of_one_hot_classes():
    return run([tfd.OneHotCategorical(PAIR).covariance(), tfd.OneHotCategorical(PAIR).variance()])


def refuse_a_bad_constant_at_once():
    tfd.InverseGamma(0.0, 1.0, validate_args=True)


def refuse_more_successes_than_trials():
    run(tfd.Binomial(2.0, 0.0, validate_args=True).prob(tf.placeholder_with_default(3.0, [])))
