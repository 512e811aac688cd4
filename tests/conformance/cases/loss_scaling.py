"""Loss scales and the optimizers that use them. No loss has a matrix product, which bfloat16 would round."""

import contextlib
import os
import tempfile

import numpy as np
import tensorflow as tf

K = tf.keras.backend
experimental = tf.train.experimental
FACTORS = [1, 2, 3, np.inf, 1, np.nan, np.inf, np.inf, np.inf, 2, 1, 1]


def keras_wrapper(opt, scale):
    return tf.keras.mixed_precision.experimental.LossScaleOptimizer(opt, scale)


def dynamic():
    return experimental.DynamicLossScale(4, increment_period=2)


@contextlib.contextmanager
def rewrite(opt, *scale):
    try:
        yield experimental.enable_mixed_precision_graph_rewrite(opt, *scale)
    finally:
        experimental.disable_mixed_precision_graph_rewrite()


def history(opt, factors=FACTORS):
    """Every variable by name after each step, for a dense and a sparse gradient."""
    dense = tf.Variable([1.0, -2.0], name="dense", use_resource=True)
    table = tf.Variable([[1.0], [2.0], [3.0]], name="table", use_resource=True)
    factor, rows = tf.placeholder(tf.float32, []), tf.placeholder(tf.int32, [2])

    def loss():
        return tf.reduce_sum(dense * dense) + factor * tf.reduce_sum(tf.square(tf.gather(table, rows)))

    if isinstance(opt, tf.train.Optimizer):
        step = opt.minimize(loss(), tf.train.get_or_create_global_step())
    else:
        step = opt.minimize(loss, [dense, table])
    variables, found = {v.op.name: v for v in tf.global_variables()}, []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for i, value in enumerate(factors):
            session.run(step, {factor: value, rows: [i % 3, 0]})
            found.append(session.run(variables))
    return {name: np.array([values[name] for values in found]) for name in variables}


def case_dynamic_scale_with_adam():
    return history(experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), dynamic()))


def case_rewrite_with_the_default_scale():
    with rewrite(tf.train.MomentumOptimizer(0.05, 0.9)) as opt:
        return type(opt).__name__, history(opt)


def case_fixed_scale_skips_nothing():
    with rewrite(tf.train.GradientDescentOptimizer(0.05), 128) as opt:
        return history(opt, [1, 2, np.nan])


def case_keras_optimizer_in_a_session():
    with rewrite(tf.keras.optimizers.SGD(0.05, momentum=0.9), dynamic()) as opt:
        return type(opt).__name__, history(opt), opt.get_slot_names()


def case_keras_optimizer_with_a_fixed_scale():
    return history(keras_wrapper(tf.keras.optimizers.Adam(0.1), 8), [1, 2, 3])


def case_contrib_exponential_manager():
    manager = tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager(1.5, 2)
    return history(tf.contrib.mixed_precision.LossScaleOptimizer(tf.train.AdamOptimizer(0.1), manager))


def case_contrib_fixed_manager():
    manager = tf.contrib.mixed_precision.FixedLossScaleManager(64)
    inner = tf.train.MomentumOptimizer(0.05, 0.9)
    return history(tf.contrib.mixed_precision.LossScaleOptimizer(inner, manager))


def case_the_scale_stops_short_of_overflow():
    scale = experimental.DynamicLossScale(2.0**126, increment_period=1)
    update, finite = scale.update([tf.placeholder_with_default(1.0, []), None])
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return [(session.run([update, finite])[1], session.run(scale())) for _ in range(3)]


def case_scaling_saves_a_float16_gradient():
    x = tf.Variable(1.0)
    loss = tf.cast(tf.cast(x, tf.float16), tf.float32) * 2.0**-30
    plain = tf.train.GradientDescentOptimizer(1.0)
    wrapped = experimental.MixedPrecisionLossScaleOptimizer(plain, 2**20)
    with tf.Session() as session:
        session.run(x.initializer)
        return [
            session.run(opt.compute_gradients(loss)[0][0]) * np.float32(2**30) for opt in (plain, wrapped)
        ]


def case_configurations():
    scales = [experimental.FixedLossScale(3), experimental.DynamicLossScale(multiplier=4)]
    return [(repr(scale), type(scale).from_config(scale.get_config()).get_config()) for scale in scales]


def case_keys_of_an_object_based_checkpoint():
    x = tf.Variable([1.0], name="x", use_resource=True)
    train = experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(), "dynamic")
    keras = keras_wrapper(tf.keras.optimizers.Adam(), "dynamic")
    for opt in (train, keras):
        opt.minimize(lambda: tf.reduce_sum(x * x), var_list=[x])
    checkpoint = tf.train.Checkpoint(x=x, train=train, keras=keras)
    with tf.Session() as session, tempfile.TemporaryDirectory() as folder:
        session.run(tf.global_variables_initializer())
        path = checkpoint.save(os.path.join(folder, "state"))
        return sorted(name for name, _ in tf.train.list_variables(path) if name.endswith("VARIABLE_VALUE"))


def compiled(opt):
    model = tf.keras.Sequential([tf.keras.layers.PReLU("ones", input_shape=[2])])
    model.compile(opt, "mse")
    return model


X = -np.arange(1, 9, dtype=np.float32).reshape(4, 2)


def case_fit_with_a_schedule():
    with rewrite(tf.keras.optimizers.Adam(0.1), dynamic()) as opt:
        model = compiled(opt)
        schedule = tf.keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
        losses = model.fit(X, X / 4, 2, 3, verbose=0, callbacks=[schedule], shuffle=False).history["loss"]
        model.train_on_batch(X, X * np.inf)
        rate = K.get_value(opt.learning_rate)
        opt.lr = 0.5
        state = [K.get_value(value) for value in (opt.lr, opt.iterations, opt.loss_scale())]
        return np.float32(losses), model.get_weights(), rate, state


def case_saved_weights_keep_the_scale():
    first = compiled(keras_wrapper(tf.keras.optimizers.Adam(0.1), dynamic()))
    for _ in range(3):
        first.train_on_batch(X, X / 4)
    second = compiled(keras_wrapper(tf.keras.optimizers.Adam(0.1), dynamic()))
    second.train_on_batch(X, X)
    with tempfile.TemporaryDirectory() as folder:
        first.save(os.path.join(folder, "model.h5"), include_optimizer=False)
        first.save_weights(os.path.join(folder, "weights"))
        second.load_weights(os.path.join(folder, "weights"))
    second.train_on_batch(X, X / 4)
    opt = second.optimizer
    return second.get_weights(), K.get_value(opt.loss_scale()), K.get_value(opt.iterations)


def refuse_saving_the_optimizer():
    model = compiled(keras_wrapper(tf.keras.optimizers.SGD(), "dynamic"))
    with tempfile.TemporaryDirectory() as folder:
        model.save(os.path.join(folder, "model.h5"))


def refuse_wrapping_twice():
    with rewrite(tf.train.AdamOptimizer()) as opt:
        experimental.enable_mixed_precision_graph_rewrite(opt)


def refuse_wrapping_a_keras_optimizer_twice():
    with rewrite(keras_wrapper(tf.keras.optimizers.SGD(), 2)):
        pass


def refuse_the_name_of_an_optimizer():
    with rewrite("adam"):
        pass


def refuse_clipping():
    keras_wrapper(tf.keras.optimizers.SGD(clipnorm=1.0), 2)


def refuse_a_train_optimizer_for_keras():
    keras_wrapper(tf.train.AdamOptimizer(), 2)


def refuse_a_keras_optimizer_for_train():
    experimental.MixedPrecisionLossScaleOptimizer(tf.keras.optimizers.SGD(), 2)


def refuse_an_unknown_scale():
    experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(), "static")


def refuse_no_scale():
    experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(), None)


def refuse_a_scale_below_one():
    experimental.FixedLossScale(0.5)


def refuse_a_managed_scale_below_one():
    tf.contrib.mixed_precision.FixedLossScaleManager(0.5)
