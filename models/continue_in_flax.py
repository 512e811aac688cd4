"""Take a checkpoint of mnist_cnn.py, ours or TensorFlow's, to Flax and go on training it with Optax."""

import argparse

import digits
import numpy as np
import optax
from flax import nnx

import graphkit as tf


@nnx.jit
def step(model, optimizer, images, labels):
    def loss(model):
        return optax.softmax_cross_entropy_with_integer_labels(model(images), labels).mean()

    optimizer.update(model, nnx.grad(loss)(model))


def accuracy(model, images, labels):
    model.eval()
    return np.mean(np.argmax(nnx.jit(lambda model, x: model(x))(model, images), 1) == labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", metavar="DIR")
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=2)
    args = parser.parse_args()
    (images, labels), test_set = digits.load(args.data)

    prefix = tf.train.latest_checkpoint(args.checkpoints)
    if prefix is None:
        parser.error(f"{args.checkpoints} holds no checkpoint")
    with tf.Session() as sess:
        tf.train.import_meta_graph(prefix + ".meta").restore(sess, prefix)
        model = tf.to_flax(sess, "images:0", "logits:0")

    # From here on it is plain Flax and Optax.
    print(f"test accuracy of the checkpoint: {accuracy(model, *test_set):.4f}")
    optimizer = nnx.Optimizer(model, optax.adamw(0.001), wrt=nnx.Param)
    random = np.random.RandomState(1)
    model.train()
    for _ in range(args.epochs):
        for rows in digits.batches(len(images), 100, random):
            step(model, optimizer, images[rows], labels[rows])
    print(f"test accuracy after training in Flax: {accuracy(model, *test_set):.4f}")


if __name__ == "__main__":
    main()
