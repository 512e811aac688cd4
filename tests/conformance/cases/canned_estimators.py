"""The linear, DNN, combined and baseline estimators."""

import os
import tempfile

import numpy as np
import tensorflow as tf

RTOL = 1e-3
RANDOM = np.random.RandomState(0)
FEATURES = {
    "x": RANDOM.uniform(-1, 1, [6, 2]).astype(np.float32),
    "kind": np.array([0, 2, 1, 1, 0, 2]),
    "weight": np.array([1, 2, 1, 0.5, 1, 3], np.float32),
}
NUMBERS = tf.feature_column.numeric_column("x", [2])
KIND = tf.feature_column.categorical_column_with_identity("kind", 3)
EMBEDDED = tf.feature_column.embedding_column(KIND, 2)


class FixedStart(tf.train.SessionRunHook):
    """Replaces the random first weights."""

    def after_create_session(self, session, coord):
        for seed, v in enumerate(sorted(tf.trainable_variables(), key=lambda v: v.name)):
            v.load(np.random.RandomState(seed).uniform(-1, 1, v.shape.as_list()), session)


def inputs(labels, epochs=1):
    return tf.estimator.inputs.numpy_input_fn(FEATURES, np.array(labels), 3, epochs, shuffle=False)


def outcome(kind, labels, export=False, **options):
    """The checkpoint's names, the metrics and one prediction after four steps, and the signatures."""
    with tempfile.TemporaryDirectory() as folder:
        estimator = kind(model_dir=folder, **options).train(inputs(labels, 2), [FixedStart()])
        found = [estimator.get_variable_names(), estimator.evaluate(inputs(labels))]
        found.append(list(estimator.predict(inputs(labels)))[1])
        if export:
            spec = tf.feature_column.make_parse_example_spec([NUMBERS, KIND])
            receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)
            path = estimator.export_saved_model(os.path.join(folder, "export"), receiver)
            with tf.Session(graph=tf.Graph()) as sess:
                signatures = tf.saved_model.loader.load(sess, ["serve"], path).signature_def
            found.append({key: sorted(value.outputs) for key, value in signatures.items()})
        tf.summary.FileWriterCache.clear()
        return found


def case_binary_linear_classifier_with_weights():
    options = {"feature_columns": [NUMBERS, KIND], "weight_column": "weight"}
    return outcome(tf.estimator.LinearClassifier, [0, 1, 1, 0, 0, 1], True, **options)


def case_dnn_classifier_with_a_vocabulary():
    options = {
        "hidden_units": [4, 3],
        "feature_columns": [NUMBERS, EMBEDDED],
        "label_vocabulary": list("abc"),
    }
    return outcome(tf.estimator.DNNClassifier, list("abccba"), n_classes=3, **options)


def case_dnn_regressor_with_batch_normalization():
    options = {"hidden_units": [3], "feature_columns": [NUMBERS], "batch_norm": True, "optimizer": "SGD"}
    return outcome(tf.estimator.DNNRegressor, FEATURES["x"] * 2, label_dimension=2, **options)


def case_wide_and_deep_regressor():
    return outcome(
        tf.estimator.DNNLinearCombinedRegressor,
        FEATURES["weight"],
        linear_feature_columns=[KIND],
        dnn_feature_columns=[NUMBERS],
        dnn_hidden_units=[2],
        dnn_optimizer=lambda: tf.train.AdamOptimizer(0.1),
        loss_reduction=tf.losses.Reduction.MEAN,
    )


def case_baseline_classifier():
    return outcome(tf.estimator.BaselineClassifier, [0, 2, 2, 2, 1, 2], n_classes=3)


def refuse_a_label_beyond_the_classes():
    outcome(tf.estimator.LinearClassifier, [0, 1, 2, 0, 0, 1], feature_columns=[NUMBERS])


def refuse_labels_of_another_width():
    outcome(tf.estimator.LinearRegressor, FEATURES["x"], feature_columns=[NUMBERS])
