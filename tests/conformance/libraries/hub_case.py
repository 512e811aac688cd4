"""TensorFlow Hub 0.7: a module is made, exported, loaded from its folder and fine-tuned."""

REQUIRES = ["tensorflow-hub==0.7.0"]

import os
import tempfile

import numpy as np
import tensorflow as tf


def case_a_text_module_is_fine_tuned():
    import tensorflow_hub as hub

    def module():
        texts = tf.placeholder(tf.string, [None])
        ids = tf.contrib.lookup.index_table_from_tensor(["good", "bad"], num_oov_buckets=2).lookup(
            tf.string_split(texts)
        )
        table = tf.get_variable("table", initializer=np.random.randn(4, 3).astype("float32"))
        hub.add_signature(
            inputs=texts, outputs=tf.nn.embedding_lookup_sparse(table, ids, None, combiner="sqrtn")
        )

    folder = os.path.join(tempfile.mkdtemp(), "module")
    with tf.Graph().as_default(), tf.Session() as session:
        made = hub.Module(hub.create_module_spec(module))
        session.run(tf.global_variables_initializer())
        made.export(folder, session)
    loss = tf.reduce_sum(hub.Module(folder, trainable=True)(["good film", "bad"]) ** 2)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        losses = [(session.run(loss), session.run(step))[0] for _ in range(3)]
    return [[v.op.name for v in tf.trainable_variables()], losses]
