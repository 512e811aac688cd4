"""Small SavedModels whose answers follow from arithmetic. They build in TensorFlow 1.15.5 too."""

import contextlib
import os
import tempfile

import tensorflow as tf


@contextlib.contextmanager
def saving(folder):
    """Yields a dict to fill with signatures, or with pairs of inputs and outputs."""
    with tf.Graph().as_default(), tf.Session() as session:
        signatures = {}
        yield signatures
        session.run(tf.global_variables_initializer())
        builder = tf.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {
                name: tf.saved_model.predict_signature_def(*value) if isinstance(value, tuple) else value
                for name, value in signatures.items()
            },
            assets_collection=tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.tables_initializer(),
        )
        builder.save()


def times(folder, factor):
    """y = factor * x, for a batch of numbers that are not negative."""
    with saving(folder) as signatures:
        x = tf.placeholder(tf.float32, [None])
        with tf.control_dependencies([tf.assert_non_negative(x, message="x is negative")]):
            signatures["serving_default"] = {"x": x}, {"y": x * tf.Variable(float(factor))}


def everything(folder):
    """y = x / 2 + 2 by default, and a signature for each other kind of request."""
    with tempfile.TemporaryDirectory() as scratch, saving(folder) as signatures:
        x, half = tf.placeholder(tf.float32, [None, 2]), tf.Variable(0.5)
        signatures["serving_default"] = {"x": x}, {"y": half * x + 2}
        n = tf.placeholder(tf.int64, [None])
        signatures["pair"] = {"x": x, "n": n}, {"sum": tf.reduce_sum(x, 1), "next": n + 1}
        signatures["total"] = {"x": x}, {"total": tf.reduce_sum(x)}

        vocabulary = os.path.join(scratch, "words.txt")
        with open(vocabulary, "w") as file:
            file.write("red\ngreen\nblue\n")
        words = tf.placeholder(tf.string, [None])
        table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1), -1
        )
        signatures["words"] = (
            {"words": words},
            {"ids": table.lookup(words), "same": words, "same_bytes": words},
        )

        for dtype in "float16 float32 float64 int8 uint8 int32 int64 bool complex64 string".split():
            value = tf.placeholder(dtype)
            signatures[dtype] = {"value": value}, {"same": tf.identity(value)}
        sparse = tf.sparse_placeholder(tf.float32)
        signatures["sparse"] = {"x": sparse}, {"y": tf.sparse_reduce_sum(sparse)}

        examples = tf.placeholder(tf.string, [None])
        features = {"x": tf.FixedLenFeature([1], tf.float32), "n": tf.FixedLenFeature([1], tf.int64, [0])}
        parsed = tf.parse_example(examples, features)
        y = half * parsed["x"] + tf.cast(parsed["n"], tf.float32)
        classes = tf.tile([["y", "-y"]], [tf.shape(y)[0], 1])
        signatures["regress"] = tf.saved_model.regression_signature_def(examples, y)
        signatures["classify"] = tf.saved_model.classification_signature_def(
            examples, classes, tf.concat([y, -y], 1)
        )
        signatures["scores"] = tf.saved_model.classification_signature_def(examples, None, y)
