"""Heads, alone and under the estimators that take one."""

import tempfile

import numpy as np
import tensorflow as tf

E, OLD = tf.estimator, tf.contrib.estimator
LOGITS = np.float32([[0.5, -1, 2], [1.5, 0.3, -0.2], [-0.7, 0.9, 0.1], [0.2, -2, 1.1]])
MANY = np.int64([[1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0]])


def outcome(head, logits, labels, **options):
    def spec(mode):
        given = {k: tf.constant(x) for k, x in labels.items()} if isinstance(labels, dict) else labels
        weights = {"w": tf.constant([[1.0], [2], [0.5], [3]])}
        given = tf.constant(given) if isinstance(given, np.ndarray) else given
        return head.create_estimator_spec(weights, mode, tf.constant(logits), given, **options)

    evaluated, served = spec("eval"), spec("infer")
    with tf.Session() as session:
        session.run([tf.local_variables_initializer(), tf.tables_initializer()])
        session.run([update for _, update in evaluated.eval_metric_ops.values()])
        values = {key: value for key, (value, _) in evaluated.eval_metric_ops.items()}
        return [session.run([evaluated.loss, values, served.predictions]), sorted(served.export_outputs)]


def case_regression():
    penalty = {"regularization_losses": [tf.constant(0.5), tf.constant(1.0)]}
    return [
        outcome(
            OLD.regression_head("w", 3, loss_fn=lambda labels, logits: abs(labels - logits)), LOGITS, MANY
        ),
        outcome(OLD.poisson_regression_head(label_dimension=3, name="count"), LOGITS, MANY * 3, **penalty),
        outcome(OLD.logistic_regression_head("w"), LOGITS[:, :1], MANY[:, 0] * np.float32(0.8)),
    ]


def case_binary_with_thresholds():
    return outcome(OLD.binary_classification_head("w", [0.3, 0.6]), LOGITS[:, :1], MANY[:, 0])


def case_many_labels():
    head = OLD.multi_label_head(3, "w", [0.6], ["a", "b", "c"], classes_for_class_based_metrics=["c"])
    return outcome(head, LOGITS, tf.SparseTensor([[0, 0], [0, 1], [2, 0]], ["c", "a", "b"], [4, 2]))


def case_many_heads():
    head = OLD.multi_head(
        [OLD.regression_head(name="size"), OLD.multi_label_head(2, name="tags")], [2.0, 0.5]
    )
    return outcome(head, LOGITS, {"size": LOGITS[:, 1], "tags": MANY[:, 1:]})


def evaluated(make, head, labels):
    with tempfile.TemporaryDirectory() as folder:
        estimator = make(head, [tf.feature_column.numeric_column("x", 3)], folder)
        inputs = lambda: ({"x": tf.constant(LOGITS)}, tf.constant(labels))
        return estimator.train(inputs, steps=2).evaluate(inputs, steps=1)


def case_linear_estimator():
    return evaluated(E.LinearEstimator, OLD.multi_class_head(3), [0, 2, 1, 2])


def case_classes_in_a_model_function():
    def make(head, columns, folder):
        def model(features, labels, mode):
            logits = features["x"][:, : head.logits_dimension] * tf.Variable(1.0)
            train = lambda loss: tf.train.GradientDescentOptimizer(0.1).minimize(
                loss, tf.train.get_global_step()
            )
            return head.create_estimator_spec(features, mode, logits, labels, train_op_fn=train)

        return E.Estimator(model, folder)

    return [evaluated(make, E.BinaryClassHead(), [0, 1, 1, 1]), evaluated(make, E.MultiLabelHead(3), MANY)]


def case_parsing_specs():
    columns = [tf.feature_column.numeric_column("x", 3)]
    specs = (
        E.classifier_parse_example_spec(columns, "y", weight_column="w"),
        E.regressor_parse_example_spec(columns, "y", label_dimension=2),
    )
    return [{key: "%s %s" % (list(f.shape), f.dtype.name) for key, f in spec.items()} for spec in specs]


def refuse_logits_of_another_width():
    OLD.multi_class_head(4).create_estimator_spec({}, "infer", tf.constant(LOGITS))


def case_one_tower_evaluated_while_it_trains():
    def model(features, labels, mode):
        loss = (tf.get_variable("w", initializer=3.0) * features) ** 2
        optimizer = OLD.TowerOptimizer(tf.train.GradientDescentOptimizer(0.1))
        return E.EstimatorSpec(mode, loss=loss, train_op=optimizer.minimize(loss, tf.train.get_global_step()))

    losses, inputs = [], lambda: tf.constant(1.0)

    class Watch(tf.train.SessionRunHook):
        def end(self, session):
            losses.append(session.run("w:0"))

    with tempfile.TemporaryDirectory() as folder:
        estimator = E.Estimator(OLD.replicate_model_fn(model), folder)
        evaluate = E.experimental.InMemoryEvaluatorHook(estimator, inputs, 1, [Watch()], every_n_iter=2)
        estimator.train(inputs, [evaluate, E.experimental.make_stop_at_checkpoint_step_hook(estimator, 5)])
    return losses
