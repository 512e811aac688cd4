"""TensorFlow Probability 0.8: distributions, flows, MCMC, variational inference, layers and Edward2."""

REQUIRES = [
    "tensorflow-probability==0.8.0",
    "cloudpickle==1.1.1",
    "decorator==4.4.2",
    "gast==0.2.2",
    "six==1.17.0",
]

import os
import tempfile

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

RTOL, ATOL = 1e-3, 1e-4
tfd, tfb, keras = tfp.distributions, tfp.bijectors, tf.keras
FACTOR = np.float32([[1, 0], [0.5, 2]])


def draw(*shape):
    return np.random.randn(*shape).astype("float32")


def variable(value):
    return tf.Variable(np.float32(value), use_resource=True)


def run(fetches):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(tf.nest.flatten(fetches))


def target():
    return tfd.MultivariateNormalTriL([1.0, 2.0], FACTOR).log_prob


def case_distributions_and_their_gradients():
    normal = lambda: tfd.Normal(variable([0, 1]), variable([1, 2]))
    classes = lambda *logits: tfd.Categorical(variable(logits))
    kernel = tfp.math.psd_kernels.MaternFiveHalves(variable(1), variable(2))
    found = []
    for distribution in [
        tfd.Dirichlet(variable([2, 3, 1.5])),
        tfd.GaussianProcess(kernel, np.float32([[0], [1], [3]])),
        tfd.HiddenMarkovModel(classes(0, 1), classes([0, 1], [2, 0]), normal(), 3),
        tfd.LKJ(3, variable(2)),
        tfd.MixtureSameFamily(classes(0, 1), normal()),
        tfd.MultivariateNormalDiagPlusLowRank(variable([0, 1]), scale_perturb_factor=variable([[1], [2]])),
        tfd.VonMises(variable(0), variable(2)),
        tfd.Wishart(variable(4), scale_tril=variable(FACTOR)),
    ]:
        sample = tf.stop_gradient(distribution.sample(2, seed=1))
        density, variables = distribution.log_prob(sample), list(distribution.trainable_variables)
        found += [sample, density, len(variables) * tf.ones([]), tf.gradients(density, variables)]
    return run(found)


def case_a_flow_is_trained_and_saved():
    template = tfb.masked_autoregressive_default_template(
        [4], kernel_initializer=tf.glorot_normal_initializer(1)
    )
    chain = tfb.Chain([tfb.MaskedAutoregressiveFlow(template), tfb.Permute([1, 0]), tfb.BatchNormalization()])
    flow = tfd.TransformedDistribution(tfd.Normal(0.0, 1.0), chain, event_shape=[2])
    loss = -tf.reduce_mean(flow.log_prob(draw(8, 2)))
    step, path = (
        tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss),
        os.path.join(tempfile.mkdtemp(), "flow"),
    )
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        losses = [(session.run(loss), session.run(step))[0] for _ in range(3)]
        tf.train.Saver().save(session, path)
        return [losses, session.run(flow.sample(2, seed=1)), len(tf.train.list_variables(path))]


def case_markov_chains():
    hamiltonian = tfp.mcmc.HamiltonianMonteCarlo(target(), 0.3, 3, seed=1)
    kernels = [
        tfp.mcmc.SimpleStepSizeAdaptation(hamiltonian, 4),
        tfp.mcmc.NoUTurnSampler(target(), 0.5, max_tree_depth=3, seed=1),
        tfp.mcmc.SliceSampler(target(), 1.0, 3, seed=1),
    ]
    options = {"num_burnin_steps": 2, "parallel_iterations": 1, "trace_fn": None}
    return run([tfp.mcmc.sample_chain(4, tf.zeros(2), kernel=kernel, **options) for kernel in kernels])


def case_variational_inference():
    guess = tfd.Normal(variable(0), tfp.util.DeferredTensor(tf.nn.softplus, variable(0)))
    adam = keras.optimizers.Adam(0.1)
    losses = tfp.vi.fit_surrogate_posterior(
        tfd.Normal(2.0, 0.5).log_prob, guess, adam, 5, sample_size=4, seed=1
    )
    with tf.control_dependencies([losses]):
        mean = guess.mean()
    return run([losses, mean])


def case_optimizers_and_regression():
    bowl = lambda x: tfp.math.value_and_gradient(lambda v: tf.reduce_sum((v - 1) ** 2 + v**4, -1), x)
    least = tfp.optimizer.lbfgs_minimize(bowl, tf.zeros(2, tf.float64)).position
    return run([least, tfp.glm.fit(draw(20, 2), np.float32(draw(20) > 0), tfp.glm.Bernoulli())[0]])


def case_a_time_series_is_forecast():
    series = draw(6)
    parts = [
        tfp.sts.LocalLevel(observed_time_series=series),
        tfp.sts.Seasonal(2, observed_time_series=series),
    ]
    model = tfp.sts.Sum(parts, observed_time_series=series)
    values = [parameter.prior.sample(2, seed=1) for parameter in model.parameters]
    density = model.joint_log_prob(series)(*values)
    return run([density, tf.gradients(density, values), tfp.sts.forecast(model, series, values, 2).mean()])


def case_edward2():
    from tensorflow_probability.python.experimental import edward2 as ed

    def model(x):
        weights = ed.Normal(tf.zeros(2), 1.0, name="weights")
        return ed.Bernoulli(tf.tensordot(x, weights, 1) + 2 * weights[0], name="labels")

    x = draw(3, 2)
    joint = ed.make_log_joint_fn(model)(x, weights=[1.0, 2.0], labels=[0, 1, 1])
    with ed.tape() as trace, ed.interception(ed.make_value_setter(weights=[3.0, 4.0])):
        model(x)
    weights = trace["weights"]
    with tf.Session() as session:
        return [session.run([joint, weights]), session.run(np.float32([1, 2]) * weights, {weights: [1, 1]})]


def case_a_variational_autoencoder_is_fitted_and_saved():
    keras.backend.clear_session()
    prior = tfd.Independent(tfd.Normal(tf.zeros(2), 1.0), 1)
    divergence = tfp.layers.KLDivergenceRegularizer(prior, test_points_fn=lambda d: d.mean())
    model = keras.Sequential(
        [
            keras.layers.Dense(5, input_shape=[4]),
            tfp.layers.MultivariateNormalTriL(2, "mean", activity_regularizer=divergence),
            keras.layers.Dense(4),
            tfp.layers.DistributionLambda(lambda t: tfd.Independent(tfd.Normal(t, 1.0), 1), "mean"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), lambda x, d: -d.log_prob(x), metrics=["mae"])
    model.set_weights([draw(*weight.shape) / 4 for weight in model.get_weights()])
    x, path = draw(8, 4), os.path.join(tempfile.mkdtemp(), "weights")
    history = model.fit(x, x, epochs=2, batch_size=4, shuffle=False, verbose=0).history
    model.save_weights(path)
    model.load_weights(path)
    return [history["loss"], keras.backend.get_session().run(model(tf.constant(x[:1])).mean())]


def case_bayesian_layers_are_trained():
    keras.backend.clear_session()
    seeded = {"kernel_posterior_tensor_fn": lambda d: d.sample(seed=1)}
    convolution = tfp.layers.Convolution2DFlipout(2, 2, seed=1, **seeded)
    model = keras.Sequential(
        [convolution, keras.layers.Flatten(), tfp.layers.DenseReparameterization(2, **seeded)]
    )
    loss = tf.reduce_mean(model(tf.constant(draw(4, 3, 3, 1))) ** 2) + sum(model.losses) / 100
    step = tf.train.AdamOptimizer(0.01).minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for weight in model.weights:
            weight.load(draw(*weight.shape.as_list()) / 4, session)
        return [[session.run([loss, step])[0] for _ in range(3)], [weight.name for weight in model.weights]]


def case_a_layer_is_made_again_from_its_configuration():
    shift = 2.0
    layer = tfp.layers.DistributionLambda(lambda t: tfd.Normal(t + shift, 1.0))
    config = layer.get_config()
    again = tfp.layers.DistributionLambda(config["make_distribution_fn"], config["convert_to_tensor_fn"])
    return run(again(tf.ones([1, 1])).mean())
