"""TF-Ranking: a groupwise ranker as an Estimator, with its losses and metrics."""

REQUIRES = ["tensorflow-ranking==0.1.6"]

import tempfile

import numpy as np
import tensorflow as tf
import tensorflow_ranking as tfr
from library_tools import normal

RTOL, ATOL = 2e-3, 2e-4
LABELS = np.float32([[2, 0, 1, -1], [0, 1, 0, 3]])
COLUMNS = {"x": tf.feature_column.numeric_column("x", (3,), default_value=0.0)}


def case_estimator():
    def transform(features, mode):
        return tfr.feature.encode_listwise_features(features, None, COLUMNS, 4, mode=mode)

    def score(context, group, mode, params, config):
        start = tf.constant_initializer(normal(3, 1))
        return tf.layers.dense(tf.layers.flatten(group["x"]), 1, kernel_initializer=start)

    def train_op(loss):
        return tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())

    def data():
        return tf.data.Dataset.from_tensors(({"x": normal(2, 4, 3)}, LABELS)).repeat(3)

    metrics = {key: tfr.metrics.make_ranking_metric_fn(key) for key in ("ndcg", "mrr", "arp")}
    head = tfr.head.create_ranking_head(
        tfr.losses.make_loss_fn("pairwise_logistic_loss"), metrics, train_op_fn=train_op
    )
    with tempfile.TemporaryDirectory() as folder:
        estimator = tf.estimator.Estimator(
            tfr.model.make_groupwise_ranking_fn(score, 1, head, transform), folder
        )
        return estimator.train(data).evaluate(data), next(estimator.predict(data))


def case_losses():
    scores = tf.constant(normal(2, 4))
    keys = ("pairwise_hinge_loss", "softmax_loss", "sigmoid_cross_entropy_loss", "approx_ndcg_loss")
    weight = tfr.losses.create_ndcg_lambda_weight()
    losses = [
        tfr.losses.make_loss_fn(key, lambda_weight=weight)(tf.constant(LABELS), scores, {}) for key in keys
    ]
    with tf.Session() as sess:
        return sess.run([losses, tf.gradients(losses, scores)])


def case_sequence_examples():
    example = tf.train.SequenceExample()
    for row in normal(2, 3):
        example.feature_lists.feature_list["x"].feature.add().float_list.value.extend(row)
    spec = {"x": tf.FixedLenFeature([3], tf.float32, 0.0)}
    parsed = tfr.data.parse_from_sequence_example([example.SerializeToString()], 3, example_feature_spec=spec)
    with tf.Session() as sess:
        return sess.run(parsed)
