"""A small CNN as an Estimator, on CIFAR-100 or on files in MNIST's format. It resumes after a stop."""

import argparse
import glob
import os
import pickle

import digits
import numpy as np
import tensorflow as tf


class ArraysOnly(pickle.Unpickler):
    """CIFAR's files are pickles; this lets them make nothing but arrays."""

    def find_class(self, module, name):
        allowed = {"_reconstruct": np.zeros(0).__reduce__()[0], "ndarray": np.ndarray, "dtype": np.dtype}
        if not module.startswith("numpy") or name not in allowed:
            raise pickle.UnpicklingError("a CIFAR file does not use %s.%s" % (module, name))
        return allowed[name]


def load(folder):
    """Training and test pairs of images in [0, 1] and labels, and the number of classes."""
    found = glob.glob(os.path.join(glob.escape(folder), "**", "train"), recursive=True) if folder else []
    if not found:
        return (*digits.load(folder), 10)
    parts = []
    for name in ("train", "test"):
        with open(os.path.join(os.path.dirname(found[0]), name), "rb") as file:
            batch = ArraysOnly(file, encoding="bytes").load()
        images = batch[b"data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        parts.append((images.astype(np.float32) / 255, np.int32(batch[b"fine_labels"])))
    return (*parts, 100)


def network(x, classes):
    for filters in (16, 32):
        x = tf.nn.leaky_relu(tf.layers.conv2d(x, filters, 2, padding="same"), 0.1)
        x = tf.layers.max_pooling2d(x, 2, 1, padding="same")
    x = tf.nn.leaky_relu(tf.layers.dense(tf.layers.flatten(x), 256), 0.1)
    return tf.identity(tf.layers.dense(x, classes), "logits")


def build():
    """The network alone, for CIFAR-100. Its tensors are named images and logits."""
    network(tf.placeholder(tf.float32, [None, 32, 32, 3], "images"), 100)


def model_fn(features, labels, mode, params):
    logits = network(features, params["classes"])
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, tf.argmax(logits, 1))
    loss = tf.identity(tf.losses.sparse_softmax_cross_entropy(labels, logits), "loss")
    train = tf.train.AdagradOptimizer(0.02).minimize(loss, tf.train.get_global_step())
    metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, eval_metric_ops=metrics)


def dataset(images, labels, training):
    pairs = tf.data.Dataset.zip(tuple(tf.data.Dataset.from_tensor_slices(part) for part in (images, labels)))
    return (pairs.repeat().shuffle(10000) if training else pairs).batch(32).prefetch(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="holds cifar-100-python, or MNIST-format files")
    parser.add_argument("--steps", type=int, default=2000, help="the step at which to stop")
    parser.add_argument("--save-every", type=int, default=500, metavar="STEPS")
    parser.add_argument(
        "--checkpoints", metavar="DIR", default=os.path.join("checkpoints", "cifar_estimator")
    )
    args = parser.parse_args()
    training_set, test_set, classes = load(args.data)

    tf.logging.set_verbosity(tf.logging.INFO)
    config = tf.estimator.RunConfig(args.checkpoints, tf_random_seed=0, log_step_count_steps=None)
    estimator = tf.estimator.Estimator(model_fn, config=config, params={"classes": classes})
    hooks = [
        tf.train.LoggingTensorHook(["loss"], every_n_iter=100),
        tf.train.StepCounterHook(100),
        tf.train.CheckpointSaverHook(args.checkpoints, save_steps=args.save_every),
    ]
    first = estimator.get_variable_value("global_step") if estimator.latest_checkpoint() else 0
    estimator.train(lambda: dataset(*training_set, True), hooks, max_steps=args.steps)
    result = estimator.evaluate(lambda: dataset(*test_set, False))
    print("from step %d to %d, test accuracy: %.4f" % (first, result["global_step"], result["accuracy"]))


if __name__ == "__main__":
    main()
