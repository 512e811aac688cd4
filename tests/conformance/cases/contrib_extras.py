"""Splines, regions, sampling, curves and reversible blocks from tf.contrib."""

import tempfile

import numpy as np
import tensorflow as tf

image, metrics, training = tf.contrib.image, tf.contrib.metrics, tf.contrib.training
LABELS = np.array([[1, 0, 1, 1, 0, 0], [0, 1, 0, 1, 1, 0]])
SCORES = np.float32([[0.9, 0.4, 0.4, 0.7, 0.1, 0.8], [0.3, 0.6, 0.7, 0.2, 1.0, 0.0]])
WEIGHTS = np.float32([1, 2, 0.5, 1, 3, 1])


def run(tensors):
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        found = session.run(tensors)
        coordinator.request_stop()
        coordinator.join(threads)
        return found


def streamed(metric):
    labels, scores = tf.placeholder(tf.int64, [None]), tf.placeholder(tf.float32, [None])
    value, update = metric(labels, scores)
    with tf.Session() as session:
        session.run(tf.local_variables_initializer())
        for batch in zip(LABELS, SCORES):
            session.run(update, dict(zip((labels, scores), batch)))
        return session.run(value, dict(zip((labels, scores), batch)))


def case_splines():
    points, values, queries = (np.random.rand(2, *shape) for shape in [(6, 2), (6, 3), (4, 2)])
    return run(
        [image.interpolate_spline(points, values, queries, n, w) for n in (1, 2, 3, 4) for w in (0, 0.1)]
    )


def case_sparse_warp():
    pixels, points = tf.constant(np.random.rand(1, 5, 6, 1)), np.array([[[1.0, 1], [3, 2], [2, 4]]])
    return run([image.sparse_image_warp(pixels, points, points * 1.1, num_boundary_points=n) for n in (0, 2)])


def case_connected_components():
    pixels = np.random.randint(0, 3, (2, 7, 8))
    return run([image.connected_components(x) for x in (pixels, pixels[0] > 0, [["a", ""], ["a", "b"]])])


def case_exact_areas():
    return [
        streamed(lambda y, x: metrics.streaming_dynamic_auc(y, x, curve, weights=weights))
        for curve in ("ROC", "PR")
        for weights in (None, WEIGHTS)
    ]


def case_confidence_intervals():
    return [
        streamed(lambda y, x: metrics.auc_with_confidence_intervals(y, x, WEIGHTS, 0.8, logits))
        for logits in (True, False)
    ]


def case_histograms():
    return [
        streamed(lambda y, x: metrics.auc_using_histogram(y > 0, x, [0.0, 1.0], 4)),
        streamed(lambda y, x: metrics.precision_recall_at_equal_thresholds(y > 0, x, WEIGHTS, 5)),
    ]


def case_average_precision_of_given_classes():
    best, labels = tf.constant([[3, 1, 0], [2, 0, 1]], tf.int64), tf.constant([[1, 0], [3, 2]], tf.int64)
    return run(metrics.streaming_sparse_average_precision_at_top_k(best, labels)[1])


def case_sampling_drops_what_has_no_chance():
    labels = tf.constant([0, 1, 2, 1])
    (tens,), kept = training.stratified_sample([labels * 10], labels, [0, 1, 0], 3, enqueue_many=True)
    twos = training.rejection_sample([labels, -labels], lambda x: tf.to_float(x[0] > 1), 2, enqueue_many=True)
    (repeated,) = training.resample_at_rate([labels], [0.0, 0.0, 40.0, 0.0], seed=1)
    _, rates = training.weighted_resample([labels], tf.constant([0.0, 3, 0, 0]), 10, seed=1)
    return run([tens, kept, twos, tf.unique(repeated)[0], rates[0]])


def case_choice_of_tasks():
    ops = [tf.Variable(tf.zeros([size]), name="v").op for size in (5, 2, 2, 2, 1)]
    greedy = training.GreedyLoadBalancingStrategy(2, training.byte_size_load_fn)
    return [[int(choose(op)) for op in ops] for choose in (greedy, training.RandomStrategy(3, seed=4))]


def case_reversible_block():
    def half(x):
        return tf.layers.dense(
            x, 2, tf.tanh, kernel_initializer=tf.constant_initializer(np.random.rand(2, 2))
        )

    x1, x2 = tf.constant([[1.0, -2.0]]), tf.constant([[0.5, 0.1]])
    y1, y2 = tf.contrib.layers.rev_block(x1, x2, half, half, 2)
    variables = tf.trainable_variables()
    return [[v.name for v in variables], run([y1, y2, tf.gradients(y1 * y2, [x1, x2] + variables)])]


def case_remapped_matrix():
    with tempfile.TemporaryDirectory() as folder:
        for name, words in (("old", "abc"), ("new", "cxa")):
            with open(folder + "/" + name, "w") as file:
                file.write("\n".join(words))
        with tf.Graph().as_default(), tf.Session() as session:
            session.run(tf.Variable(np.arange(9.0).reshape(3, 3), name="m", dtype=tf.float32).initializer)
            path = tf.train.Saver().save(session, folder + "/model")
        files, fill = [folder + "/old", folder + "/new"], lambda shape: tf.fill(shape, -1.0)
        both = tf.contrib.framework.load_and_remap_matrix_initializer(
            path, "m", 3, 3, -1, *files * 2, 2, 1, fill
        )
        rows = tf.contrib.framework.load_embedding_initializer(path, "m", 3, 3, *files, 2, 0, fill)
        parts = tf.get_variable("v", [5, 4], initializer=both, partitioner=tf.fixed_size_partitioner(3))
        return run([tf.convert_to_tensor(parts), rows([3, 3])])


def case_slim_traces_steps():
    slim = tf.contrib.slim
    step = slim.learning.create_train_op(tf.Variable(1.0) ** 2, tf.train.GradientDescentOptimizer(0.1))
    with tempfile.TemporaryDirectory() as folder:
        slim.learning.train(step, folder, number_of_steps=4, trace_every_n_steps=2)
        return len(tf.gfile.Glob(folder + "/tf_trace-*.json"))


def case_colours_in_yiq():
    from tensorflow.contrib.image.python.ops import distort_image_ops as yiq

    pixels = np.float32(np.random.rand(2, 2, 3))
    return run(
        [yiq.adjust_hsv_in_yiq(pixels, 0.7, 1.3, 0.8), yiq.random_hsv_in_yiq(pixels, 0.5, 0.2, 1, seed=3)]
    )


def case_hparams_as_a_message():
    given = training.HParams(a=1, b=[0.5, 2.0], c="text", d=True, e=["x"], f=[False])
    data = given.to_proto().SerializeToString(deterministic=True)
    return [training.HParams(type(given.to_proto()).FromString(data)).to_json(sort_keys=True), len(data)]


def case_buckets_of_sparse_tensors():
    _, (rows, ones) = training.bucket([tf.SparseTensor([[1]], [7], [3]), tf.constant(1)], 1, 2, 2)
    return run([tf.sparse.to_dense(rows), ones])


def case_variables_take_turns_on_tasks():
    choose = tf.contrib.framework.VariableDeviceChooser(2)
    return [tf.contrib.framework.variable(name, [], device=choose).device for name in "abc"]


def case_a_known_shape_needs_no_check():
    x = tf.ones([2, 3])
    return [
        tf.contrib.framework.with_shape([2, 3], x) is x,
        run(tf.contrib.framework.with_shape(tf.constant([2, 3]), x)),
    ]


def refuse_a_shape_of_another_rank():
    run(tf.contrib.framework.with_shape(tf.constant([2]), tf.ones([2, 2])))
