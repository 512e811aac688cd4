"""The network of mnist_cnn.py, trained eagerly under a GradientTape, saved, reloaded and tested."""

import argparse
import os

import digits
import numpy as np
import tensorflow as tf
from tqdm import tqdm


class Network(tf.keras.Model):
    def __init__(self, batch_norm=False):
        super().__init__()
        layers = tf.keras.layers
        self.convolutions = [layers.Conv2D(32, 3), layers.Conv2D(64, 2)]
        self.norms = [layers.BatchNormalization(momentum=0.9) for _ in range(2 * batch_norm)]
        self.pool, self.flatten, self.classes = layers.MaxPooling2D(), layers.Flatten(), layers.Dense(10)

    def call(self, x, training=False):
        for i, convolution in enumerate(self.convolutions):
            x = convolution(x)
            if self.norms:
                x = self.norms[i](x, training=training)
            x = self.pool(tf.nn.relu(x))
        return self.classes(self.flatten(x))


def step(network, optimizer, images, labels):
    with tf.GradientTape() as tape:
        loss = tf.losses.sparse_softmax_cross_entropy(labels, network(images, training=True))
    weights = network.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
    return loss


def train(network, images, labels, epochs):
    random, optimizer = np.random.RandomState(0), tf.train.AdamOptimizer()
    batches = [rows for _ in range(epochs) for rows in digits.batches(len(images), 128, random)]
    with tqdm(batches, desc="training", unit="step", mininterval=0.2 if os.isatty(2) else 10) as progress:
        for rows in progress:
            loss = step(network, optimizer, images[rows], labels[rows])
            progress.set_postfix(loss="%.3f" % loss, refresh=False)


def accuracy(network, images, labels):
    logits = [network(batch) for batch in tf.data.Dataset.from_tensor_slices(images).batch(500)]
    return np.mean(np.concatenate(logits).argmax(1) == labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=10, help="0 only reloads and tests")
    parser.add_argument("--batch-norm", action="store_true")
    parser.add_argument(
        "--checkpoints", metavar="DIR", default=os.path.join("checkpoints", "eager_mnist_cnn")
    )
    args = parser.parse_args()
    training_set, test_set = digits.load(args.data)
    tf.enable_eager_execution()

    if args.epochs:
        tf.set_random_seed(0)
        network = Network(args.batch_norm)
        train(network, *training_set, args.epochs)
        print("test accuracy: %.4f" % accuracy(network, *test_set))
        print("saved", tf.train.Checkpoint(network=network).save(os.path.join(args.checkpoints, "model")))

    network = Network(args.batch_norm)  # Its variables get their values when the first call makes them.
    status = tf.train.Checkpoint(network=network).restore(tf.train.latest_checkpoint(args.checkpoints))
    print("reloaded test accuracy: %.4f" % accuracy(network, *test_set))
    status.assert_consumed()


if __name__ == "__main__":
    main()
