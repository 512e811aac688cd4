"""CPU seconds to save and restore 2,000 small variables, and for 500 calls of `load_variable`.

graphkit run [--checkpoint-format orbax|tf|both] scripts/bench/many_variables.py
"$(scripts/reference-env tf1)" scripts/bench/many_variables.py
"""

import tempfile
import time

import numpy as np
import tensorflow as tf


def measure(label, action):
    cpu, start = time.process_time(), time.perf_counter()
    action()
    print("%-14s %5.2f CPU s, %5.2f s" % (label, time.process_time() - cpu, time.perf_counter() - start))


variables = [tf.Variable(np.full((8, 8), i, np.float32), name="layer_%d/w" % i) for i in range(2000)]
saver = tf.train.Saver()
with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    measure("first save", lambda: saver.save(sess, folder + "/model", 1))
    measure("next save", lambda: saver.save(sess, folder + "/model", 2))
    measure("restore", lambda: saver.restore(sess, folder + "/model-2"))
    measure("load_variable", lambda: [tf.train.load_variable(folder, v.op.name) for v in variables[:500]])
