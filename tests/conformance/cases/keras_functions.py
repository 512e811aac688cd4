"""The functions of keras.backend, and Keras's losses, metrics and optimizers by themselves."""

import numpy as np
import tensorflow as tf

keras = tf.keras
K = keras.backend


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def tensor(*shape, seed=0):
    return tf.constant(values(*shape, seed=seed))


def run(fetches):
    return K.get_session().run(fetches)


def case_backend_algebra():
    x, y = tensor(2, 3), tensor(2, 3, seed=1)
    unary = "abs cos exp hard_sigmoid round sigmoid sign sin softplus softsign sqrt square tanh softmax elu"
    binary = "equal not_equal greater greater_equal less less_equal maximum minimum"
    reducing = "max min sum prod mean var std any all argmax argmin cumsum cumprod l2_normalize"
    found = {name: getattr(K, name)(x) for name in unary.split()}
    found.update({name: getattr(K, name)(x, y) for name in binary.split()})
    found.update({name: [getattr(K, name)(x), getattr(K, name)(x, axis=1)] for name in reducing.split()})
    found["others"] = [K.mean(x > 0), K.clip(x, 0.1, None), K.clip(x, 0.3, 0.1), K.relu(x, 0.1, 0.3, 0.1)]
    return run(found)


def case_backend_products():
    pairs = [((2, 3), (3, 4)), ((2, 2, 3), (3, 4)), ((2, 3), (4, 3, 2))]
    batches = [
        ((2, 3), (2, 3), 1),
        ((2, 3, 4), (2, 4, 2), None),
        ((2, 3, 4), (2, 2, 4), (2, 2)),
        ((2, 3, 4), (2, 3, 2), (1, 1)),
        ((2, 3, 4), (2, 4), (2, 1)),
        ((2, 3), (2, 3, 4), (1, 1)),
        ((2, 2, 3, 4), (2, 2, 3, 4), (3, 3)),
    ]
    return run(
        [K.dot(tensor(*a), tensor(*b, seed=1)) for a, b in pairs]
        + [K.batch_dot(tensor(*a), tensor(*b, seed=1), axes) for a, b, axes in batches]
    )


def case_backend_layout():
    x, image = tensor(2, 3), tensor(1, 2, 2, 2)
    return run(
        [
            *(K.repeat(x, 2), K.repeat_elements(x, 2, 1), K.tile(x, [1, 2]), K.reverse(x, 1), K.flatten(x)),
            *(K.batch_flatten(image), K.concatenate([x, x]), K.stack([x, x], 1), K.arange(4), K.arange(-1)),
            *(K.temporal_padding(K.expand_dims(x), (1, 0)), K.one_hot([1, 0], 3), K.gather(x, [1])),
            K.spatial_2d_padding(image, ((1, 0), (0, 1)), "channels_first"),
            K.resize_images(image, 2, 1, "channels_last"),
            K.resize_images(image, 1, 2, "channels_first", "bilinear"),
            K.resize_volumes(K.expand_dims(image), 1, 2, 1, "channels_last"),
            K.switch(x[:, 0] > 0.09, x, -x),
            K.switch(tf.constant(0), lambda: x, lambda: -x),
            K.in_test_phase(x, -x),
            K.foldl(lambda a, b: 2 * a + b, x),
            K.map_fn(K.sum, x),
        ]
    )


def case_backend_nets():
    row, image, kernel = tensor(1, 5, 2), tensor(1, 4, 4, 2), tensor(2, 2, 2, 2, seed=1)
    scale = tensor(2, seed=2)
    return run(
        [
            K.conv1d(row, tensor(2, 2, 1), padding="causal", dilation_rate=2),
            K.conv2d(image, kernel, (2, 2), "same"),
            K.conv2d(tensor(1, 2, 3, 3), kernel, data_format="channels_first"),
            K.conv2d_transpose(tensor(1, 2, 2, 2), kernel, (None, 4, 4, 2), (2, 2)),
            K.separable_conv2d(image, kernel, tensor(1, 1, 4, 1), (2, 2)),
            K.local_conv1d(row, tensor(2, 4, 1), (2,), (2,)),
            K.local_conv2d(image, tensor(4, 8, 1), (2, 2), (2, 2), (2, 2)),
            K.pool2d(image, (2, 2), (2, 2)),
            K.pool2d(image, (3, 3), (2, 2), "same", pool_mode="avg"),
            K.bias_add(row, tensor(5), "channels_first"),
            K.bias_add(row, tensor(5, 2)),
            K.batch_normalization(image, scale, scale * scale, scale, None),
            K.normalize_batch_in_training(image, scale, scale, [0, 1, 2]),
            K.normalize_batch_in_training(row, tensor(5), None, [0, 2]),
        ]
    )


def case_backend_ctc():
    chances = K.softmax(tensor(2, 4, 3) * 3)
    cost = K.ctc_batch_cost(tf.constant([[0.0, 1], [1, 0]]), chances, tf.constant([[4], [3]]), [[2], [1]])
    return run([cost, K.ctc_decode(chances, [4, 3]), K.ctc_decode(chances, [4, 3], greedy=False)[0]])


def case_backend_function_and_variables():
    x, total = K.placeholder((None, 2)), K.zeros((2,))
    step = K.function([x, K.learning_phase()], [K.in_train_phase(x, -x)], [(total, total + K.sum(x, 0))])
    results = [step([values(1, 2), phase]) for phase in (0, 1)]
    return [results, K.eval(total), K.eval(K.eye(2)), K.count_params(total), K.dtype(K.variable([1]))]


def case_loss_functions():
    names = "mse mae mape msle hinge squared_hinge categorical_hinge logcosh kld poisson cosine_proximity"
    names += " binary_crossentropy categorical_crossentropy"
    labels, logits = tf.constant([[0.0, 1, 0], [1, 0, 0]]), tensor(2, 3) * 4
    found = {name: keras.losses.get(name)(labels, K.abs(logits) / 4) for name in names.split()}
    sparse, steps = keras.losses.sparse_categorical_crossentropy, K.abs(tensor(2, 2, 3))
    found["behind an activation"] = [
        keras.losses.binary_crossentropy(labels, K.sigmoid(logits * 30)),
        keras.losses.categorical_crossentropy(labels, K.softmax(logits * 30)),
    ]
    found["sparse"] = [sparse([[[0], [2]], [[1], [1]]], steps), sparse([[0, 1, 1], [1, 0, 0]], steps, axis=1)]
    return run(found)


def case_loss_classes():
    labels, chances = tf.constant([[0.0, 1, 0], [1, 0, 0]]), K.abs(tensor(2, 3))
    losses = [
        keras.losses.Huber(0.3),
        keras.losses.CosineSimilarity(),
        keras.losses.MeanSquaredError("sum"),
        keras.losses.KLDivergence("none"),
        keras.losses.BinaryCrossentropy(True, 0.2),
        keras.losses.CategoricalCrossentropy(label_smoothing=0.2),
    ]
    results = run([[loss(labels, chances), loss(labels, chances, [[1.0], [3.0]])] for loss in losses])
    return [results, [loss.get_config() for loss in losses]]


def streamed(metric, *batches):
    """The result after each batch, then after a reset, then the configuration."""
    updates = [metric.update_state(*batch) for batch in batches]
    results = []
    for update in updates:
        run(update)
        results.append(run(metric.result()))
    metric.reset_states()
    return [
        results,
        run(metric.result()),
        {k: str(v) for k, v in metric.get_config().items() if k != "thresholds"},
    ]


def case_metric_classes():
    m = keras.metrics
    labels, chances = np.float32(values(6, 3, seed=1) > 0), np.abs(values(6, 3))
    weights = np.abs(values(6, 1, seed=2))
    plain = (
        "BinaryAccuracy BinaryCrossentropy CategoricalAccuracy CategoricalCrossentropy CosineSimilarity Hinge"
    )
    plain += (
        " MeanAbsoluteError RootMeanSquaredError Poisson Precision Recall TruePositives FalseNegatives AUC"
    )
    metrics = [getattr(m, name)() for name in plain.split()] + [
        m.Precision(top_k=1),
        m.Recall([0.2, 0.6]),
        m.TrueNegatives([0.3, 0.9]),
        m.TopKCategoricalAccuracy(2),
        m.AUC(10, "PR"),
        m.AUC(10, "PR", "minoring"),
        m.AUC(thresholds=[0.6, 0.2], summation_method="majoring"),
        m.SensitivityAtSpecificity(0.5, 10),
        m.SpecificityAtSensitivity(0.5, 10),
    ]
    batches = [
        tuple(map(tf.constant, batch)) for batch in [(labels, chances), (labels, 1 - chances, weights)]
    ]
    return [streamed(metric, *batches) for metric in metrics]


def case_metrics_of_values_and_classes():
    m, x = keras.metrics, tensor(2, 3)
    classes, guesses = tf.constant([0, 1, 2, 1]), tf.constant([0, 1, 1, 1])
    return [
        [streamed(kind(), (x,), (x, [1.0, 3.0])) for kind in (m.Mean, m.Sum, m.MeanTensor)],
        streamed(m.MeanIoU(4), (classes, guesses)),
        streamed(m.Accuracy(), (classes, guesses)),
        streamed(m.SparseCategoricalAccuracy(), (classes[:, None], tensor(4, 3))),
        streamed(m.SparseTopKCategoricalAccuracy(2), (classes, tensor(4, 3))),
        streamed(m.Precision(class_id=1), (x > 0.1, K.abs(x)))[0],
        streamed(m.MeanRelativeError([1.0, 2.0, 0.0]), (x[0], x[1]))[0],
    ]


def refuse_precision_of_logits():
    run(keras.metrics.Precision().update_state([0, 1], [-1.0, 2.0]))


def case_optimizers_on_dense_and_sparse_gradients():
    o = keras.optimizers
    optimizers = [
        o.SGD(0.1, 0.9, nesterov=True, decay=0.5),
        o.SGD(o.schedules.ExponentialDecay(0.5, 1, 0.5), clipvalue=0.1),
        o.RMSprop(0.1, centered=True),
        o.RMSprop(0.1, momentum=0.5, centered=True),
        o.Adagrad(0.1, clipnorm=0.5),
        o.Adadelta(1.0),
        o.Adam(lr=0.1, amsgrad=True),
        o.Adamax(0.1),
        o.Nadam(0.1),
        o.Ftrl(0.1, l1_regularization_strength=0.01, l2_regularization_strength=0.1),
    ]
    found, rows = [], tf.placeholder(tf.int32, [3])
    for optimizer in optimizers:
        dense, table = K.variable(values(2)), K.variable(values(4, 2, seed=1))
        step = optimizer.get_updates(K.sum(K.square(tf.gather(table, rows) - dense)), [dense, table])
        for fed in ([0, 2, 0], [1, 2, 2], [0, 0, 1]):
            K.get_session().run(step, {rows: fed})
        names = [weight.name for weight in optimizer.weights]
        found.append([run([dense, table]), optimizer.get_weights(), names, sorted(optimizer.get_config())])
    return found


def case_utils():
    return [
        keras.utils.to_categorical([[1], [0]]),
        keras.utils.to_categorical([[1, 0]], 3, "int32"),
        keras.utils.to_categorical(1, 2),
        keras.utils.normalize(np.array([[3.0, 4], [0, 0]])),
    ]
