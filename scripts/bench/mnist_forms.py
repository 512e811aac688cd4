"""Time a step of the MNIST CNN in models/ as a graph, in Keras and eagerly, in alternating rounds.

graphkit run scripts/bench/mnist_forms.py
"""

import argparse
import os
import statistics
import sys
import time

import numpy as np
import tensorflow as tf

BATCH = 128


def graph_form(images, labels, batch_norm):
    import mnist_cnn

    sess = tf.Session(graph=tf.Graph())
    with sess.graph.as_default():
        mnist_cnn.build(batch_norm)
        sess.run(tf.global_variables_initializer())

    def epoch():
        for rows in np.random.permutation(len(images)).reshape(-1, BATCH):
            sess.run(
                ["loss:0", "train"], {"images:0": images[rows], "labels:0": labels[rows], "training:0": True}
            )

    return epoch


def keras_form(images, labels, batch_norm):
    import keras_mnist_cnn

    model = keras_mnist_cnn.build(batch_norm)
    return lambda: model.fit(images, labels, batch_size=BATCH, verbose=0)


def eager_form(images, labels, batch_norm):
    import eager_mnist_cnn
    from tensorflow.python.eager.context import eager_mode

    with eager_mode():
        network, optimizer = eager_mnist_cnn.Network(batch_norm), tf.train.AdamOptimizer()

    def epoch():
        with eager_mode():
            for rows in np.random.permutation(len(images)).reshape(-1, BATCH):
                eager_mnist_cnn.step(network, optimizer, images[rows], labels[rows]).numpy()

    return epoch


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--steps", type=int, default=10, help="in each round")
    parser.add_argument("--batch-norm", action="store_true")
    args = parser.parse_args()
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "..", "models"))
    random = np.random.RandomState(0)
    images = random.rand(args.steps * BATCH, 28, 28, 1).astype(np.float32)
    labels = random.randint(10, size=len(images)).astype(np.int32)
    forms = {
        "graph": graph_form(images, labels, args.batch_norm),
        "keras": keras_form(images, labels, args.batch_norm),
        "eager": eager_form(images, labels, args.batch_norm),
    }

    times = {name: [] for name in forms}
    for number in range(args.rounds + 1):  # Round 0 compiles.
        for name in sorted(forms, reverse=number % 2 == 1):
            start = time.perf_counter()
            forms[name]()
            times[name].append((time.perf_counter() - start) * 1000 / args.steps)
    for name, rounds in times.items():
        print("%s: median %.1f ms a step, best %.1f" % (name, statistics.median(rounds[1:]), min(rounds[1:])))
    for name in ("keras", "eager"):
        ratios = [own / graph for own, graph in zip(times[name][1:], times["graph"][1:])]
        print("%s / graph: median %.3f over %d rounds" % (name, statistics.median(ratios), args.rounds))


if __name__ == "__main__":
    main()
