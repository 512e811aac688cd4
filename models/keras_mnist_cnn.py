"""The network of mnist_cnn.py in Keras: train it on digits, save it, reload it, and test both."""

import argparse
import os

import digits
import numpy as np
import tensorflow as tf

layers = tf.keras.layers


def build(batch_norm=False):
    model = tf.keras.Sequential([layers.InputLayer([28, 28, 1])])
    for filters, size in [(32, 3), (64, 2)]:
        model.add(layers.Conv2D(filters, size))
        if batch_norm:
            model.add(layers.BatchNormalization(momentum=0.9))
        model.add(layers.Activation("relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    model.add(layers.Dense(10))
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.Adam(epsilon=1e-8), loss, ["accuracy"])
    return model


def accuracy(model, images, labels):
    return model.evaluate(images, labels, batch_size=500, verbose=0)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=10, help="0 only reloads and tests")
    parser.add_argument("--batch-norm", action="store_true")
    parser.add_argument("--model", metavar="PATH", default=os.path.join("checkpoints", "keras_mnist_cnn"))
    args = parser.parse_args()
    training_set, test_set = digits.load(args.data)

    if args.epochs:
        tf.set_random_seed(0)
        np.random.seed(0)
        model = build(args.batch_norm)
        checkpoint = tf.keras.callbacks.ModelCheckpoint(args.model)
        model.fit(*training_set, batch_size=128, epochs=args.epochs, callbacks=[checkpoint])
        print("test accuracy: %.4f" % accuracy(model, *test_set))
        print("saved", args.model)
        tf.keras.backend.clear_session()

    print("reloaded test accuracy: %.4f" % accuracy(tf.keras.models.load_model(args.model), *test_set))


if __name__ == "__main__":
    main()
