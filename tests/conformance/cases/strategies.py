"""Distribution strategies and SyncReplicasOptimizer in one process. Absent GPUs fall back to the CPU."""

import tempfile

import numpy as np
import tensorflow as tf

RTOL, ATOL = 1e-4, 1e-5
SOFT = tf.ConfigProto(allow_soft_placement=True)
X = np.linspace(-1, 1, 48).reshape(16, 3).astype("float32") ** 3
Y = np.cos(np.arange(16)).astype("float32")[:, None]
LOSSES = {
    "mean": lambda error, w: tf.reduce_mean(error**2),
    "sum": lambda error, w: tf.reduce_sum(error**2),
    "sum over a constant": lambda error, w: tf.nn.l2_loss(error) / 4 + 0.1 * tf.nn.l2_loss(w),
    "sum of means": lambda error, w: tf.reduce_sum(tf.reduce_mean(error**2, 0)),
    "losses": lambda error, w: tf.losses.mean_squared_error(0 * error, error),
    "losses.SUM": lambda error, w: tf.losses.mean_squared_error(0 * error, error, reduction="weighted_sum"),
}


def two():
    return tf.distribute.MirroredStrategy(["/gpu:0", "/gpu:1"], tf.distribute.ReductionToOneDevice())


def batches(size):
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(size, drop_remainder=True)


def estimated(strategy, loss_of):
    def model_fn(features, labels, mode):
        w = tf.get_variable("w", initializer=np.float32([[0.5], [-1], [2]]))
        error = tf.matmul(features, w) - labels
        loss = loss_of(error, w)
        train = tf.train.MomentumOptimizer(0.02, 0.5).minimize(loss, tf.train.get_global_step())
        metrics = {"error": tf.metrics.mean(error)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, eval_metric_ops=metrics)

    config = tf.estimator.RunConfig(train_distribute=strategy, session_config=SOFT, save_summary_steps=0)
    with tempfile.TemporaryDirectory() as folder:
        estimator = tf.estimator.Estimator(model_fn, folder, config)
        estimator.train(lambda: batches(4).repeat(), steps=3)
        return [estimator.get_variable_value(name) for name in ("w", "global_step")]


def case_an_estimator_takes_a_batch_for_each_replica():
    return {name: estimated(two(), loss) for name, loss in LOSSES.items()}


def case_an_estimator_on_the_default_devices():
    strategies = [tf.distribute.MirroredStrategy(), tf.contrib.distribute.OneDeviceStrategy("/cpu:0")]
    return [estimated(strategy, LOSSES["mean"]) for strategy in strategies]


def looped(loss_of, make_iterator):
    strategy = two()
    with tf.Graph().as_default(), strategy.scope():
        w = tf.Variable(np.float32([[0.5], [-1], [2]]))
        optimizer = tf.train.GradientDescentOptimizer(0.02)

        def step(x, y):
            error = tf.matmul(x, w) - y
            loss = loss_of(error, w)
            with tf.control_dependencies([optimizer.minimize(loss)]):
                return tf.identity(loss), tf.identity(error)

        iterator = make_iterator(strategy)
        loss, error = strategy.experimental_run_v2(step, iterator.get_next())
        wanted = [strategy.reduce(op, loss, None) for op in ("SUM", "MEAN")]
        wanted += [strategy.reduce(tf.distribute.ReduceOp.SUM, error, axis=0)]
        wanted += [strategy.reduce(tf.distribute.ReduceOp.SUM, error, axis=None)]
        wanted += strategy.experimental_local_results(error)
        with tf.Session(config=SOFT) as session:
            session.run([tf.global_variables_initializer(), iterator.initialize()])
            return [session.run(wanted) for _ in range(2)], session.run(w)


def case_a_loop_of_ones_own_adds_the_replicas_gradients():
    def average(error, w):
        return tf.nn.compute_average_loss(error[:, 0] ** 2) + tf.nn.scale_regularization_loss(w**2)

    shared = lambda strategy: strategy.make_dataset_iterator(batches(8))
    return {name: looped(loss, shared) for name, loss in dict(LOSSES, average=average).items()}


def case_an_input_function_gives_one_replicas_batches():
    input_fn = lambda context: batches(context.get_per_replica_batch_size(8))
    return looped(LOSSES["sum"], lambda strategy: strategy.make_input_fn_iterator(input_fn))


def case_contexts():
    def where():
        distribute = tf.distribute
        replica = distribute.get_replica_context()
        count = distribute.get_strategy().num_replicas_in_sync
        return [distribute.has_strategy(), distribute.in_cross_replica_context(), replica is None, count]

    strategy, seen = two(), [where()]
    with strategy.scope():
        seen.append(where())
        strategy.experimental_run_v2(lambda: seen.insert(2, where()))
    return seen[:3]


def case_keras_shares_each_batch():
    with tf.Session(config=SOFT) as session:
        tf.keras.backend.set_session(session)
        with two().scope():
            model = tf.keras.Sequential([tf.keras.layers.Dense(1, None, True, "ones", input_shape=[3])])
            model.compile(tf.keras.optimizers.SGD(0.1), "mse")
        history = model.fit(batches(8).repeat(), epochs=2, steps_per_epoch=2, verbose=0).history
        return history["loss"], model.get_weights()


def case_sync_replicas_with_one_worker():
    step = tf.train.get_or_create_global_step()
    w = tf.Variable([1.0, -2.0])
    optimizer = tf.train.SyncReplicasOptimizer(tf.train.MomentumOptimizer(0.1, 0.9), 1, 1)
    train = optimizer.minimize(tf.reduce_sum(w**2), step)
    with tf.train.MonitoredTrainingSession(hooks=[optimizer.make_session_run_hook(True, 0)]) as session:
        return [(session.run(train), session.run([w, step]))[1] for _ in range(3)], optimizer.get_slot_names()
