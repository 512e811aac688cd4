"""All of tf.losses and tf.metrics."""

import numpy as np
import tensorflow as tf

losses, metrics = tf.losses, tf.metrics


def chances(*shape, seed=0):
    return tf.constant(np.random.RandomState(seed).uniform(0, 1, shape).astype(np.float32))


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def streamed(made, feed=None):
    """The values at first, two updates, the values then, and the variables' names."""
    values, updates = (list(side) for side in zip(*made))
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        found = [sess.run(fetches, feed) for fetches in (values, updates, updates, values)]
    return [
        found,
        [[v.name, v.dtype.base_dtype.name] for v in tf.get_collection(tf.GraphKeys.METRIC_VARIABLES)],
    ]


def case_every_loss():
    labels, x, weights = chances(3, 4), chances(3, 4, seed=1), [[2.0], [0.0], [0.5]]
    plain = [
        losses.absolute_difference,
        losses.hinge_loss,
        losses.log_loss,
        losses.mean_pairwise_squared_error,
    ]
    made = [loss(labels, x, w) for loss in plain for w in (2.0, weights)] + [
        losses.huber_loss(labels, x, weights, 0.3),
        losses.cosine_distance(labels, x, 1, weights),
        losses.sigmoid_cross_entropy(labels, x, weights, 0.1),
        losses.softmax_cross_entropy(labels, x, [1, 0, 3], 0.1),
        losses.sparse_softmax_cross_entropy([[0], [3], [1]], x, weights),
    ]
    return run([made, tf.gradients(made, [labels, x]), losses.get_total_loss()])


def case_losses_of_unknown_rank():
    labels, logits, weights = tf.placeholder(tf.int32), tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    loss = losses.sparse_softmax_cross_entropy(labels, logits, weights)
    feed = {labels: [[0], [2]], logits: run(chances(2, 3))}
    return [run(loss, {weights: w, **feed}) for w in (2.0, [1.0, 0.0], [[1.0], [3.0]])]


def case_means():
    a, b, weights = chances(4, 2), chances(4, 2, seed=1), [1.0, 0.0, 2.0, 0.5]
    errors = [metrics.mean_absolute_error, metrics.mean_squared_error, metrics.root_mean_squared_error]
    return streamed(
        [error(a, b, weights) for error in errors]
        + [
            metrics.mean(a),
            metrics.mean_tensor(a, weights),
            metrics.percentage_below(a, 0.5, 2.0, name="low"),
            metrics.mean_relative_error(a, b, tf.round(a)),
            metrics.mean_cosine_distance(a, b, 1, weights),
            metrics.accuracy([[1], [2], [0], [1]], np.int64([1, 1, 0, 1]), weights),
        ]
    )


def case_means_over_classes():
    labels, predictions = tf.constant([[0, 1, 1], [3, 0, 1]]), tf.constant([[0, 1, 0], [1, 0, 1]])
    kinds = metrics.mean_iou, metrics.mean_per_class_accuracy
    return streamed([kind(labels, predictions, 4, w) for kind in kinds for w in (None, chances(2, 3))])


def case_binary_decisions():
    labels, scores, weights = chances(20) > 0.5, chances(20, seed=1), chances(20, seed=2)
    made = []
    for name in "true_positives true_negatives false_positives false_negatives precision recall".split():
        made.append(getattr(metrics, name)(labels, scores > 0.4, weights))
        made.append(getattr(metrics, name + "_at_thresholds")(labels, scores, [0.2, 0.7], weights))
    made.append(metrics.sensitivity_at_specificity(labels, scores, 0.6, num_thresholds=30))
    made.append(metrics.specificity_at_sensitivity(labels, scores, 0.6, num_thresholds=30))
    return streamed(made)


def case_areas_under_curves():
    labels, scores = chances(20, 1) > 0.5, chances(20, seed=1)
    methods = "trapezoidal", "careful_interpolation", "minoring", "majoring"
    made = [
        metrics.auc(labels, scores, curve=curve, summation_method=m)
        for curve in ("ROC", "PR")
        for m in methods
    ]
    return streamed(made + [metrics.auc(labels, scores, chances(20), thresholds=[0.7, 0.3])])


def case_rankings():
    scores, weights = chances(3, 5), [1.0, 2.0, 0.5]
    ragged = tf.SparseTensor([[0, 0], [0, 1], [1, 0], [2, 0], [2, 1]], np.int64([1, 4, 3, 0, 7]), [3, 2])
    made = []
    for labels in (np.int64([1, 3, 2]), np.int64([[1, 1], [3, 2], [0, 9]]), ragged):
        made += [
            kind(labels, scores, 2, None, weights) for kind in (metrics.precision_at_k, metrics.recall_at_k)
        ]
        made += [
            metrics.precision_at_k(labels, scores, 3, 1),
            metrics.average_precision_at_k(labels, scores, 3, weights),
        ]
    return streamed(made + [metrics.recall_at_top_k(ragged, [[1, 1], [0, 3], [2, 4]])])


def case_metrics_join_collections():
    value, update = metrics.recall([1], [1], metrics_collections=["values"], updates_collections=["updates"])
    return [tf.get_collection("values") == [value], tf.get_collection("updates") == [update]]


def refuse_weights_of_another_rank():
    losses.mean_squared_error(chances(2, 2), chances(2, 2), [1.0, 2.0])


def refuse_fed_weights_of_another_rank():
    weights = tf.placeholder(tf.float32)
    run(losses.mean_squared_error(chances(2, 2), chances(2, 2), weights), {weights: [1.0, 2.0]})


def refuse_scores_that_are_no_probabilities():
    scores = tf.placeholder(tf.float32, [None])
    streamed([metrics.auc([True], scores)], {scores: [1.5]})


def refuse_a_class_out_of_range():
    labels = tf.placeholder(tf.int32, [None])
    streamed([metrics.mean_iou(labels, tf.zeros_like(labels), 2)], {labels: [2]})
