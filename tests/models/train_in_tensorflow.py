"""Under TensorFlow 1.15.5: trains mnist_cnn briefly, saves it, and writes an input with its answer."""

import sys
import types

import numpy as np
import tensorflow as tf

sys.modules["tqdm"] = types.SimpleNamespace(tqdm=None)  # The progress bar is not used here.
import mnist_cnn  # noqa: E402

folder, answers = sys.argv[1:]
random = np.random.RandomState(0)
mnist_cnn.build(batch_norm=True)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(5):
        images = random.rand(7, 28, 28, 1).astype(np.float32)
        sess.run("train", {"images:0": images, "labels:0": random.randint(0, 10, 7), "training:0": True})
    tf.train.Saver().save(sess, folder + "/model")
    np.savez(answers, x=images, y=sess.run("logits:0", {"images:0": images}))
