"""A character-level LSTM. By default it learns the text of Python's language reference."""

import argparse

import numpy as np
import tensorflow as tf

LENGTH = 50


def build():
    """The model over bytes. Its tensors are named text, targets, logits and loss; its step is train."""
    text = tf.placeholder(tf.int32, [None, None], "text")
    targets = tf.placeholder(tf.int32, [None, None], "targets")
    x = tf.nn.embedding_lookup(tf.get_variable("embedding", [256, 32]), text)
    x, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(128), x, dtype=tf.float32)
    logits = tf.identity(tf.layers.dense(x, 256), "logits")
    loss = tf.identity(tf.losses.sparse_softmax_cross_entropy(targets, logits), "loss")
    variables = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 5.0)
    tf.train.AdamOptimizer(0.01).apply_gradients(zip(gradients, variables), name="train")


def read(path):
    if path:
        with open(path, "rb") as file:
            return np.frombuffer(file.read(), np.uint8)
    from pydoc_data.topics import topics

    return np.frombuffer("".join(topics.values()).encode(), np.uint8)


def windows(text, count, random):
    rows = text[random.randint(len(text) - LENGTH, size=(count, 1)) + np.arange(LENGTH + 1)]
    return {"text:0": rows[:, :-1], "targets:0": rows[:, 1:]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", metavar="FILE")
    parser.add_argument("--steps", type=int, default=500)
    args = parser.parse_args()
    text, random = read(args.text), np.random.RandomState(0)
    if len(text) <= 10 * LENGTH + 10:
        parser.error("the text needs more than %d bytes" % (10 * LENGTH + 10))
    training_text, test_text = np.split(text, [len(text) * 9 // 10])
    test = windows(test_text, 256, random)
    tf.set_random_seed(0)
    build()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(1, args.steps + 1):
            sess.run("train", windows(training_text, 32, random))
            if step % 100 == 0 or step == args.steps:
                print("step %d: %.3f bits per held-out byte" % (step, sess.run("loss:0", test) / np.log(2)))


if __name__ == "__main__":
    main()
