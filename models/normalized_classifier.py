"""Train a classifier behind a Normalization layer and save it, or load it and predict with no training."""

import argparse
import os

import numpy as np
import tensorflow as tf

layers = tf.keras.layers


def examples(count, seed):
    """Three one-hot features, whose class is the place of the one."""
    labels = np.random.RandomState(seed).randint(3, size=count)
    return np.eye(3, dtype=np.float32)[labels], labels


def train(epochs):
    features, labels = examples(600, seed=0)
    tf.set_random_seed(0)
    np.random.seed(0)
    normalization = layers.Normalization()
    normalization.adapt(features)
    model = tf.keras.Sequential([normalization, layers.Dense(3, "relu"), layers.Dense(3)])
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.Adam(0.01), loss, ["accuracy"])
    model.fit(features, labels, batch_size=20, epochs=epochs, verbose=2)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", metavar="PATH", help="a saved model to use instead of training one")
    parser.add_argument(
        "--save", metavar="PATH", help="default: checkpoints/normalized_classifier, after training"
    )
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()

    model = tf.keras.models.load_model(args.load) if args.load else train(args.epochs)
    _, accuracy = model.evaluate(*examples(100, seed=1), verbose=0)
    print("test accuracy: %.4f" % accuracy)
    print("logits:", model.predict(np.eye(3)).tolist())
    if args.save or not args.load:
        path = args.save or os.path.join("checkpoints", "normalized_classifier")
        model.save(path)
        print("saved", path)


if __name__ == "__main__":
    main()
