"""Train a small CNN on digits, save it, reload it into a new graph, and test both."""

import argparse
import os

import digits
import numpy as np
import tensorflow as tf
from tqdm import tqdm


def build(batch_norm=False):
    """The network. Its tensors are named images, labels, training, logits and loss; its step is train."""
    x = tf.placeholder(tf.float32, [None, 28, 28, 1], "images")
    labels = tf.placeholder(tf.int32, [None], "labels")
    training = tf.placeholder_with_default(False, [], "training")
    for filters, size in [(32, 3), (64, 2)]:
        x = tf.layers.conv2d(x, filters, size)
        if batch_norm:
            x = tf.layers.batch_normalization(x, momentum=0.9, training=training)
        x = tf.layers.max_pooling2d(tf.nn.relu(x), 2, 2)
    logits = tf.identity(tf.layers.dense(tf.layers.flatten(x), 10), "logits")
    loss = tf.identity(tf.losses.sparse_softmax_cross_entropy(labels, logits), "loss")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        tf.train.AdamOptimizer().minimize(loss, tf.train.create_global_step(), name="train")


def train(sess, images, labels, epochs):
    random = np.random.RandomState(0)
    batches = [rows for _ in range(epochs) for rows in digits.batches(len(images), 128, random)]
    with tqdm(batches, desc="training", unit="step", mininterval=0.2 if os.isatty(2) else 10) as progress:
        for rows in progress:
            feed = {"images:0": images[rows], "labels:0": labels[rows], "training:0": True}
            loss, _ = sess.run(["loss:0", "train"], feed)
            progress.set_postfix(loss="%.3f" % loss, refresh=False)


def accuracy(sess, images, labels):
    logits = [sess.run("logits:0", {"images:0": images[i : i + 500]}) for i in range(0, len(images), 500)]
    return np.mean(np.concatenate(logits).argmax(1) == labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=10, help="0 only reloads and tests")
    parser.add_argument("--batch-norm", action="store_true")
    parser.add_argument("--checkpoints", metavar="DIR", default=os.path.join("checkpoints", "mnist_cnn"))
    args = parser.parse_args()
    training_set, test_set = digits.load(args.data)

    if args.epochs:
        tf.set_random_seed(0)
        build(args.batch_norm)
        os.makedirs(args.checkpoints, exist_ok=True)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            train(sess, *training_set, args.epochs)
            print("test accuracy: %.4f" % accuracy(sess, *test_set))
            prefix = os.path.join(args.checkpoints, "model")
            print("saved", tf.train.Saver().save(sess, prefix, tf.train.get_global_step()))

    with tf.Graph().as_default(), tf.Session() as sess:
        build(args.batch_norm)
        tf.train.Saver().restore(sess, tf.train.latest_checkpoint(args.checkpoints))
        print("reloaded test accuracy: %.4f" % accuracy(sess, *test_set))


if __name__ == "__main__":
    main()
